//! Templates give what Helm gives, and bad ones end in an error.

use std::time::SystemTime;

use pkg_document::{Diagnostic, Node, Sources, yaml};
use pkg_gotemplate::{Engine, File, Generated, Host, Shape, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

struct Offline;

impl Host for Offline {
    fn lookup(&self, _: &str, _: &str, _: &str, _: &str) -> Result<Option<Node>, String> {
        Ok(None)
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        bytes.fill(7);
    }
}

fn run(template: &str) -> Result<String, Diagnostic> {
    let (sources, generated) = (Sources::new(), Generated::default());
    let values =
        Value::from_node(&yaml::parse_one(&sources.add("values.yaml", include_str!("values.yaml")))?, &|_| false);
    let dot = Value::map([("Values", Value::shaped(Shape::Values("common.Values"), values.dict()?.pairs()))]);
    let mut engine = Engine::new(&sources, &Offline, &generated);
    engine.add("main", &File::parse(&sources.add("main", template))?);
    Ok(engine.render("main", &dot)?.text)
}

#[test]
fn output_is_helms() {
    let cases = yaml::parse_one(&Sources::new().add("cases.yaml", include_str!("cases.yaml"))).unwrap();
    assert!(cases.items().len() > 40);
    let mut wrong = Vec::new();
    for case in cases.items() {
        let (template, expected) = (case["template"].text(), case["output"].as_str());
        let found = run(template);
        if found.as_deref().ok() != expected {
            wrong.push(format!("{template}\n  expected {expected:?}\n  found {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_vertical_tab_is_no_space_in_a_pattern() {
    let template = r#"{{ regexMatch `\s` "\v" }} {{ regexMatch `\S` "\v" }} {{ regexMatch `^[\s,]+$` " \t,\n" }}"#;
    assert_eq!(run(template).unwrap(), "false true true");
}

#[test]
fn runaway_templates_meet_a_limit() {
    let check = || {
        for template in [
            r#"{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}"#,
            r#"{{ $d := dict }}{{ $_ := set $d "d" $d }}{{ toYaml $d }}"#,
            r#"{{ $l := list }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}{{ $l }}"#,
            r#"{{ repeat 1000000000 "a" }}"#,
            "{{ until 1000000000 }}",
            format!("{{{{ {} }}}}", "(".repeat(1000)).as_str(),
        ] {
            assert!(run(template).unwrap_err().message().contains("limit"), "{template}");
        }
    };
    std::thread::Builder::new().stack_size(256 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_decoded_text_counts_only_while_it_is_held() {
    let decode = |action: &str| {
        let text = r#"{{$text := printf "{\"name\": \"a\", \"big\": [\"%s\"]}" (repeat 1000000 "a")}}"#;
        run(&[text, "{{$l := list}}{{range 300}}", action, "{{end}}{{len $l}}"].concat())
    };
    assert_eq!(decode("{{$l = append $l (fromJson $text).name}}").unwrap(), "300");
    assert!(decode("{{$l = append $l (fromJson $text).big}}").unwrap_err().message().contains("256 MiB"));
}

#[test]
fn maps_that_hold_themselves_are_freed() {
    for template in [r#"{{ $_ := set . "me" . }}"#, r#"{{ $_ := merge . (dict "me" (list .)) }}{{ fail "stop" }}"#] {
        let (sources, generated, dot) = (Sources::new(), Generated::default(), Value::empty_map());
        let mut engine = Engine::new(&sources, &Offline, &generated);
        engine.add("main", &File::parse(&sources.add("main", template)).unwrap());
        _ = engine.render("main", &dot);
        assert!(dot.is_true());
        let map = std::rc::Rc::downgrade(&dot.dict().unwrap());
        drop((engine, dot));
        assert!(map.upgrade().is_none(), "{template}");
    }
}

/// A source of randomness that gives the same at each run.
struct Seeded(std::cell::Cell<u64>);

impl Host for Seeded {
    fn lookup(&self, _: &str, _: &str, _: &str, _: &str) -> Result<Option<Node>, String> {
        Ok(None)
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        for byte in bytes {
            self.0.set(self.0.get().wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
            *byte = (self.0.get() >> 56) as u8;
        }
    }
}

#[test]
fn rsa_keys_have_their_full_size_and_work() {
    use rsa::pkcs1::DecodeRsaPrivateKey;
    use rsa::traits::{PrivateKeyParts, PublicKeyParts};

    for (template, bits) in [(r#"{{ (genCA "a" 1).Key }}"#, 2048), (r#"{{ genPrivateKey "rsa" }}"#, 4096)] {
        let (sources, generated, host) = (Sources::new(), Generated::default(), Seeded(1.into()));
        let mut engine = Engine::new(&sources, &host, &generated);
        engine.add("main", &File::parse(&sources.add("main", template)).unwrap());
        let key = rsa::RsaPrivateKey::from_pkcs1_pem(&engine.render("main", &Value::default()).unwrap().text).unwrap();
        assert_eq!(key.n().bits(), bits);
        // With a factor that is not prime, the exponents would not undo each other.
        let message = rsa::BigUint::from(12_345u32);
        assert_eq!(message.modpow(key.e(), key.n()).modpow(key.d(), key.n()), message);
    }
}

const PIECES: &[&str] = &[
    "{{",
    "}}",
    "{{- ",
    " -}}",
    " ",
    "if",
    "else",
    "end",
    "range",
    "with",
    "define",
    "$x",
    ":=",
    ",",
    ".",
    ".Values",
    "(",
    ")",
    "|",
    "\"",
    "`",
    "'",
    "\\",
    "/*",
    "*/",
    "1",
    "-",
    "é",
    "printf",
    "\"%[1]*.d\"",
    "list",
    "nil",
    "\n",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_output_or_a_located_error(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..12)) {
        if let Err(error) = run(&format!("{{{{{}}}}}", pieces.concat())) {
            prop_assert!(!error.origin().is_none(), "{}", error);
        }
    }

    #[test]
    fn a_quoted_string_reads_back(text in "[ -;=-~é\n\t]{0,20}") {
        let quoted = run(&format!("{{{{ quote (b32dec \"{}\") }}}}", data_encoding::BASE32.encode(text.as_bytes()))).unwrap();
        prop_assert_eq!(run(&format!("{{{{ {quoted} }}}}")).unwrap(), text);
    }
}
