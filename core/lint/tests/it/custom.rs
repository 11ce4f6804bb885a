//! Custom objects.

use crate::{assert_clean, assert_one, findings, object};

/// A CRD whose `spec` has this schema, and one object.
fn with(schema: &str, spec: &str) -> String {
    let root = format!("{{type: object, properties: {{spec: {schema}}}}}");
    let versions = format!("[{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {root}}}}}]");
    let names = "names: {kind: Queue, plural: queues}";
    let crd = format!("spec: {{group: example.com, scope: Namespaced, {names}, versions: {versions}}}");
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &crd)
        + &object("example.com/v1", "Queue", &format!("spec: {spec}"))
}

fn ruled(rule: &str, spec: &str) -> String {
    let fields =
        "min: {type: integer, default: 1}, max-size: {type: integer}, hosts: {type: array, items: {type: string}}";
    with(&format!("{{type: object, properties: {{{fields}}}, x-kubernetes-validations: [{{rule: \"{rule}\"}}]}}"), spec)
}

#[test]
fn each_keyword_takes_one_value_and_refuses_another() {
    let sized = "{type: object, required: [size], properties: {size: {type: integer}}}";
    let either = "{type: object, properties: {a: {type: string}, b: {type: string}}, \
        oneOf: [{required: [a]}, {required: [b]}]}";
    let cases = [
        (sized, "{size: 1}", "{size: 1, sise: 2}", "no field `sise`"),
        (sized, "{size: 1}", "{size: null}", "needs `size`"),
        (sized, "{size: 1}", "{size: big}", "an integer"),
        ("{type: string, enum: [a, b]}", "a", "c", "one of \"a\", \"b\""),
        ("{type: string, pattern: '^a+$'}", "aa", "ab", "pattern"),
        ("{type: string, maxLength: 2}", "éé", "abc", "the most is 2"),
        ("{type: number, minimum: 1, exclusiveMinimum: true}", "1.5", "1", "more than 1"),
        ("{x-kubernetes-int-or-string: true}", "5%", "true", "an integer or a string"),
        ("{type: array, items: {type: string}, x-kubernetes-list-type: set}", "[a, b]", "[a, a]", "twice"),
        ("{type: object, additionalProperties: {type: string}}", "{a: b}", "{a: 1}", "a string"),
        ("{type: object, x-kubernetes-preserve-unknown-fields: true}", "{a: {b: 1}}", "[]", "a map"),
        (either, "{a: x}", "{a: x, b: x}", "oneOf"),
    ];
    for (schema, good, bad, words) in cases {
        assert_clean(&with(schema, good));
        assert_one(&findings(&with(schema, bad)), &["error", words, "all.yaml:10"]);
    }
}

#[test]
fn a_default_stands_in_for_a_required_field() {
    assert_clean(&with("{type: object, required: [size], properties: {size: {type: integer, default: 1}}}", "{}"));
}

#[test]
fn rules_see_defaults_escaped_names_and_string_functions() {
    let cases = [
        ("self.min <= self.max__dash__size", "{max-size: 1}", "{max-size: 0}"),
        ("self.hosts.all(host, host.lowerAscii() == host && !isIP(host))", "{hosts: [a]}", "{hosts: [127.0.0.1]}"),
        ("self.hosts.size() > 0", "{hosts: [a]}", "{}"),
    ];
    for (rule, good, bad) in cases {
        assert_clean(&ruled(rule, good));
        assert_one(&findings(&ruled(rule, bad)), &["cel error", rule]);
    }
    assert_clean(&ruled("self.min > oldSelf.min", "{}"));
}

#[test]
fn a_rule_that_cannot_be_evaluated_is_named() {
    assert_one(&findings(&ruled("isURL(self.hosts[0])", "{hosts: [a]}")), &["unchecked warning", "have `isURL`"]);
    let nested = format!("{}true{}", "self.hosts.all(host, ".repeat(6), ")".repeat(6));
    let hosts = format!("{{hosts: [{}]}}", "a, ".repeat(100));
    assert_one(&findings(&ruled(&nested, &hosts)), &["unchecked warning", "steps"]);
}

#[test]
fn a_kind_or_version_without_a_definition_is_named() {
    assert_one(&findings(&object("example.com/v1", "Queue", "").repeat(2)), &["no-schema warning", "--crds"]);
    let other = with("{type: string}", "a").replace("example.com/v1", "example.com/v2");
    assert_one(&findings(&other), &["unknown-api error", "it serves: v1"]);
}
