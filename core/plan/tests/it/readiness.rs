use pkg_document::{Sources, yaml};
use pkg_plan::Readiness;
use serde_json::{Value, json};

use crate::{install, object};

/// The object is in its second generation.
fn judge(api_version: &str, kind: &str, spec: Value, status: Value) -> &'static str {
    let mut live = object(api_version, kind, "it");
    let plan = install(std::slice::from_ref(&live));
    (live["metadata"]["generation"], live["spec"], live["status"]) = (json!(2), spec, status);
    match plan.steps[0].readiness(&live.into()) {
        Readiness::Ready => "ready",
        Readiness::Settled(_) => "settled",
        Readiness::Waiting(_) => "waiting",
        Readiness::Silent => "silent",
        Readiness::Failed(_) => "failed",
    }
}

fn read(text: &str) -> Value {
    yaml::parse_one(&Sources::new().add("cases", text)).unwrap().to_serde().unwrap()
}

fn holds(condition: &str) -> Value {
    json!({"conditions": [{"type": condition, "status": "True"}]})
}

#[test]
fn a_rollout_is_done_only_when_the_new_pods_are_all_there_is() {
    let deployment = |observed: u8, total: u8, updated: u8, available: u8| {
        let status = json!({"observedGeneration": observed, "replicas": total, "updatedReplicas": updated, "availableReplicas": available});
        judge("apps/v1", "Deployment", json!({"replicas": 2}), status)
    };
    assert_eq!(deployment(2, 2, 2, 2), "ready");
    for state in [deployment(1, 2, 2, 2), deployment(2, 3, 2, 2), deployment(2, 2, 1, 2), deployment(2, 2, 2, 1)] {
        assert_eq!(state, "waiting");
    }
}

#[test]
fn one_old_pod_is_singular() {
    let said = |total: u8| {
        let mut live = object("apps/v1", "Deployment", "it");
        let plan = install(std::slice::from_ref(&live));
        live["status"] =
            json!({"observedGeneration": 1, "replicas": total, "updatedReplicas": 1, "availableReplicas": 1});
        plan.steps[0].readiness(&live.into()).describe().to_owned()
    };
    assert_eq!([said(2), said(3)], ["1 old Pod is still to be replaced", "2 old Pods are still to be replaced"]);
}

#[test]
fn a_workload_that_is_held_back_is_not_waited_for() {
    let half = json!({"observedGeneration": 2, "replicas": 2, "readyReplicas": 2, "availableReplicas": 2, "updatedReplicas": 1});
    let set = |strategy: Value| {
        judge("apps/v1", "StatefulSet", json!({"replicas": 2, "updateStrategy": strategy}), half.clone())
    };
    assert_eq!(
        [set(json!({})), set(json!({"rollingUpdate": {"partition": 1}})), set(json!({"type": "OnDelete"}))],
        ["waiting", "ready", "settled"]
    );
    assert_eq!(judge("apps/v1", "Deployment", json!({"paused": true}), half), "settled");
    assert_eq!(judge("batch/v1", "Job", json!({"suspend": true}), json!({})), "settled");
}

#[test]
fn pods_that_update_on_delete_need_not_be_ready() {
    let spec = json!({"updateStrategy": {"type": "OnDelete"}});
    let status = json!({"observedGeneration": 2, "updatedReplicas": 1, "desiredNumberScheduled": 1, "updatedNumberScheduled": 1});
    for kind in ["StatefulSet", "DaemonSet"] {
        assert_eq!(judge("apps/v1", kind, spec.clone(), status.clone()), "settled");
    }
}

#[test]
fn custom_resources_are_judged_as_their_cases_say() {
    for case in read(include_str!("readiness.yaml")).as_array().unwrap() {
        let (kind, group) = case["kind"].as_str().unwrap_or("Gear.example.com").split_once('.').unwrap();
        let mut status = case.get("status").cloned().unwrap_or(json!({}));
        if let Some(conditions) = case["conditions"].as_object() {
            status["conditions"] = conditions.iter().map(|(name, it)| json!({"type": name, "status": it})).collect();
        }
        assert_eq!(judge(&format!("{group}/v1"), kind, case["spec"].clone(), status), case["is"], "{case}");
    }
}

#[test]
fn every_rule_of_the_table_compiles_and_is_not_a_failure_without_a_status() {
    for rule in read(include_str!("../../src/ready/operators.yaml")).as_array().unwrap() {
        for name in rule["kinds"].as_array().unwrap() {
            let name = name.as_str().unwrap().replace('*', "Any");
            let (kind, group) = name.split_once('.').unwrap();
            assert_ne!(judge(&format!("{group}/v1"), kind, json!({}), json!({})), "failed", "{name}");
        }
    }
}

#[test]
fn other_built_in_kinds() {
    for (api_version, kind, spec, status, expected) in [
        ("batch/v1", "Job", json!({}), json!({"active": 1}), "waiting"),
        ("batch/v1", "Job", json!({}), holds("Complete"), "ready"),
        ("batch/v1", "Job", json!({}), holds("Failed"), "failed"),
        ("v1", "Pod", json!({}), json!({"phase": "Failed"}), "failed"),
        ("v1", "Service", json!({"type": "LoadBalancer"}), json!({}), "waiting"),
        ("v1", "Service", json!({}), json!({}), "ready"),
        ("v1", "PersistentVolumeClaim", json!({}), json!({"phase": "Pending"}), "waiting"),
        ("apps/v1", "DaemonSet", json!({}), json!({"desiredNumberScheduled": 0}), "waiting"),
        ("apiregistration.k8s.io/v1", "APIService", json!({}), json!({}), "waiting"),
    ] {
        assert_eq!(judge(api_version, kind, spec, status.clone()), expected, "{kind} {status}");
    }
}

#[test]
fn a_custom_resource_goes_by_conditions_of_its_present_generation() {
    let stale = json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]});
    let statuses = [holds("Ready"), stale, holds("Reconciling"), holds("Stalled"), json!({}), json!({"phase": "Fine"})];
    assert_eq!(
        statuses.map(|status| judge("example.com/v1", "Gear", json!({}), status)),
        ["ready", "waiting", "waiting", "failed", "silent", "ready"]
    );
}

#[test]
fn a_rule_that_could_run_for_long_is_not_evaluated() {
    let judge = |items: usize| {
        let mut live = object("v1", "ConfigMap", "it");
        let rule = "self.items.all(a, self.items.all(b, self.items.all(c, a + b + c == 0)))";
        live["metadata"]["annotations"] = json!({"pkg/ready-when": rule});
        let plan = install(std::slice::from_ref(&live));
        live["items"] = json!(vec![0; items]);
        plan.steps[0].readiness(&live.into())
    };
    assert_eq!(judge(5), Readiness::Ready);
    assert!(judge(5000).describe().contains("the limit of 1000000 steps"));
}
