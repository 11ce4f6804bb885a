//! What a platform or an operator fills in is no drift, and an upgrade keeps it.

use pkg_registry_tests::Fault;
use serde_json::{Value, json};

use super::{Front, configure, desk};
use crate::desk::{Desk, config_map, deployment};

fn object(api_version: &str, kind: &str, name: &str, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"], fields["metadata"]["name"]) = (api_version.into(), kind.into(), name.into());
    fields
}

/// Installs an object, has `manager` set the field at `pointer`, and upgrades to a version with one more label.
#[track_caller]
fn assert_kept(desk: &Desk, mut object: Value, manager: &str, pointer: &str, value: Value) {
    let name = format!("{}/{}", object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap());
    desk.package("app", "1.0.0", &[&object]);
    desk.run("pkg install ./app");
    fill(desk, &name, manager, pointer, &value);
    for version in ["2", "3"] {
        desk.run("pkg diff app ./app --detailed-exitcode");
        object["metadata"]["labels"]["version"] = version.into();
        desk.package("app", "1.0.0", &[&object]);
        desk.run("pkg upgrade app ./app");
        assert_eq!(desk.run(&format!("kubectl get {name} -o json")).json().pointer(pointer), Some(&value), "{name}");
    }
    desk.run("pkg uninstall app");
}

fn fill(desk: &Desk, name: &str, manager: &str, pointer: &str, value: &Value) {
    let patch = json!([{"op": "add", "path": pointer, "value": value}]);
    desk.run(&format!("kubectl patch {name} --field-manager {manager} --type json -p '{patch}'"));
}

#[test]
fn placeholders_keep_what_was_filled_in() {
    let desk = Desk::new();
    let tls = json!({"type": "kubernetes.io/tls", "stringData": {"tls.crt": "", "tls.key": ""}});
    for manager in ["reflector", "kubectl-patch"] {
        assert_kept(&desk, object("v1", "Secret", "tls", tls.clone()), manager, "/data/tls.crt", json!("YQ=="));
    }
    let marked = json!({
        "metadata": {"annotations": {"secretgen.carvel.dev/image-pull-secret": ""}},
        "type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": r#"{"auths": {}}"#},
    });
    assert_kept(
        &desk,
        object("v1", "Secret", "pull", marked),
        "secretgen",
        "/data/.dockerconfigjson",
        json!("eyJhIjoxfQ=="),
    );
    assert_kept(&desk, config_map("empty", json!({"ca": ""})), "injector", "/data/ca", json!("filled"));
    for (section, mark, key) in [
        ("annotations", "service.beta.openshift.io/inject-cabundle", "service-ca.crt"),
        ("labels", "config.openshift.io/inject-trusted-cabundle", "ca-bundle.crt"),
    ] {
        let fields = json!({"metadata": {section: {mark: "true"}}, "data": {key: "to come"}});
        assert_kept(
            &desk,
            object("v1", "ConfigMap", "ca", fields),
            "operator",
            &format!("/data/{key}"),
            json!("filled"),
        );
    }
}

