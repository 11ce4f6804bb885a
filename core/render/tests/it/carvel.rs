//! imgpkg bundles, and the template steps of Carvel's Apps.

use pkg_document::{FileSet, Sources};
use pkg_render::carvel::{Inline, LOCK, Placement, Recipe, Step, Values, Ytt};
use pkg_render::{Inputs, Package, Rendered, render};

use super::{POD, assert_says, attempt, failure, file, files, inputs, overlay, read};

const LOCKED: &str = "apiVersion: imgpkg.carvel.dev/v1alpha1\nkind: ImagesLock\nimages:\n\
    - {image: example.com/i@sha256:aa, annotations: {kbld.carvel.dev/id: i}}\n";
const SCHEMA: &str = "#@data/values-schema\n---\nlevel: info\nsize: s\n";
const SETTINGS: &str = "#@ load(\"@ytt:data\", \"data\")\n---\napiVersion: v1\nkind: ConfigMap\n\
    metadata: {name: settings}\ndata: #@ data.values\n";

fn secret(name: &str, contents: &[(&str, &str)]) -> FileSet {
    let mut secret = FileSet::secret(format!("secret/{name}"));
    contents.iter().for_each(|(key, text)| secret.insert(*key, text.as_bytes()));
    secret
}

/// An overlay Secret whose one key sets the level.
fn setting(name: &str, key: &str, level: &str) -> Inline {
    let text = format!(
        "#@ load(\"@ytt:overlay\", \"overlay\")\n#@overlay/match by=overlay.subset({{\"kind\": \"ConfigMap\"}})\n\
        ---\ndata:\n  level: {level}\n"
    );
    Inline { files: secret(name, &[(key, &text)]), overlay: Some(name.into()) }
}

fn recipe(steps: Vec<Step>) -> Recipe {
    let contents =
        [("config/schema.yaml", SCHEMA), ("config/settings.yaml", SETTINGS), ("pod.yaml", POD), (LOCK, LOCKED)];
    Recipe { fetched: vec![files("app", &contents)], steps, ..Recipe::default() }
}

fn paths(paths: &[&str]) -> Vec<String> {
    paths.iter().map(|path| (*path).to_owned()).collect()
}

fn ytt(given: &[&str]) -> Ytt {
    Ytt { paths: paths(given), ..Ytt::default() }
}

fn run(recipe: Recipe, inputs: &Inputs) -> Result<(Rendered, String), String> {
    let sources = Sources::new();
    let rendered =
        render(&sources, &Package::of_recipe(recipe), inputs).map_err(|it| it.report(&sources).to_string())?;
    let warnings = rendered.warnings.iter().map(|warning| warning.report(&sources).to_string()).collect();
    Ok((rendered, warnings))
}

#[test]
fn a_bundle_renders_its_config_with_locked_images_before_overlays() {
    let bundle = files("app", &[("config/pod.yaml", POD), ("examples/other.yaml", POD), (LOCK, LOCKED)]);
    let side = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {initContainers: [{name: side, image: i}]}\n";
    let (rendered, warnings) = attempt(bundle, &Inputs { overlays: vec![overlay(side)], ..inputs() }).unwrap();
    assert_eq!(rendered.documents.len(), 1);
    let spec = &rendered.documents[0]["spec"];
    assert_eq!(spec["containers"][0]["image"].text(), "example.com/i@sha256:aa");
    assert_eq!(spec["initContainers"][0]["image"].text(), "i");
    assert_says(&warnings, &["examples/other.yaml"]);

    let loose = LOCKED.replace("@sha256:aa", ":1");
    assert_says(&failure(files("app", &[("pod.yaml", POD), (LOCK, &loose)]), &inputs()), &["images.yml:4", "digest"]);
}

