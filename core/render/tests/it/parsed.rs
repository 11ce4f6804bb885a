//! Charts that are parsed once and rendered through forks of their sources.

use pkg_document::{Location, Sensitivity};

use super::*;

const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ include \"name\" . }}\ndata:\n  \
    size: {{ .Values.size }}\n  word: {{ .Values.word | upper }}\n  seen: {{ .Values.seen | default \"never\" }}\n\
    {{- $_ := set .Values \"seen\" \"before\" }}\n";

fn chart(prefix: &str, template: &str) -> Vec<(String, String)> {
    let contents = [
        ("Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
        ("values.yaml", "size: small\nword: plain\n"),
        ("templates/_name.tpl", "{{ define \"name\" }}{{ .Release.Name }}{{ end }}"),
        ("templates/settings.yaml", template),
        ("charts/sub/Chart.yaml", "apiVersion: v2\nname: sub\nversion: 1.0.0\n"),
        ("charts/sub/templates/pod.yaml", POD),
    ];
    contents.iter().map(|(path, text)| (format!("{prefix}{path}"), text.to_string())).collect()
}

fn file_set(contents: &[(String, String)]) -> FileSet {
    files("web", &contents.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect::<Vec<_>>())
}

/// Where each node was written, where its value came from, and whether it is secret.
fn origins(sources: &Sources, node: &Node) -> Vec<(Option<Location>, Option<Location>, bool)> {
    let own = (sources.locate(node.origin), sources.locate_supplier(node.origin), node.origin.is_secret());
    let children = node.items().iter().chain(node.fields().map(|(_, child)| child));
    [own].into_iter().chain(children.flat_map(|child| origins(sources, child))).collect()
}

#[test]
fn renders_through_forks_equal_ordinary_renders_and_share_no_secret() {
    let mut wrapper = chart("chart/", SETTINGS);
    wrapper.push(("package.yaml".into(), format!("{MANIFEST}sources: [chart]\n")));
    for files in [file_set(&chart("", SETTINGS)), file_set(&wrapper)] {
        let parent = Sources::new();
        let package = Package::open(&parent, files.clone()).unwrap().parsed(&parent);
        let secret = Layer::File { name: "s".into(), text: "word: hunter22".into(), sensitivity: Sensitivity::Secret };
        for (values, has_secrets) in [(vec![secret], true), (set(SettingKind::Auto, "size=large"), false)] {
            let (inputs, fork, alone) = (Inputs { values, ..inputs() }, parent.fork(), Sources::new());
            let shared = render(&fork, &package.clone(), &inputs).unwrap();
            let ordinary = render(&alone, &Package::open(&alone, files.clone()).unwrap(), &inputs).unwrap();
            assert_eq!(shared.documents, ordinary.documents);
            assert_eq!(origins(&fork, &shared.documents.clone().into()), origins(&alone, &ordinary.documents.into()));
            assert_eq!(fork.secrets().values(), alone.secrets().values());
            assert_eq!(fork.secrets().are_in("HUNTER22"), has_secrets);
            // The template's text is the parent's, so the fork has not parsed it again.
            assert!(parent.contains(&fork.resolve(shared.documents[0]["kind"].origin).unwrap().0));
        }
        assert!(!parent.secrets().exist() && parent.take_read().is_empty());
    }
}

#[test]
fn a_parsed_chart_is_read_anew_with_sources_that_do_not_know_it() {
    let parent = Sources::new();
    let early = parent.fork();
    let package = Package::open(&parent, file_set(&chart("", SETTINGS))).unwrap().parsed(&parent);
    let rendered = render(&early, &package, &inputs()).unwrap();
    assert_eq!(
        early.locate(rendered.documents[0]["kind"].origin).unwrap().to_string(),
        "web/templates/settings.yaml:2"
    );
}

#[test]
fn a_fault_in_a_parsed_chart_is_reported_by_the_render() {
    let (parent, files) = (Sources::new(), file_set(&chart("", "{{ if }}")));
    let package = Package::open(&parent, files.clone()).unwrap().parsed(&parent);
    let fork = parent.fork();
    let error = render(&fork, &package, &inputs()).err().unwrap();
    assert_eq!(error.report(&fork).to_string(), failure(files, &inputs()));
}
