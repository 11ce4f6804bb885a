//! Layers, `--set`, schemas, and the warnings about values.

use pkg_document::{Node, Sources};
use pkg_render::{Inputs, Layer, Package, Setting, SettingKind, changed_paths, describe_values};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assert_says, attempt, failure, file, files, inputs, package, read, set};

const DEFAULTS: (&str, &str) = ("values.yaml", "# How many.\nsize: 1\nimage: {name: web, tag: latest}\nlist: [1, 2]\n");

const SCHEMA: (&str, &str) = (
    "values.schema.json",
    r#"{"additionalProperties": false, "properties": {"size": {"type": "integer"}, "list": {},
        "image": {"properties": {"tag": {"type": "string", "description": "Which build."}}}}}"#,
);

fn with(values: Vec<Layer>) -> Inputs {
    Inputs { values, ..inputs() }
}

fn user_values(values: Vec<Layer>) -> Node {
    attempt(files("", &[("pod.yaml", crate::POD)]), &with(values)).unwrap().0.user_values
}

#[test]
fn layers_go_from_defaults_through_profile_and_files_to_set() {
    let package = package(&[DEFAULTS, ("profiles/prod/values.yaml", "size: 2\nimage: {name: big}")]);
    let layers = [vec![file("mine.yaml", "size: 3\nlist: [9]")], set(SettingKind::Auto, "size=4")].concat();
    let (rendered, warnings) = attempt(package, &Inputs { profile: Some("prod".into()), ..with(layers) }).unwrap();
    assert_eq!(rendered.values, read("{size: 4, image: {name: big, tag: latest}, list: [9]}"));
    assert_eq!(rendered.user_values, read("{size: 4, list: [9]}"));
    assert_says(&warnings, &["--set size overrides `size` from mine.yaml", "mine.yaml:1"]);
}

