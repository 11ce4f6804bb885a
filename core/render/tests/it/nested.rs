//! Packages made of packages: names, conditions, values, schemas and generated passwords.

use pkg_render::{Generated, describe_values};

use super::*;

const CHART: [(&str, &str); 4] = [
    ("store/Chart.yaml", "apiVersion: v2\nname: store\nversion: 1.0.0\n"),
    ("store/values.yaml", "size: small\nimage: {tag: one}\n"),
    (
        "store/values.schema.json",
        r#"{"additionalProperties": false, "properties": {"size": {"type": "string"}, "password": {},
            "image": {"additionalProperties": false, "properties": {"tag": {}}}}}"#,
    ),
    (
        "store/templates/all.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Release.Name }}\nstringData:\n  size: {{ .Values.size }}\n  \
        zone: {{ (.Values.global).zone | default \"none\" }}\n  password: {{ .Values.password | default (randAlphaNum 16) | quote }}\n",
    ),
];

const LOADS: &str = "#@ load(\"@ytt:data\", \"data\")\n#@ load(\"@pkg:release\", \"release\")\n---\n";
const TWO: &str = "[{name: db, package: ./store}, {name: cache, package: ./store, condition: cache.enabled}]";

fn manifest(name: &str, sources: &str) -> String {
    format!("{}sources: {sources}\n", MANIFEST.replace("name: app", &format!("name: {name}")))
}

/// A ytt template of a ConfigMap that is named after the release and has one value.
fn template(value: &str) -> String {
    format!(
        "{LOADS}apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: #@ release.name\ndata:\n  it: #@ data.values.{value}\n"
    )
}

/// A package with these sources and values, which has the chart in `store/`.
fn wrapper(sources: &str, values: &str, more: &[(&str, &str)]) -> FileSet {
    let manifest = manifest("app", sources);
    files("app", &[&[("package.yaml", manifest.as_str()), ("values.yaml", values)][..], &CHART, more].concat())
}

fn with(settings: &str) -> Inputs {
    Inputs { values: set(SettingKind::Auto, settings), ..inputs() }
}

/// `NAME=VALUE` for one key of each object's data.
fn data(rendered: &Rendered, key: &str) -> Vec<String> {
    let value = |object: &Node| object.get("data").unwrap_or(&object["stringData"])[key].text().to_owned();
    rendered.documents.iter().map(|object| format!("{}={}", object["metadata"]["name"].text(), value(object))).collect()
}

#[test]
fn a_named_source_gets_its_own_values_and_the_global_ones() {
    let package = wrapper(TWO, "db: {size: large}\ncache: {enabled: true}\nglobal: {zone: a}", &[]);
    let (rendered, warnings) = attempt(package.clone(), &with("global.zone=b")).unwrap();
    assert_eq!(data(&rendered, "size"), ["app-db=large", "app-cache=small"]);
    assert_eq!(data(&rendered, "zone"), ["app-db=b", "app-cache=b"]);
    assert_eq!((rendered.values["cache"]["size"].text(), warnings.as_str()), ("small", ""));

    let (rendered, warnings) = attempt(package.clone(), &with("cache.enabled=false,cache.size=x,size=y")).unwrap();
    assert_eq!(data(&rendered, "size"), ["app-db=large"]);
    assert_says(&warnings, &["no template reads the value `size`"]);
    assert!(!warnings.contains("value `cache"), "{warnings}");

    assert_says(&failure(package.clone(), &with("db.sizee=x")), &["unknown value `db.sizee`", "did you mean `size`"]);
    assert_says(&failure(package.clone(), &with("db.size=1")), &["`db.size` does not fit"]);
    assert_says(&failure(package, &with("db=x")), &["under `db` must be a map"]);
}

