//! Built-in kinds.

use pkg_lint::Version;

use crate::{assert_clean, assert_one, deployment, findings, findings_in, object};

#[test]
fn a_mistake_in_a_container_is_found_at_its_line() {
    let cases: [(&str, &[&str]); 8] = [
        ("imagePullPolcy: Always", &["unknown-field error", "did you mean `imagePullPolicy`"]),
        ("env: [{name: PORT, value: 80}]", &["wrong-type error", "env[0].value` must be a string", "quote"]),
        ("ports: [{containerPort: '80'}]", &["wrong-type", "an integer"]),
        ("ports: [{containerPort: 4294967296}]", &["invalid-value", "32 bits"]),
        ("ports: [{name: http}]", &["missing-field", "`containerPort`"]),
        ("args: {a: b}", &["wrong-type", "a list"]),
        ("resources: {limits: {memory: 1GB}}", &["invalid-value", "quantity"]),
        ("livenessProbe: {periodSeconds: 3}", &["missing-field", "`exec` or `httpGet`"]),
    ];
    for (line, words) in cases {
        assert_one(&findings(&deployment(line, "")), &[words, &["all.yaml:12"]].concat());
    }
}

#[test]
fn what_the_server_takes_is_no_mistake() {
    for line in [
        "env: null",
        "resources: {limits: {cpu: 0.5, memory: 1e9}, requests: {cpu: '.1', memory: 1Gi}}",
        "ports: [{containerPort: 80.0}]",
        "livenessProbe: {httpGet: {port: http, httpHeaders: [{name: Cookie}]}}",
    ] {
        assert_clean(&deployment(line, ""));
    }
    assert_clean(&object("rbac.authorization.k8s.io/v1", "RoleBinding", "roleRef: {kind: Role, name: it}"));
    assert_clean(&object("v1", "Service", "spec: {clusterIP: None}\nstatus: {conditions: [{}]}"));
}

#[test]
fn some_fields_are_needed_only_beside_others() {
    assert_one(&findings(&object("v1", "Service", "spec: {}")), &["needs `ports`"]);
    let service = object("v1", "Service", "spec: {ports: [{port: 1, name: a}, {port: 2}]}");
    assert_one(&findings(&service), &["`spec.ports[1]` needs `name`"]);
    let job = object("batch/v1", "Job", "spec: {template: {spec: {containers: [{name: a, image: a}]}}}");
    assert_one(&findings(&job), &["`spec.template.spec` needs `restartPolicy`"]);
}

#[test]
fn apis_and_fields_depend_on_the_version() {
    let budget = object("policy/v1beta1", "PodDisruptionBudget", "");
    assert_eq!(findings_in("v1.24.3-gke.1", &budget), [""; 0]);
    assert_one(&findings_in("1.25", &budget), &["unknown-api error", "use `policy/v1`", "all.yaml:2"]);
    assert_one(&findings(&object("extensions/v1beta1", "Deployment", "")), &["use `apps/v1`"]);
    assert_one(&findings(&object("apps/v1", "Deploymnet", "")), &["did you mean `Deployment`"]);

    let serves = |version, api: &str| Version::parse(version).unwrap().api_versions().contains(&api.to_owned());
    assert!(serves("1.24", "policy/v1beta1") && !serves("1.25", "policy/v1beta1") && serves("1.25", "batch/v1/Job"));

    let gated = deployment("", "schedulingGates: [{name: wait}]");
    assert_clean(&gated);
    assert_one(&findings_in("1.25", &gated), &["unknown-field error", "newer than 1.25"]);
    assert_one(&findings_in("1.99", &deployment("", "future: true")), &["unknown-field warning"]);
}

#[test]
fn a_version_without_schemas_is_named() {
    assert!(Version::newest().caveat().is_none());
    assert!(Version::parse("1.99").unwrap().caveat().is_some());
    assert!(["1.9", "2.0", "latest", ""].iter().all(|text| Version::parse(text).is_err()));
}

#[test]
fn a_secret_is_never_quoted() {
    let found = findings(&object("v1", "Secret", "data: {a: hunter2!, b: 8675309}\nstringdata: {c: hunter2}"));
    assert_eq!(found.len(), 3, "{found:#?}");
    assert!(!found.concat().contains("hunter2") && !found.concat().contains("8675309"), "{found:#?}");

    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: hunter2}}";
    let other = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, dta: {}}";
    let found = findings(&format!("{{kind: List, items: [{secret}, {other}]}}"));
    assert_one(&found, &["`dta`"]);
    assert!(!found[0].contains("hunter2"), "{found:#?}");
}