#[test]
fn set_follows_helms_grammar() {
    for (kind, text, expected) in [
        (SettingKind::Auto, "a=1,b.c={x,2},d=TRUE,e=null,", "{a: 1, b: {c: [x, 2]}, d: true, e: null}"),
        (SettingKind::Auto, "a=1.20,b=007,c=,d=x=z,e=-3", "{a: '1.20', b: '007', c: '', d: x=z, e: -3}"),
        (SettingKind::Auto, r"a\.b=x\,z,c=\{d}", "{a.b: 'x,z', c: '{d}'}"),
        (SettingKind::Auto, "a[1].b=1,a[1].c[0][0]=2", "{a: [null, {b: 1, c: [[2]]}]}"),
        (SettingKind::String, "a=1,b={true}", "{a: '1', b: ['true']}"),
        (SettingKind::Json, r#"a=[1,{"b":"x,z"}],c=2,d="#, "{a: [1, {b: 'x,z'}], c: 2, d: null}"),
        (SettingKind::Json, r#"{"a":{"b.c":1},"d":{}}"#, "{a: {b.c: 1}, d: {}}"),
    ] {
        assert_eq!(user_values(set(kind, text)), read(expected), "{text}");
    }
}

#[test]
fn a_malformed_set_is_refused_without_showing_its_value() {
    for text in ["a", "a=x,hunter2", "a..b=hunter2", "a[x]=hunter2", "a[99999]=hunter2", "a={hunter2", "a[0]b=1"] {
        assert!(!Setting::parse(SettingKind::Auto, text).unwrap_err().to_string().contains("hunter2"), "{text}");
    }
}

#[test]
fn a_number_that_loses_its_spelling_is_warned_of_and_with_a_schema_refused() {
    for written in ["1.20", "0755", "1e3"] {
        let inputs = with(vec![file("mine.yaml", &format!("size: 2\nimage: {{tag: {written}}}"))]);
        let words = ["mine.yaml:2", "image.tag", written, "quote"];
        assert_says(&attempt(package(&[DEFAULTS]), &inputs).unwrap().1, &words);
        assert_says(&failure(package(&[DEFAULTS, SCHEMA]), &inputs), &words);
    }
}

#[test]
fn schema_errors_suggest_names_and_hide_strings() {
    let said = failure(package(&[DEFAULTS, SCHEMA]), &with(vec![file("mine.yaml", "\nsiez: 2")]));
    assert_says(&said, &["mine.yaml:2", "unknown value `siez`", "`size`"]);
    let said = failure(package(&[DEFAULTS, SCHEMA]), &with(vec![file("mine.yaml", "size: hunter2")]));
    assert!(said.contains("mine.yaml:1") && !said.contains("hunter2"), "{said}");
}

#[test]
fn a_reference_with_unescaped_characters_is_followed() {
    let schema = r##"{"$defs": {"Größe <a|b>^1": {"type": "integer"}}, "properties": {"size": {"$ref": "#/$defs/Größe <a|b>^1"}}}"##;
    let files = || package(&[DEFAULTS, ("values.schema.json", schema)]);
    attempt(files(), &with(vec![file("mine.yaml", "size: 2")])).unwrap();
    assert_says(&failure(files(), &with(vec![file("mine.yaml", "size: big")])), &["mine.yaml:1", "integer"]);
}

#[test]
fn values_are_described_by_comments_and_schema() {
    let sources = Sources::new();
    let package = Package::open(&sources, package(&[DEFAULTS, SCHEMA])).unwrap();
    let found = describe_values(&sources, &package).unwrap();
    let about = |path: &str| found.iter().find(|info| info.path == path).unwrap();
    assert_eq!((about("size").type_name.as_str(), about("size").description.as_str()), ("integer", "How many."));
    assert_eq!(about("image.tag").description, "Which build.");
}

#[test]
fn changed_paths_are_leaves_and_whole_lists() {
    let paths =
        changed_paths(&read("{a: {b: 1, c: 2}, d: [1], e: 1}"), &read("{a: {b: 1, c: 3}, d: [2], f: {g.h: 1}}"));
    assert_eq!(paths, ["a.c", "d", "e", r"f.g\.h"]);
}

#[test]
fn a_null_that_comes_or_goes_is_no_change() {
    let paths = changed_paths(&read("{a: {b: null, c: 1}, d: 1}"), &read("{a: {c: 1}, d: null, e: null}"));
    assert_eq!(paths, ["d"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_can_be_set_once_it_is_escaped(key in r"[a.,=\[\]\\é]{1,6}", value in r"[a1.,={}\\ é]{0,8}") {
        let escape = |text: &str| text.chars().flat_map(|character| ['\\', character]).collect::<String>();
        let mut expected = Node::empty_map();
        expected.set(&["top", key.as_str()], value.as_str());
        let flag = format!("top.{}={}", escape(&key), escape(&value));
        prop_assert_eq!(user_values(set(SettingKind::String, &flag)), expected);
    }

    #[test]
    fn entries_parse_alone_as_they_did_together(text in r"[ab1.,={}\[\]\\é]{0,14}") {
        for setting in Setting::parse(SettingKind::Auto, &text).unwrap_or_default() {
            let alone = Setting::parse(SettingKind::Auto, &format!("{}={}", setting.path, setting.value)).unwrap();
            prop_assert_eq!(alone, vec![setting]);
        }
    }
}

#[test]
fn an_empty_map_in_a_value_that_is_printed_counts_as_read() {
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {s: {{ toYaml .Values.s | quote }}}}";
    let chart = [("Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"), ("templates/a.yaml", template)];
    let values = vec![file("mine.yaml", "{s: {type: A, extra: {}}, stray: {}}")];
    let (_, warnings) = attempt(crate::files("app", &chart), &Inputs { values, ..inputs() }).unwrap();
    assert!(warnings.contains("`stray`") && !warnings.contains("`s.extra`"), "{warnings}");
}
