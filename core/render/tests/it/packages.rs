//! Kinds of package, `package.yaml`, validation, and the packages that the project ships.

use std::path::Path;

use pkg_document::FileSet;
use pkg_render::{Inputs, Kind, Rendered, SettingKind};

use crate::{MANIFEST, POD, assert_says, attempt, failure, files, inputs, package, read, set};

fn shipped(name: &str) -> FileSet {
    FileSet::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../packages").join(name), |_, _| true).unwrap()
}

fn names(rendered: &Rendered) -> Vec<String> {
    rendered.resources("ops").unwrap().iter().map(|resource| resource.id().to_string()).collect()
}

#[test]
fn the_kind_follows_from_the_files() {
    for (path, text, kind) in [
        ("package.yaml", MANIFEST, Kind::Package),
        ("package.yaml", POD, Kind::Ytt),
        ("Chart.yaml", "", Kind::Helm),
        ("kustomization.yml", "", Kind::Kustomize),
        ("main.k", "", Kind::Kcl),
    ] {
        assert_eq!(Kind::of(&files("", &[(path, text)])), kind);
    }
}

#[test]
fn the_manifest_is_strict() {
    for (text, words) in [
        (format!("{MANIFEST}kubeVerison: '>=1'"), ["package.yaml:5", "did you mean `kubeVersion`"]),
        (format!("{MANIFEST}kubeVersion: '>=1.31'"), [">=1.31", "v1.30.2"]),
        (format!("{MANIFEST}sources: [../other]"), ["package.yaml:5", "inside the package"]),
        (format!("{MANIFEST}sources: [template]"), ["package.yaml:5", "did you mean `templates`"]),
        (format!("{MANIFEST}sources: ['oci://host/web@1']"), ["package.yaml:5", "pkg build"]),
        (format!("{MANIFEST}sources: [{{chart: web}}]"), ["package.yaml:5", "`repository`"]),
        (format!("{MANIFEST}sources: [{{chrat: web}}]"), ["package.yaml:5", "did you mean `chart`"]),
        (MANIFEST.replace("/v1", "/v2"), ["package.yaml:1", "newer"]),
        (MANIFEST.replace("1.0.0", "1.2"), ["package.yaml:4", "1.2.0"]),
    ] {
        assert_says(&failure(package(&[("package.yaml", text.as_str())]), &inputs()), &words);
    }
}

#[test]
fn an_unknown_profile_is_refused() {
    let inputs = Inputs { profile: Some("prud".into()), ..inputs() };
    assert_says(&failure(package(&[("profiles/prod/values.yaml", "")]), &inputs), &["`prud`", "`prod`"]);
}

#[test]
fn two_objects_cannot_share_an_identity() {
    let twin = POD.replace("name: web", "name: web, namespace: ops");
    let said = failure(package(&[("templates/twin.yaml", twin.as_str())]), &inputs());
    assert_says(&said, &["Pod/web", "pod.yaml:3", "twin.yaml:3"]);
}

#[test]
fn only_a_raw_render_may_hold_what_is_no_object() {
    let plain = || files("", &[("a.yaml", "a: 1")]);
    assert_eq!(attempt(plain(), &Inputs { raw: true, ..inputs() }).unwrap().0.documents, [read("a: 1")]);
    assert_says(&failure(plain(), &inputs()), &["a.yaml:1", "apiVersion"]);
}

#[test]
fn logging_replaces_its_pods_when_its_configuration_changes() {
    let checksum = |level: &str| {
        let inputs = Inputs { values: set(SettingKind::Auto, level), ..inputs() };
        let (rendered, warnings) = attempt(shipped("logging"), &inputs).unwrap();
        assert_eq!(warnings, "");
        let agent = rendered.documents.iter().find(|object| object["kind"].text() == "DaemonSet").unwrap();
        agent["spec"]["template"]["metadata"]["annotations"]["checksum/config"].clone()
    };
    assert_ne!(checksum("level=info"), checksum("level=debug"));
}

#[test]
fn webapp_needs_a_password_and_scales_in_production() {
    assert_says(&failure(shipped("webapp"), &inputs()), &["database.password"]);
    let values = set(SettingKind::Auto, "database.password=x,ingress.host=shop.example.com,env.MODE=fast");
    let (rendered, _) =
        attempt(shipped("webapp"), &Inputs { values, profile: Some("prod".into()), ..inputs() }).unwrap();
    let wanted = ["Secret/app-db", "StatefulSet/app-db", "Ingress/app", "HorizontalPodAutoscaler/app"];
    assert_says(&names(&rendered).join(" "), &wanted);
    let web = rendered.documents.iter().find(|object| object["kind"].text() == "Deployment").unwrap();
    assert!(web["spec"]["replicas"].is_null());
    assert_eq!(web["spec"]["template"]["spec"]["topologySpreadConstraints"].items().len(), 2);
}

#[test]
fn no_shipped_package_asks_openshift_for_a_user() {
    let users = |name: &str, api: &str| {
        let values = if name == "webapp" { set(SettingKind::Auto, "database.password=x") } else { Vec::new() };
        let mut inputs = Inputs { values, ..inputs() };
        inputs.target.api_versions.push(api.into());
        let text = pkg_document::yaml::emit_all(&attempt(shipped(name), &inputs).unwrap().0.documents);
        ["runAsUser:", "runAsGroup:", "fsGroup:"].map(|field| text.matches(field).count())
    };
    for name in ["logging", "pkg-controller", "webapp"] {
        assert_eq!(users(name, "security.openshift.io/v1"), [0; 3], "{name}");
    }
    // Elsewhere only the database does, whose image would start as root.
    assert_eq!(["logging", "pkg-controller", "webapp"].map(|name| users(name, "v1")), [[0; 3], [0; 3], [1; 3]]);
}