#[test]
fn a_nested_package_has_its_own_values_schema_overlays_and_sources() {
    let (inner, settings) = (manifest("inner", "[templates, {name: leaf, package: leaf}]"), template("word"));
    let patch = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app-mid}\ndata: {patched: \"yes\"}\n";
    let more = [
        ("inner/package.yaml", inner.as_str()),
        ("inner/values.yaml", "word: inner\nleaf: {word: given}"),
        ("inner/values.schema.json", r#"{"additionalProperties": false, "properties": {"word": {"type": "string"}}}"#),
        ("inner/templates/a.yaml", &settings),
        ("inner/overlays/a.yaml", patch),
        ("inner/leaf/a.yaml", &settings),
        ("inner/leaf/schema.yaml", "#@data/values-schema\n---\nword: leaf\n"),
    ];
    let package = wrapper("[{name: mid, package: inner}]", "global: {zone: a}", &more);
    let (rendered, _) = attempt(package.clone(), &with("mid.word=outer")).unwrap();
    assert_eq!(data(&rendered, "it"), ["app-mid=outer", "app-mid-leaf=given"]);
    assert_eq!(data(&rendered, "patched"), ["app-mid=yes", "app-mid-leaf="]);
    assert_eq!(rendered.effects[0].overlay, "app/inner/overlays/a.yaml");
    assert_says(&failure(package.clone(), &with("mid.wrd=x")), &["unknown value `mid.wrd`"]);
    assert_says(&failure(package, &with("mid.leaf.wrd=x")), &["source `mid`: source `leaf`", "wrd"]);

    let more = [&more[..4], &more[5..]].concat();
    let (rendered, _) = attempt(wrapper("[inner]", "word: outer\nmine: 1", &more), &with("leaf.word=set")).unwrap();
    assert_eq!(data(&rendered, "it"), ["app=outer", "app-leaf=set"]);
}

#[test]
fn a_value_under_a_name_that_nothing_reads_gets_a_warning() {
    let (inner, settings) = (manifest("inner", "[templates]"), template("word"));
    let more = [("in/package.yaml", inner.as_str()), ("in/values.yaml", "word: a"), ("in/templates/a.yaml", &settings)];
    let package = wrapper("[{name: db, package: in}]", "", &more);
    assert_eq!(attempt(package.clone(), &with("db.word=b")).unwrap().1, "");
    assert_says(&attempt(package.clone(), &with("db.wrd=b")).unwrap().1, &["`db.wrd`", "did you mean `db.word`"]);
    assert_says(&attempt(package.clone(), &with("word=b")).unwrap().1, &["value `word`", "did you mean `db.word`"]);
    assert_says(&attempt(package, &with("db.enabled=false")).unwrap().1, &["`db.enabled`"]);
}

#[test]
fn a_condition_is_a_boolean_that_is_set() {
    assert_says(&failure(wrapper(TWO, "", &[]), &inputs()), &["`cache.enabled`", "not set", "package.yaml:5"]);
    let said = failure(wrapper(TWO, "cache:\n  enabled: \"yes\"", &[]), &inputs());
    assert_says(&said, &["`cache.enabled` must be a boolean", "values.yaml:2", "package.yaml:5"]);

    let by_default = [("store/values.yaml", "size: small\nenabled: false"), ("store/values.schema.json", "{}")];
    assert_eq!(data(&attempt(wrapper(TWO, "", &by_default), &inputs()).unwrap().0, "size"), ["app-db=small"]);
    let unnamed = wrapper("[{package: store, condition: wanted}]", "wanted: false", &[]);
    assert!(attempt(unnamed.clone(), &inputs()).unwrap().0.documents.is_empty());
    assert_eq!(data(&attempt(unnamed, &with("wanted=true")).unwrap().0, "size"), ["app=small"]);
}

#[test]
fn the_wrappers_templates_may_have_a_ytt_schema_and_read_a_named_sources_defaults() {
    let sources = "[templates, {name: db, package: store, condition: db.enabled}, {name: cache, package: store}]";
    let schema = "#@data/values-schema\n---\ndb:\n  enabled: true\n  size: medium\n";
    let package =
        wrapper(sources, "", &[("templates/a.yaml", &template("db.size")), ("templates/schema.yaml", schema)]);
    let (rendered, _) = attempt(package, &with("cache.size=tiny,db.image.tag=two")).unwrap();
    assert_eq!(data(&rendered, "size"), ["app=", "app-db=medium", "app-cache=tiny"]);

    let package = wrapper(sources, "db: {enabled: true}", &[("templates/a.yaml", &template("db.image.tag"))]);
    assert_eq!(data(&attempt(package, &inputs()).unwrap().0, "it")[0], "app=one");
}

#[test]
fn a_wrapper_has_values_of_its_own_beside_a_strict_chart() {
    let settings = template("team");
    let in_schema = ("templates/schema.yaml", "#@data/values-schema\n---\nteam: a\n");
    for (values, more) in [("size: large\nteam: a", None), ("size: large", Some(in_schema))] {
        let more: Vec<_> = [("templates/a.yaml", settings.as_str())].into_iter().chain(more).collect();
        let package = wrapper("[store, templates]", values, &more);
        let (rendered, _) = attempt(package.clone(), &with("team=b")).unwrap();
        assert_eq!([&data(&rendered, "size")[0], &data(&rendered, "it")[1]], ["app=large", "app=b"]);
        assert_says(&failure(package.clone(), &with("taem=b")), &["unknown value `taem`"]);
        assert_says(&failure(package, &with("image.tga=b")), &["unknown value `image.tga`"]);
    }
}

#[test]
fn faults_in_the_list_of_sources_name_their_line() {
    for (sources, words) in [
        ("\n- {name: db, package: store}\n- {name: db, package: store}", ["two sources", "package.yaml:7"]),
        ("\n- {name: My_DB, package: store}", ["`My_DB` cannot be", "package.yaml:6"]),
        ("\n- {name: global, package: store}", ["`global` cannot be", "package.yaml:6"]),
        ("\n- {name: db}", ["`package`", "package.yaml:6"]),
        ("\n- {package: store, version: '1'}", ["cannot have `version`", "package.yaml:6"]),
        ("\n- {package: store, condition: true}", ["`condition` must be", "package.yaml:6"]),
        ("\n- {name: me, package: .}", ["inside the package", "package.yaml:6"]),
    ] {
        assert_says(&failure(wrapper(sources, "", &[]), &inputs()), &words);
    }
}

#[test]
fn two_sources_share_the_crds_of_a_chart_and_no_other_object() {
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: as.example.com}\n";
    let package = |more| wrapper(TWO, "cache: {enabled: true}", &[more]);
    assert_eq!(attempt(package(("store/crds/a.yaml", crd)), &inputs()).unwrap().0.documents.len(), 3);
    let said = failure(package(("store/templates/pod.yaml", POD)), &inputs());
    assert_says(&said, &["Pod/web is rendered twice", "`db` and `cache`", "pod.yaml:3", "package.yaml:5"]);
}

