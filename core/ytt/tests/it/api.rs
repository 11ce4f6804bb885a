//! Layers of values, origins, users' overlays and the list of values.

use pkg_document::{FileSet, Node, Op, Origin, Sources};
use pkg_ytt::{Edit, Input, Options, Overlaid, Overlays, Values};

use crate::{file_set, parse, release, render};

const DATA: &str = "#@ load(\"@ytt:data\", \"data\")\n";
const OVERLAY: &str = "#@ load(\"@ytt:overlay\", \"overlay\")\n";

fn line(sources: &Sources, origin: Origin) -> String {
    sources.locate(origin).map(|location| format!("{}:{}", location.file, location.line)).unwrap()
}

#[test]
fn values_layer_in_order_above_the_schema() {
    let sources = Sources::new();
    let files = file_set(&[
        ("schema.yml", "#@data/values-schema\n---\n{a: schema, b: schema, c: schema, d: schema, e: schema}"),
        ("values.yml", "#@data/values\n---\n{c: file, d: file, e: file}"),
        ("t.yml", &format!("{DATA}#@ load(\"@pkg:release\", \"release\")\nrelease: #@ release")),
    ]);
    let values = [
        Values::Overlay {
            name: "mine.yml".into(),
            text: "#@data/values\n---\nd: #@ 'over' + 'lay'\ne: overlay".into(),
        },
        Values::Plain(parse(&sources, "set", "e: plain")),
    ];
    let defaults = Some(parse(&sources, "values.yaml", "{b: defaults, c: defaults}"));
    let extra = [file_set(&[("a.yml", "later: true")])];
    let input = Input { files: &files, extra: &extra, defaults, values: &values, release: &release(), strict: true };
    let output = pkg_ytt::render(&sources, &input).unwrap();
    assert_eq!(output.values.to_json(), r#"{"a":"schema","b":"defaults","c":"file","d":"overlay","e":"plain"}"#);
    assert_eq!(
        output.documents[0]["release"].to_json(),
        r#"{"name":"demo","namespace":"ops","kube_version":"1.34.0"}"#
    );
    assert_eq!(output.documents[1].to_json(), r#"{"later":true}"#);
}

#[test]
fn flags_allow_comments_and_repeated_keys() {
    let files = file_set(&[("t.yml", "# note\na: 1\na: #@ 2")]);
    let input = Input { files: &files, extra: &[], defaults: None, values: &[], release: &release(), strict: false };
    let options = Options { ignore_unknown_comments: true, implicit_map_key_overrides: true };
    assert_eq!(pkg_ytt::render_with(&Sources::new(), &input, options).unwrap().documents[0].to_json(), r#"{"a":2}"#);
}

#[test]
fn binary_files_can_be_encoded_and_hashed() {
    let template = "#@ load('@ytt:base64', 'base64')\n#@ load('@ytt:md5', 'md5')\n#@ logo = data.read('logo.png')\n\
        --- #@ [base64.encode(logo), len(logo), md5.sum(logo) == md5.sum(base64.decode('/wD+'))]";
    let mut files = file_set(&[("t.yml", &format!("{DATA}{template}"))]);
    files.insert("logo.png", &b"\xff\x00\xfe"[..]);
    assert_eq!(render(&Sources::new(), &files, &[], false).unwrap().documents[0].to_json(), r#"["/wD+",3,true]"#);
}

#[test]
fn a_large_plain_file_keeps_its_order_and_lines() {
    let sources = Sources::new();
    let text: String = (0..5000).map(|index| format!("---\nindex: {index}\ntext: é && b\n")).collect();
    let documents = render(&sources, &file_set(&[("big.yml", &text)]), &[], true).unwrap().documents;
    assert!(documents.iter().map(|document| document["index"].as_i64().unwrap()).eq(0..5000));
    assert_eq!(line(&sources, documents[4999]["index"].origin), "big.yml:14999");
    let report = render(&sources, &file_set(&[("big.yml", &format!("{text}a: b: c\n{text}"))]), &[], true).unwrap_err();
    assert!(report.contains("big.yml:15001"), "{report}");
}

#[test]
fn origins_lead_back_to_the_template_and_the_value() {
    let sources = Sources::new();
    let template = "#@ def shout(text):\n#@   return '{}!'.format(text.upper())\n#@ end\n#@ v = data.values\n---\n\
        written: 1\ncalled: #@ shout(v.tag)\njoined: #@ v.name + ':' + v.tag\nwhole: #@ v.map\n\
        #@yaml/text-templated-strings\ntext: a (@= v.tag @)\nreplaced: old\n";
    let overlay = format!("{DATA}{OVERLAY}#@overlay/match by=overlay.all\n---\nreplaced: #@ data.values.name");
    let files = file_set(&[("t.yml", &format!("{DATA}{template}")), ("u.yml", &overlay)]);
    let values = [Values::Plain(parse(&sources, "v.yml", "name: app\ntag: v1\nmap:\n  key: 1"))];
    let document = render(&sources, &files, &values, true).unwrap().documents.remove(0);
    let step = |node: &Node| sources.step(node.origin).unwrap();
    let trace = |node: &Node| [step(node).at, step(node).from].map(|origin| line(&sources, origin));

    assert_eq!(line(&sources, document["written"].origin), "t.yml:7");
    assert_eq!(trace(&document["called"]), ["t.yml:8", "v.yml:2"]);
    assert_eq!(trace(&document["whole"]["key"]), ["t.yml:10", "v.yml:4"]);
    assert_eq!(trace(&document["text"]), ["t.yml:12", "v.yml:2"]);
    let both = sources.step(step(&document["joined"]).from).unwrap();
    assert_eq!([both.from, both.previous].map(|origin| line(&sources, origin)), ["v.yml:1", "v.yml:2"]);
    assert_eq!(trace(&document["replaced"]), ["u.yml:5", "v.yml:1"]);
    assert_eq!(step(&document["replaced"]).op, Op::Overlay);
    assert_eq!(line(&sources, step(&document["replaced"]).previous), "t.yml:13");
}

fn objects(sources: &Sources) -> Vec<Node> {
    let text = "[{kind: Pod, metadata: {name: a}, spec: {x: 1}}, {kind: Pod, metadata: {name: b}}, \
        {kind: Secret, metadata: {name: c}, data: {password: hunter2}}]";
    parse(sources, "rendered", text).items().to_vec()
}

fn overlay(sources: &Sources, documents: Vec<Node>, text: &str, siblings: &FileSet) -> Result<Overlaid, String> {
    let values = parse(sources, "values", "level: 3");
    let named =
        |name: &str| (0..documents.len()).filter(|&at| documents[at]["metadata"]["name"].text() == name).collect();
    Overlays::new(sources, siblings, &values, &release())
        .apply(("mine.yml", &format!("{DATA}{OVERLAY}{text}")), &documents, &named)
        .map_err(|error| error.report(sources).render(false))
}

#[test]
fn an_overlay_file_reports_what_it_changed() {
    let sources = Sources::new();
    let text = "#@ load('lib.star', 'named')\n\
        #@overlay/match by=named('b')\n#@overlay/remove\n---\n\
        #@overlay/match by=named('a')\n---\nspec:\n  x: #@ data.values.level\n\
        #@overlay/match by=named('c')\n---\nkind: Secret\n\
        #@overlay/match by=named('d'), when=1\n---\nkind: Never\n\
        #@overlay/append\n---\nkind: Added\n\
        ---\nkind: #@ 'Pat' + 'ch'\n";
    let library =
        "load('@ytt:overlay', 'overlay')\ndef named(name):\n  return overlay.subset({'metadata': {'name': name}})\nend";
    let before = objects(&sources);
    let result = overlay(&sources, before.clone(), text, &file_set(&[("lib.star", library)])).unwrap();
    let Edit::All(documents) = &result.edit else { panic!("{result:?}") };
    let kinds: Vec<_> = documents.iter().map(|document| document["kind"].text()).collect();
    assert_eq!(kinds, ["Pod", "Secret", "Added"]);
    assert_eq!(documents[0]["spec"]["x"].as_i64(), Some(3));
    assert!(documents[0]["metadata"].is_shared_with(&before[0]["metadata"]));
    assert_eq!(result.plain[0].to_json(), r#"{"kind":"Patch"}"#);
    assert!(matches!(&result.warnings[..], [only] if only.message().contains("matches nothing")));
}

#[test]
fn an_overlay_file_that_gives_names_reads_only_those_documents() {
    let (sources, values) = (Sources::new(), Node::empty_map());
    let by = |name: &str| {
        format!(
            "#@overlay/match by=overlay.and_op(overlay.subset({{}}), overlay.subset({{'metadata': {{'name': '{name}'}}}}))"
        )
    };
    let text = format!(
        "{OVERLAY}{}\n---\nmetadata: {{name: z}}\n{}\n---\nkind: Renamed\n{}\n#@overlay/remove\n---\n",
        by("a"),
        by("z"),
        by("c")
    );
    // The last document would match too, if it were read.
    let mut documents = objects(&sources);
    documents.push(documents[0].clone());
    let named = |name: &str| Vec::from_iter(["a", "b", "c"].iter().position(|it| *it == name));
    let overlays = Overlays::new(&sources, &file_set(&[]), &values, &release());
    let result = overlays.apply(("mine.yml", &text), &documents, &named).unwrap();
    let Edit::Replace(replaced) = &result.edit else { panic!("{result:?}") };
    let kinds: Vec<_> = replaced.iter().map(|(at, document)| (*at, document["kind"].text())).collect();
    assert_eq!(kinds, [(0, "Renamed"), (2, "")]);
}

#[test]
fn an_overlay_file_is_strict_and_never_shows_data() {
    let secret = "#@overlay/match by=overlay.subset({'kind': 'Secret'})\n---\ndata:\n";
    let cases = [
        ("---\nspec:\n  #@overlay/replace\n  x: 2".to_owned(), "not an overlay"),
        ("#@data/values\n---\na: 1".to_owned(), "too late to set values"),
        ("#@overlay/remove\n---".to_owned(), "needs `#@overlay/match"),
        (format!("{secret}  pasword: x"), "did you mean `password`"),
        (format!("{secret}  password: {{a: b}}"), "cannot merge a map into the string"),
        (format!("{secret}  #@overlay/assert\n  password: x"), "assertion failed"),
        (format!("{secret}  #@overlay/replace via=lambda old, _: int(old)\n  password: x"), "invalid literal"),
        (format!("{secret}  #@overlay/replace via=lambda old, _: {{}}[old]\n  password: x"), "not in dict"),
    ];
    for (text, word) in cases {
        let sources = Sources::new();
        let report = overlay(&sources, objects(&sources), &text, &file_set(&[])).unwrap_err();
        assert!(report.contains(word) && report.contains("mine.yml:") && !report.contains("hunter2"), "{report}");
    }
}

#[test]
fn an_overlay_from_a_secret_is_not_quoted() {
    let report = overlay(&Sources::new(), Vec::new(), "token: #@ 'hunter2' + 1", &FileSet::secret("s")).unwrap_err();
    assert!(report.contains("mine.yml:3") && !report.contains("hunter2"), "{report}");
}

fn described(files: &[(&str, &str)], defaults: &str) -> Vec<String> {
    let (sources, files) = (Sources::new(), file_set(files));
    let defaults = Some(parse(&sources, "values.yaml", defaults));
    let input = Input { files: &files, extra: &[], defaults, values: &[], release: &release(), strict: true };
    let row = |info: pkg_ytt::ValueInfo| {
        format!("{}|{}|{}|{}", info.path, info.type_name, info.default.to_json(), info.description)
    };
    pkg_ytt::describe_values(&sources, &input).unwrap().into_iter().map(row).collect()
}

#[test]
fn values_are_described_from_a_schema_or_from_defaults() {
    let schema = "#@data/values-schema\n---\n#@schema/desc 'Where to log'\n#@schema/validation min_len=1\nhost: ''\n\
        image:\n  tag: v1\n#@schema/nullable\n#@schema/deprecated 'use host'\nport: 0\nusers:\n- name: root";
    let expected = [
        r#"host|string|""|Where to log"#,
        r#"image.tag|string|"v2"|"#,
        "port|integer or null|null|(deprecated: use host)",
        "users|list|[]|",
        r#"users[].name|string|"root"|"#,
    ];
    assert_eq!(described(&[("schema.yml", schema)], "image: {tag: v2}"), expected);
    assert_eq!(described(&[], "a: {b: [1], c: null}\nd: 0.5"), ["a.b|list|[1]|", "a.c|any|null|", "d|float|0.5|"]);
}