#[test]
fn search_rules_find_images_under_other_keys_and_inside_strings() {
    let config = "apiVersion: kbld.k14s.io/v1alpha1\nkind: Config\nsearchRules:\n- keyMatcher: {name: sidecar}\n\
        - {keyMatcher: {path: [data, inner]}, updateStrategy: {json: {searchRules: [{keyMatcher: {name: x}}]}}}\n";
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: m}\n\
        data: {sidecar: i, other: i, inner: '{\"x\":\"i\"}', image: unlisted}\n";
    let bundle = files("app", &[("kbld.yaml", config), ("map.yaml", map), (LOCK, LOCKED)]);
    let (rendered, warnings) = attempt(bundle, &inputs()).unwrap();
    let expected =
        "{sidecar: example.com/i@sha256:aa, other: i, inner: '{\"x\":\"example.com/i@sha256:aa\"}', image: unlisted}";
    assert_eq!((rendered.documents.len(), &rendered.documents[0]["data"]), (1, &read(expected)));
    assert_says(&warnings, &["no lock pins"]);
}

#[test]
fn steps_are_piped_and_given_values_lie_over_those_of_secrets() {
    let values = secret("values", &[("b.yaml", "level: debug"), ("a.yaml", "{level: error, size: m}")]);
    let first = Ytt { values: vec![Values::Files(values)], ..ytt(&["./config/", "pod.yaml"]) };
    let steps = vec![Step::Ytt(first), Step::Ytt(ytt(&[])), Step::Kbld { paths: paths(&["-", LOCK]) }];
    let given = Inputs { values: vec![file("mine.yaml", "size: xl")], ..inputs() };
    let (rendered, _) = run(recipe(steps), &given).unwrap();
    assert_eq!(rendered.documents[0]["data"], read("{level: debug, size: xl}"));
    assert_eq!(rendered.documents[1]["spec"]["containers"][0]["image"].text(), "example.com/i@sha256:aa");
}

#[test]
fn overlay_secrets_share_a_directory_and_each_trap_is_told() {
    let inline = vec![
        setting("lost", "z.yaml", "hunter1"),
        setting("last", "z.yaml", "hunter2"),
        setting("early", "a.yaml", "hunter3"),
        setting("bare", "overlay", "hunter4"),
    ];
    let (rendered, warnings) = run(recipe(vec![Step::Ytt(Ytt { inline, ..ytt(&["config"]) })]), &inputs()).unwrap();
    assert_eq!(rendered.documents[0]["data"]["level"].text(), "hunter2");
    assert_says(&warnings, &["secret/last/z.yaml replaces secret/lost/z.yaml", "secret/bare/overlay is not applied"]);
    assert_says(&warnings, &["secret/early/a.yaml runs before secret/last/z.yaml"]);
    assert!(!warnings.contains("hunter"), "{warnings}");
    let changes: Vec<_> =
        rendered.effects.iter().map(|effect| (effect.overlay.as_str(), effect.changes.len())).collect();
    assert_eq!(changes, [("lost", 0), ("last", 1), ("early", 0), ("bare", 0)]);
}

#[test]
fn faulty_paths_are_named() {
    let (_, warnings) =
        run(recipe(vec![Step::Ytt(ytt(&["config"])), Step::Ytt(ytt(&["pod.yaml"]))]), &inputs()).unwrap();
    assert_says(&warnings, &["drops the output"]);
    for (path, words) in [("confg", "config"), ("../x", "leads out"), ("-", "no step before")] {
        assert_says(&run(recipe(vec![Step::Ytt(ytt(&[path]))]), &inputs()).err().unwrap(), &["template[0]", words]);
    }
}

#[test]
fn the_downward_api_and_the_deploy_step_set_values_and_namespaces() {
    let items =
        read("[{name: level, fieldPath: metadata.namespace}, {name: size, fieldPath: \"metadata.labels['a']\"}]");
    let step = Ytt { values: vec![Values::Downward { items, metadata: read("labels: {a: b}") }], ..ytt(&["config"]) };
    let placement = Placement { default: Some("one".into()), into: None, renamed: vec![("one".into(), "two".into())] };
    let (rendered, _) = run(Recipe { placement, ..recipe(vec![Step::Ytt(step)]) }, &inputs()).unwrap();
    assert_eq!(rendered.documents[0]["data"], read("{level: ops, size: b}"));
    assert_eq!(rendered.documents[0]["metadata"]["namespace"].text(), "two");
}