#[test]
fn each_source_keeps_a_password_of_its_own() {
    let run = |sources: &str, is_on: bool, generated: &Generated| {
        let mut inputs = with(&format!("cache.enabled={is_on}"));
        inputs.chart.generated = generated.lasting();
        let (rendered, _) = attempt(wrapper(sources, "", &[]), &inputs).unwrap();
        let mut passwords = data(&rendered, "password");
        passwords.sort();
        (passwords, rendered.generated.unwrap())
    };
    let (first, generated) = run(TWO, true, &Generated::default());
    assert_ne!(first[0].strip_prefix("app-cache="), first[1].strip_prefix("app-db="));
    let reordered = "[{name: cache, package: store, condition: cache.enabled}, {name: db, package: store}]";
    let (off, generated) = run(reordered, false, &generated);
    assert_eq!(off, first[1..]);
    assert_eq!(run(reordered, true, &generated).0, first);
}

#[test]
fn a_secret_value_stays_secret_in_a_named_source() {
    let text = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  it: {{ .Values.password | b64enc }}\n";
    let package = wrapper("[{name: db, package: store}]", "", &[("store/templates/leak.yaml", text)]);
    let (rendered, _) = attempt(package, &with("db.password=correct-horse")).unwrap();
    let settings = rendered.documents.iter().find(|object| object["kind"].text() == "ConfigMap").unwrap();
    assert!(settings["data"]["it"].origin.is_secret());
}

#[test]
fn nested_values_are_described_under_their_names() {
    let sources = Sources::new();
    let package = Package::open(&sources, wrapper(TWO, "db: {size: large}\ncache: {enabled: true}", &[])).unwrap();
    let values = describe_values(&sources, &package).unwrap();
    let default = |path: &str| values.iter().find(|info| info.path == path).unwrap().default.to_string();
    let paths = ["db.size", "cache.size", "cache.image.tag", "cache.enabled"];
    assert_eq!(paths.map(default), ["\"large\"", "\"small\"", "\"one\"", "true"]);
}

#[test]
fn nesting_has_limits_and_no_cycles() {
    let chain = |levels: usize, sources: &str| {
        let mut package = FileSet::new("app");
        (0..levels)
            .for_each(|it| package.insert("in/".repeat(it) + "package.yaml", manifest("app", sources).into_bytes()));
        package.insert("in/".repeat(levels) + "pod.yaml", POD.as_bytes());
        package
    };
    assert_eq!(attempt(chain(16, "[in]"), &inputs()).unwrap().0.documents.len(), 1);
    assert_says(&failure(chain(17, "[in]"), &inputs()), &["limit of 16 levels"]);
    assert_says(&failure(chain(12, "[in, in]"), &inputs()), &["limit of 500 nested packages"]);

    let again = [(".sources/me/package.yaml", MANIFEST), (".sources/me/templates/pod.yaml", POD)];
    assert_says(&failure(wrapper("[{name: me, package: app@1}]", "", &again), &inputs()), &["cycle", "package.yaml:5"]);
}

#[test]
fn a_misspelled_value_in_the_wrappers_own_file_gets_a_warning() {
    let open = [("store/values.schema.json", "{}")];
    let named = |values| wrapper("[{name: db, package: store}]", values, &open);
    assert_says(
        &attempt(named("db:\n  sise: large"), &inputs()).unwrap().1,
        &["values.yaml:2", "did you mean `db.size`"],
    );
    assert_eq!(attempt(named("db: {size: large}"), &with("db.size=tiny")).unwrap().1, "");

    assert_says(&attempt(wrapper("[store]", "sise: large", &[]), &inputs()).unwrap().1, &["`sise`", "values.yaml:1"]);
    assert_eq!(attempt(wrapper("[store]", "size: large", &[]), &inputs()).unwrap().1, "");
}

#[test]
fn the_charts_of_nested_packages_are_parsed_once() {
    let parent = Sources::new();
    let package = Package::open(&parent, wrapper(TWO, "cache: {enabled: true}", &[])).unwrap().parsed(&parent);
    let fork = parent.fork();
    let rendered = render(&fork, &package, &with("db.size=large")).unwrap();
    assert_eq!(data(&rendered, "size"), ["app-db=large", "app-cache=small"]);
    assert!(rendered.documents.iter().all(|object| parent.contains(&fork.resolve(object["kind"].origin).unwrap().0)));
}
