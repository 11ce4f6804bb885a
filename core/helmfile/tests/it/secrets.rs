use pkg_document::ErrorKind;
use pkg_helmfile::Machine;
use pkg_sops::Keys;

use crate::{Tree, assert_says};

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../sops/tests/samples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// In the environment's secrets, only `database.password` is encrypted.
fn tree(rest: &str) -> Tree {
    let head = "environments: {default: {values: [{database: {password: low}}], secrets: [s.yaml]}}\n---\n";
    let mut tree = Tree::new(&format!("{head}{rest}")).with("s.yaml", &sample("regex.yaml"));
    tree.machine = Machine::new(Keys::from_text([sample("test-only-a.key")]));
    tree
}

#[test]
fn what_is_made_of_an_environments_secrets_is_listed() {
    let tree = tree(
        "releases:
- name: a
  chart: ./app
  set: [{name: s, value: 'set-{{ .Values.database.password }}'}]
  valuesTemplate: [{t: '{{`{{ .Values.database.password | upper }}`}}'}]
  values:
  - url: db://app:{{ .Values.database.password }}@db
    port: {{ .Values.database.port }}
  - v.yaml.gotmpl",
    )
    .with(
        "v.yaml.gotmpl",
        "{{ toYaml .Values }}encoded: |\n  line\n  {{ .Values.database.password | b64enc }}\nlast: open",
    );
    let content = tree.content();
    let secrets: Vec<&[String]> = content.values.iter().map(|file| &file.secrets[..]).collect();
    assert_eq!(
        secrets,
        [&["CORRECT-HORSE"][..], &["db://app:correct-horse@db"], &["correct-horse", "line\nY29ycmVjdC1ob3JzZQ==\n"]]
    );
    assert_eq!(content.secrets, ["set-correct-horse"]);
}

#[test]
fn a_secret_stays_one_in_a_nested_helmfile() {
    let tree = tree("helmfiles:\n- path: child.yaml.gotmpl\n  values:\n  - {{ toYaml .Values | nindent 4 }}")
        .with("child.yaml.gotmpl", "releases: [{name: a, chart: ./app, values: [{{ toJson .Values.database }}]}]");
    assert_eq!(tree.content().values[0].secrets, ["correct-horse"]);
}

#[test]
fn an_error_does_not_show_a_secret() {
    for failing in ["{{ fail .Values.database.password }}", "{{ .Values.database.password }}: 1"] {
        assert!(!tree(failing).error().contains("correct-horse"), "{failing}");
    }
}

#[test]
fn a_releases_secrets_stay_encrypted_and_need_no_key() {
    let tree = Tree::of_release("secrets: [s.yaml, plain.yaml], values: [{a: 1}]")
        .with("s.yaml", &sample("all.yaml"))
        .with("plain.yaml", "password: in-the-open");
    let values = tree.content().values;
    assert_eq!(&*values[1].text, sample("all.yaml"));
    assert_eq!(values[2].secrets, ["in-the-open"]);
    assert_says(&tree.warnings(), &["plain.yaml", "not encrypted"]);
}

#[test]
fn an_environments_secrets_need_their_key() {
    let mut tree = tree("releases: [{name: a, chart: ./app}]");
    tree.machine = Machine::new(Keys::default());
    assert_eq!(tree.try_read().unwrap_err().kind(), ErrorKind::MissingKey);
    assert_says(&tree.error(), &["s.yaml", "helmfile.yaml.gotmpl:1"]);
}
