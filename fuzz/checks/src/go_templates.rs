//! Go templates with Sprig's functions, on a few values of each type.

use std::time::SystemTime;

use pkg_document::{Node, Sources, yaml};
use pkg_gotemplate::{Engine, File, Generated, Host, Shape, Value};

use crate::assert_located;

const VALUES: &str = "name: web\ncount: 3\nratio: 0.5\nflag: true\nnone: null\ntext: \"é\\n{{ .Values.name }}\"\n\
    list: [a, 1, [b]]\nmap: {a: 1, b: {c: d}}\n";

/// The starts of the names of the functions that are slow on purpose. Some do not take their randomness from the host.
const SLOW: [&str; 7] = ["genCA", "genPrivate", "genSelf", "genSigned", "bcrypt", "htpasswd", "derivePassword"];

pub(crate) fn is_slow(template: &str) -> bool {
    SLOW.iter().any(|name| template.contains(name))
}

pub fn gotemplate(template: &str) -> bool {
    if is_slow(template) {
        return false;
    }
    let Some(output) = render(template) else { return false };
    // A template that includes itself repeats the prefix, and an output may be just within a limit.
    if !template.contains(NAME) && output.len() < 1 << 20 {
        assert_eq!(render(&format!("x{template}")), Some(format!("x{output}")), "a prefix changes the rest");
    }
    true
}

const NAME: &str = "fuzz.tpl";

fn render(template: &str) -> Option<String> {
    let (sources, generated) = (Sources::new(), Generated::default());
    let values = yaml::parse_one(&sources.add("values.yaml", VALUES)).expect("the values are YAML");
    let values = Value::from_node(&values, &|_| false).dict().expect("the values are a map").pairs();
    let dot = Value::map([("Values", Value::shaped(Shape::Values("common.Values"), values))]);
    let mut engine = Engine::new(&sources, &Offline, &generated);
    let output = File::parse(&sources.add(NAME, template)).and_then(|file| {
        engine.add(NAME, &file);
        engine.render(NAME, &dot)
    });
    let output = output.inspect_err(|error| assert_located(&sources, error)).ok()?;
    assert!(output.spans.is_sorted_by_key(|span| span.start), "the spans are out of order: {output:?}");
    assert!(output.spans.iter().all(|span| span.start as usize <= output.text.len()), "a span is outside: {output:?}");
    Some(output.text)
}

pub(crate) struct Offline;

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