#[test]
fn a_bound_claim_keeps_its_volume() {
    let desk = Desk::new();
    let spec =
        json!({"volumeName": "", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let mut claim = object("v1", "PersistentVolumeClaim", "data", json!({"spec": spec}));
    desk.package("app", "1.0.0", &[&claim]);
    desk.run("pkg install ./app");
    let volume = || desk.get("v1", "persistentvolumeclaims/data")["spec"]["volumeName"].as_str().map(str::to_owned);
    let bound = pkg_registry_tests::eventually("the claim to be bound", volume);
    claim["metadata"]["labels"] = json!({"version": "2"});
    desk.package("app", "1.0.0", &[&claim]);
    desk.run("pkg upgrade app ./app");
    assert_eq!(volume(), Some(bound));
}

#[test]
fn a_webhook_keeps_what_clouds_and_its_operator_add() {
    let desk = Desk::new();
    let name = desk.namespace().name();
    let own = json!({"key": "team", "operator": "In", "values": [name]});
    let webhook = |selector: Value| {
        let hook = json!({
            "name": "check.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Ignore",
            "clientConfig": {"url": "https://127.0.0.1:1", "caBundle": "Cg=="}, "namespaceSelector": selector,
        });
        object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name, json!({"webhooks": [hook]}))
    };
    let aks = json!({"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]});
    let gke =
        json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system", "gke-gmp-system"]});
    let knative = json!({"key": "webhooks.knative.dev/exclude", "operator": "DoesNotExist"});
    let (list, listed) =
        ("/webhooks/0/namespaceSelector/matchExpressions", webhook(json!({"matchExpressions": [own]})));
    assert_kept(&desk, listed.clone(), "platform", list, json!([knative, own, gke, aks]));
    assert_kept(&desk, webhook(json!({"matchLabels": {"team": name}})), "admissionsenforcer", list, json!([aks]));
    assert_kept(&desk, listed.clone(), "pilot-discovery", "/webhooks/0/failurePolicy", json!("Fail"));
    assert_kept(&desk, listed.clone(), "cainjector", "/webhooks/0/clientConfig/caBundle", json!("YQ=="));

    desk.package("app", "1.0.0", &[&listed]);
    desk.run("pkg install ./app");
    let stray = json!([own, {"key": "other", "operator": "Exists"}]);
    fill(&desk, &format!("validatingwebhookconfiguration/{name}"), "script", list, &stray);
    desk.exits(2, "pkg diff app ./app --detailed-exitcode");
    desk.run("pkg uninstall app");
}

#[test]
fn a_packages_own_new_authority_replaces_the_injected_one() {
    let desk = Desk::new();
    let name = format!("validatingwebhookconfiguration/{}", desk.namespace().name());
    let release = |authority: &str| {
        let hook = json!({
            "name": "check.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "clientConfig": {"url": "https://127.0.0.1:1", "caBundle": authority},
        });
        let (api, fields) = ("admissionregistration.k8s.io/v1", json!({"webhooks": [hook]}));
        desk.package(
            "app",
            "1.0.0",
            &[&object(api, "ValidatingWebhookConfiguration", desk.namespace().name(), fields)],
        );
        desk.run("pkg upgrade --install app ./app");
        desk.run(&format!("kubectl get {name} -o json")).json()["webhooks"][0]["clientConfig"]["caBundle"].clone()
    };
    release("");
    fill(&desk, &name, "cainjector", "/webhooks/0/clientConfig/caBundle", &json!("YQ=="));
    assert_eq!([release(""), release("Yg=="), release("Yg==")], ["YQ==", "Yg==", "Yg=="]);
    desk.run("pkg uninstall app");
}

fn trigger(container: &str) -> Value {
    let field = format!("spec.template.spec.containers[{container}].image");
    let triggers = json!([{"from": {"kind": "ImageStreamTag", "name": "app:latest"}, "fieldPath": field}]);
    json!({"image.openshift.io/triggers": triggers.to_string()})
}

#[test]
fn a_trigger_keeps_only_its_own_container_and_only_until_the_package_changes_it() {
    let desk = Desk::new();
    let release = |app: &str, side: &str| {
        let mut web = deployment("web", app);
        web["metadata"]["annotations"] = trigger(r#"?(@.name=="app")"#);
        web["spec"]["template"]["spec"]["containers"] =
            json!([{"name": "app", "image": app}, {"name": "side", "image": side}]);
        desk.package("app", "1.0.0", &[&web]);
        desk.run("pkg upgrade --install app ./app");
        let live = desk.run("kubectl get deployment/web -o json").json();
        [0, 1].map(|index| live["spec"]["template"]["spec"]["containers"][index]["image"].clone())
    };
    let patch = |index: usize, image: &str| {
        let pointer = format!("/spec/template/spec/containers/{index}/image");
        fill(&desk, "deployment/web", "some-controller", &pointer, &json!(image));
    };
    release("app:1", "side:1");
    patch(0, "app:7");
    for side in ["side:1", "side:2"] {
        patch(1, "side:9");
        assert_eq!(release("app:1", side), ["app:7", side]);
    }
    assert_eq!(release("app:2", "side:2"), ["app:2", "side:2"]);
}

#[test]
fn a_trigger_keeps_its_image_and_a_rollout_its_selector() {
    let desk = Desk::new();
    let mut web = deployment("web", "web:latest");
    web["metadata"]["annotations"] = trigger("0");
    assert_kept(&desk, web, "openshift-controller-manager", "/spec/template/spec/containers/0/image", json!("web:7"));
    let service =
        object("v1", "Service", "web", json!({"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}}));
    assert_kept(&desk, service, "rollouts-controller", "/spec/selector/rollouts-pod-template-hash", json!("abc"));
}

#[test]
fn a_service_account_keeps_the_platforms_secrets_while_its_own_change() {
    let desk = Desk::new();
    let release = |own: &[&str]| {
        let own: Value = own.iter().map(|name| json!({"name": name})).collect();
        let fields = if own == json!([]) { json!({}) } else { json!({"imagePullSecrets": own, "secrets": own}) };
        desk.package("app", "1.0.0", &[&object("v1", "ServiceAccount", "web", fields)]);
        desk.run("pkg upgrade --install app ./app");
    };
    let added = json!({"name": "web-dockercfg-x7k2p"});
    release(&["mine"]);
    for list in ["/imagePullSecrets/-", "/secrets/-"] {
        fill(&desk, "serviceaccount/web", "openshift-controller-manager", list, &added);
    }
    desk.run("pkg diff app ./app --detailed-exitcode");
    release(&["renamed"]);
    assert_eq!(desk.get("v1", "serviceaccounts/web")["imagePullSecrets"], json!([{"name": "renamed"}, added]));

    // What a person adds is drift.
    fill(&desk, "serviceaccount/web", "kubectl-edit", "/imagePullSecrets/-", &json!({"name": "stray"}));
    desk.exits(2, "pkg diff app ./app --detailed-exitcode");
    release(&[]);
    let account = desk.get("v1", "serviceaccounts/web");
    assert_eq!([&account["imagePullSecrets"], &account["secrets"]], [&json!([added]); 2]);
}

#[test]
fn an_aggregated_role_keeps_the_rules_that_were_gathered() {
    let desk = Desk::new();
    let (name, api) = (desk.namespace().name(), "rbac.authorization.k8s.io/v1");
    let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]);
    let part = json!({"metadata": {"labels": {"part-of": name}}, "rules": rules});
    let whole = json!({"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"part-of": name}}]}, "rules": []});
    let roles = [object(api, "ClusterRole", &format!("{name}-part"), part), object(api, "ClusterRole", name, whole)];
    desk.package("app", "1.0.0", &[&roles[0], &roles[1]]);
    desk.run("pkg install ./app");
    let gathered = || desk.api().get(&format!("/apis/{api}/clusterroles/{name}")).filter(|role| role["rules"] == rules);
    pkg_registry_tests::eventually("the rules to be gathered", gathered);
    desk.run("pkg diff app ./app --detailed-exitcode");
    desk.run("pkg uninstall app");
}

#[test]
fn a_value_that_the_package_sets_is_still_put_back() {
    let desk = Desk::new();
    desk.package("app", "1.0.0", &[&config_map("settings", json!({"level": "info", "extra": ""}))]);
    desk.run("pkg install ./app");
    fill(&desk, "configmap/settings", "some-controller", "/data/level", &json!("debug"));
    fill(&desk, "configmap/settings", "kubectl-edit", "/data/extra", &json!("typed"));
    desk.run("pkg upgrade app ./app");
    assert_eq!(desk.get("v1", "configmaps/settings")["data"], json!({"level": "info", "extra": ""}));
}

#[test]
fn a_chart_sees_the_clusters_whole_version() {
    const VERSION: &str = "v1.33.4-gke.1245000";
    let desk = desk();
    let front = Front::deciding(&desk, |seen| match seen.path.as_str() {
        "/version" => Fault::Answer(200, Vec::new(), json!({"gitVersion": VERSION}).to_string().into()),
        _ => Fault::Pass,
    });
    configure(&desk, json!({"server": front.url()}), json!({}));
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\nkubeVersion: '>=1.30.0-0'");
    let data =
        json!({"a": "{{ .Capabilities.KubeVersion.GitVersion }}", "b": "{{ .Capabilities.KubeVersion.Version }}"});
    desk.write("app/templates/map.yaml", config_map("{{ .Release.Name }}", data));
    for helm in [3, 4] {
        desk.run(&format!("pkg install helm-{helm} ./app --helm-version {helm}"));
        assert_eq!(desk.get("v1", &format!("configmaps/helm-{helm}"))["data"], json!({"a": VERSION, "b": VERSION}));
    }
}
