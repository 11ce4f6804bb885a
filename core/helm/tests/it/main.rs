//! Whole charts, from files to documents.

use std::cell::Cell;
use std::time::{Duration, SystemTime};

use pkg_document::{Diagnostic, FileSet, Node, Sources, yaml};
use pkg_helm::{Chart, Generated, HelmVersion, Host, Input, Output, Release, render};

const CHART: &str = "{apiVersion: v2, name: app, version: 1.0.0}";
const SHOW: &str = "kind: Seen\nvalues: {{ toJson .Values }}";

#[derive(Default)]
struct World {
    sources: Sources,
    version: HelmVersion,
    generated: Generated,
    days: u64,
    random: Cell<u64>,
}

impl Host for World {
    fn lookup(&self, _: &str, _: &str, _: &str, _: &str) -> Result<Option<Node>, String> {
        Ok(None)
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(self.days * 86400)
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        for byte in bytes {
            self.random.set(self.random.get().wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407));
            *byte = (self.random.get() >> 56) as u8;
        }
    }
}

impl World {
    fn render(&self, files: &[(&str, &str)], values: &str) -> Result<Output, Diagnostic> {
        let mut set = FileSet::new("");
        for (path, text) in [("Chart.yaml", CHART)].iter().chain(files) {
            set.insert(*path, text.as_bytes());
        }
        let input = Input {
            values: yaml::parse_one(&self.sources.add("mine.yaml", values))?,
            defaults: None,
            with_crds: true,
            sees_crds: false,
            check: &|_, _| Ok(Vec::new()),
            from_set: &|_| false,
            release: Release { name: "demo".into(), namespace: "default".into(), revision: 1, is_upgrade: false },
            kube_version: "",
            api_versions: &[],
            version: self.version,
            generated: &self.generated,
            host: self,
        };
        render(&self.sources, &Chart::load(&self.sources, &set)?, &input)
    }

    fn failure(&self, files: &[(&str, &str)], values: &str) -> String {
        let error = self.render(files, values).err().expect("rendering fails");
        self.sources.locate(error.origin()).expect("the error has a place").to_string()
    }
}

#[test]
fn nulls_follow_the_version_of_helm() {
    let files = [("values.yaml", "{kept: 1, gone: 2, empty: null}"), ("templates/a.yaml", SHOW)];
    for (version, expected) in
        [(HelmVersion::Four, r#"{"kept":1}"#), (HelmVersion::Three, r#"{"empty":null,"kept":1}"#)]
    {
        let output = World { version, ..World::default() }.render(&files, "gone: null").unwrap();
        assert_eq!(output.documents[0]["values"].to_json(), expected);
    }
}

#[test]
fn subcharts_take_aliases_conditions_and_globals() {
    let chart = "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies:\n\
        - {name: db, version: 1.x, alias: one, import-values: [{child: port, parent: taken}]}\n\
        - {name: db, version: 1.x, alias: two, condition: two.enabled}";
    let files = [
        ("Chart.yaml", chart),
        ("charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.2.0}"),
        ("charts/db/values.yaml", "port: {number: 5}"),
        ("charts/db/templates/a.yaml", SHOW),
    ];
    let output = World::default().render(&files, "{global: {zone: a}, two: {enabled: false}}").unwrap();
    let seen: Vec<String> = output.documents.iter().map(|document| document["values"].to_json()).collect();
    assert_eq!(seen, [r#"{"global":{"zone":"a"},"port":{"number":5}}"#]);
    assert_eq!(output.values["taken"]["number"].as_i64(), Some(5));
}

#[test]
fn origins_survive_include_and_to_yaml() {
    let world = World::default();
    let files = [
        ("templates/_h.tpl", "{{ define \"h\" -}}\nfixed: 1\n{{ toYaml .Values.extra }}\n{{- end }}"),
        ("templates/a.yaml", "kind: Seen\nspec: {{- include \"h\" . | nindent 2 }}"),
    ];
    let output = world.render(&files, "extra:\n  a: 1\n  b: 2").unwrap();
    let spec = &output.documents[0]["spec"];
    assert_eq!(world.sources.locate(spec["fixed"].origin).unwrap().to_string(), "templates/_h.tpl:2");
    assert_eq!(world.sources.locate(spec["b"].origin).unwrap().to_string(), "templates/_h.tpl:3");
    assert_eq!(world.sources.locate_supplier(spec["b"].origin).unwrap().to_string(), "mine.yaml:3");
}

#[test]
fn errors_point_at_the_line_to_change() {
    let world = World::default();
    let broken = "{{- /*\n*/}}\nkind: Seen\nnote: {{ .Values.note }}";
    assert_eq!(world.failure(&[("templates/a.yaml", broken)], "note: 'a: b: c'"), "templates/a.yaml:4");
}

#[test]
fn secrets_hold_still_until_a_certificate_is_old() {
    let template = "kind: Secret\nmetadata:\n  name: {{ randAlpha 9 }}\ndata:\n  word: {{ randAlphaNum 20 | b64enc }}\n  \
        ca: {{ (genCA \"app\" 30).Cert | b64enc }}";
    let mut world = World::default();
    let first = world.render(&[("templates/a.yaml", template)], "").unwrap();
    world.generated = first.generated.clone();
    assert_eq!(world.render(&[("templates/a.yaml", template)], "").unwrap().documents, first.documents);

    world.generated = first.generated.lasting();
    let edited = format!("# {{{{ randAlphaNum 20 }}}}\n{template}");
    let second = world.render(&[("templates/a.yaml", edited.as_str())], "").unwrap();
    assert_eq!(second.documents[0]["data"], first.documents[0]["data"]);
    assert_ne!(second.documents[0]["metadata"], first.documents[0]["metadata"]);

    world.days = 21;
    let third = world.render(&[("templates/a.yaml", template)], "").unwrap();
    assert_eq!(third.documents[0]["data"]["word"], first.documents[0]["data"]["word"]);
    assert_ne!(third.documents[0]["data"]["ca"], first.documents[0]["data"]["ca"]);
}

#[test]
fn ignored_files_are_out_of_reach() {
    let template = "kind: Seen\ndata: {{ (.Files.Glob \"conf/**\").AsConfig | nindent 2 }}";
    let files = [
        (".helmignore", "*.bak\nold/"),
        ("conf/a", "x"),
        ("conf/b.bak", ""),
        ("conf/old/c", ""),
        ("templates/a.yaml", template),
    ];
    assert_eq!(World::default().render(&files, "").unwrap().documents[0]["data"].to_json(), r#"{"a":"x"}"#);
}
