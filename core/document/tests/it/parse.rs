use pkg_document::yaml::{self, Dialect};
use pkg_document::{Diagnostic, Op, Origin, Sources, Step};

use crate::read;

fn json(text: &str, dialect: Dialect) -> String {
    yaml::parse_with(text, dialect, |_| Origin::NONE).unwrap().documents[0].to_json()
}

fn refusal(text: &str) -> String {
    let sources = Sources::new();
    yaml::parse(&sources.add("test.yaml", text)).unwrap_err().report(&sources).to_string()
}

#[test]
fn scalars_follow_each_tool() {
    let numbers = "[0440, 0o17, 089, 1_000, 12e3, 0x1F, -0b11, 1:30, 1e999, .5, 1.2.3]";
    for dialect in [Dialect::Kubernetes, Dialect::Kustomize] {
        assert_eq!(json(numbers, dialect), r#"[288,15,89.0,1000,12000.0,31,-3,"1:30","1e999",0.5,"1.2.3"]"#);
    }
    let words = "[no, y, True, ~, 2026-01-02, 'yes', !!str 1, 2026-02-30]";
    assert_eq!(json(words, Dialect::Kubernetes), r#"[false,true,true,null,"2026-01-02","yes","1","2026-02-30"]"#);
    assert_eq!(
        json(words, Dialect::Kustomize),
        r#"["no","y",true,null,"2026-01-02T00:00:00Z","yes","1","2026-02-30"]"#
    );
}

#[test]
fn big_integers_stay_exact() {
    let text = "[9007199254740993,18446744073709551615,-123456789012345678901234567890]";
    assert_eq!(read(text).to_json(), text);
    assert_eq!(read(&yaml::emit(&read(text))).to_json(), text);
}

#[test]
fn a_key_before_a_merge_loses_except_in_kustomize() {
    let text = "- &a {x: 1, z: 1}\n- &b {x: 2, w: 2}\n- {x: 3, <<: [*a, *b], z: 3}";
    assert!(json(text, Dialect::Kubernetes).ends_with(r#"{"x":1,"w":2,"z":3}]"#));
    assert!(json(text, Dialect::Kustomize).ends_with(r#"{"x":3,"z":3,"w":2}]"#));
}

#[test]
fn files_as_people_save_them_read_alike() {
    let clean = read("a: 1\nb: |\n  x\n  y\n");
    for text in [
        "a: 1\r\nb: |\r\n  x\r\n  y\r\n",
        "\u{feff}a: 1\nb: |\n  x\n  y\n",
        "---\n# nothing\n---\na: 1\nb: |\n  x\n  y\n---\n",
        "{\n\t\"a\":1,\n\t\"b\": \"x\\ny\\n\"\n}",
    ] {
        assert_eq!(read(text), clean, "{text:?}");
    }
    assert!(read("# only a comment").is_null());
    assert_eq!(read(r#""\ud83d\ude00 \/""#).text(), "😀 /");
}

#[test]
fn of_a_repeated_key_the_last_wins_with_a_warning() {
    let sources = Sources::new();
    let parsed = yaml::parse(&sources.add("test.yaml", "a: 1\nb: 2\na: 3")).unwrap();
    assert_eq!(parsed.documents[0].to_json(), r#"{"a":3,"b":2}"#);
    let warning = parsed.warnings[0].report(&sources).to_string();
    assert!(warning.contains("test.yaml:3") && warning.contains("test.yaml:1"), "{warning}");
}

#[test]
fn runaway_input_is_refused() {
    let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n".to_owned();
    for level in 1..30 {
        bomb += &format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(8));
    }
    assert!(refusal(&bomb).contains("aliases expand past the limit"));
    assert!(refusal(&format!("{}{}", "[".repeat(220), "]".repeat(220))).contains("limit"));
    assert!(refusal(&"[".repeat(100_000)).contains("limit"));
    assert!(refusal("&a [*a]").contains("holds it"));
}

#[test]
fn every_node_knows_its_line() {
    let sources = Sources::new();
    sources.add("other.yaml", "unrelated");
    let node = yaml::parse_one(&sources.add("test.yaml", "é: 1\nlist:\n- a\n- b: c\n")).unwrap();
    let place = |origin| sources.locate(origin).unwrap().to_string();
    assert_eq!(place(node["list"][1]["b"].origin), "test.yaml:4");
    assert_eq!(place(node.as_map().unwrap().entry("list").unwrap().key_origin), "test.yaml:2");

    let step = Step { at: node["list"][0].origin, op: Op::Template, from: node["é"].origin, previous: Origin::NONE };
    let derived = sources.derive(step);
    assert_eq!(place(derived), "test.yaml:3");
    assert_eq!(sources.locate_supplier(derived).unwrap().to_string(), "test.yaml:1");
}

#[test]
fn a_secret_source_is_never_quoted() {
    let sources = Sources::new();
    let show = |source: pkg_document::Source| Diagnostic::error("bad").at(source.at(6)).report(&sources).to_string();
    assert!(show(sources.add("open.yaml", "word: marmalade")).contains("marmalade"));
    let said = show(sources.add_unquoted("secret/login", "word: marmalade"));
    assert!(said.contains("secret/login:1") && !said.contains("marmalade"), "{said}");
}
