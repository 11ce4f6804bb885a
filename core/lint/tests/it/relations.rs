//! Selectors, mounts and references.

use crate::{assert_clean, assert_one, deployment, findings, object};

#[test]
fn a_workload_must_select_its_own_pods() {
    let with = |selector: &str| deployment("", "").replace("matchLabels: {app: web}", selector);
    assert_clean(&with("matchExpressions: [{key: app, operator: In, values: [web]}]"));
    for selector in ["matchLabels: {app: other}", "matchExpressions: [{key: app, operator: DoesNotExist}]", ""] {
        assert_one(&findings(&with(selector)), &["selector error", "all.yaml:5"]);
    }
}

#[test]
fn a_service_that_selects_nothing_is_a_warning() {
    let with = |selector: &str| {
        deployment("", "") + &object("v1", "Service", &format!("spec: {{ports: [{{port: 80}}], selector: {selector}}}"))
    };
    assert_clean(&with("{app: web}"));
    assert_clean(&with("{}"));
    assert_one(&findings(&with("{app: web, tier: front}")), &["selector warning"]);
}

#[test]
fn a_mount_needs_a_volume_or_a_claim_template() {
    let mount = "volumeMounts: [{name: data, mountPath: /data}]";
    assert_clean(&deployment(mount, "volumes: [{name: data}]"));
    assert_one(&findings(&deployment(mount, "volumes: [{name: date}]")), &["mount error", "did you mean `date`"]);
    let claim = "{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    let set = deployment(mount, "").replace("Deployment", "StatefulSet");
    assert_clean(&format!("{set}  volumeClaimTemplates: [{claim}]"));
}

#[test]
fn an_absent_config_map_or_secret_is_a_warning() {
    let reader = deployment("envFrom: [{configMapRef: {name: it}}, {secretRef: {name: spare, optional: true}}]", "");
    assert_one(&findings(&reader), &["reference warning", "ConfigMap `it`"]);
    assert_clean(&format!("{reader}{}", object("v1", "ConfigMap", "")));
    let mounter = deployment("", "volumes: [{name: a, secret: {secretName: it}}]") + &object("v1", "ConfigMap", "");
    assert_one(&findings(&mounter), &["Secret `it`"]);
}

#[test]
fn a_job_may_make_the_secret_that_it_is_told_of() {
    let with = |name: &str| {
        let container = format!("{{name: a, image: 'a:1', args: [create, --secret-name={name}]}}");
        let pod = format!("{{serviceAccountName: maker, restartPolicy: Never, containers: [{container}]}}");
        deployment("", "volumes: [{name: a, secret: {secretName: web-tls}}]")
            + &object("batch/v1", "Job", &format!("spec: {{template: {{spec: {pod}}}}}"))
    };
    assert_clean(&with("web-tls"));
    assert_one(&findings(&with("web-tls-old")), &["Secret `web-tls`"]);
}
