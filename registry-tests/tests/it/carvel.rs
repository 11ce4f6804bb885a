//! Carvel's bundles, repositories and requests, from a real registry into a real cluster.

use pkg_bundle::pack;
use pkg_document::FileSet;
use pkg_registry_tests::Sandbox;
use serde_json::{Value, json};

use crate::desk::Desk;

const SCHEMA: &str = "#@data/values-schema\n---\nlevel: info\n";
const SETTINGS: &str = "#@ load(\"@ytt:data\", \"data\")\n---\napiVersion: v1\nkind: ConfigMap\n\
    metadata: {name: settings}\ndata:\n  level: #@ data.values.level\n  image: app:1\n";
const OVERLAY: &str = "#@ load(\"@ytt:overlay\", \"overlay\")\n#@overlay/match by=overlay.subset({\"kind\": \"ConfigMap\"})\n\
    ---\ndata:\n  #@overlay/match missing_ok=True\n  token: overlay-hunter2\n";
const PATCH: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {more: here}}";

fn place(desk: &Desk, name: &str) -> String {
    format!("{}/{}/{name}", Sandbox::shared().registry(), desk.namespace().name())
}

/// Pushes files as imgpkg does, with a lock that pins `app:1` to `image`. Returns the digest.
fn push(desk: &Desk, reference: &str, image: &str, contents: &[(&str, &str)]) -> String {
    let images = json!([{"image": image, "annotations": {"kbld.carvel.dev/id": "app:1"}}]);
    let lock = json!({"apiVersion": "imgpkg.carvel.dev/v1alpha1", "kind": "ImagesLock", "images": images});
    let mut files = FileSet::new("");
    files.insert(".imgpkg/images.yml", lock.to_string().into_bytes());
    contents.iter().for_each(|(path, text)| files.insert(*path, text.as_bytes()));
    std::fs::write(desk.path("layer"), pack(&files).unwrap()).unwrap();
    desk.write("config.json", json!({"config": {"Labels": {"dev.carvel.imgpkg.bundle": "true"}}}));
    desk.run(&format!(
        "oras push --plain-http {reference} --config config.json:application/vnd.docker.container.image.v1+json \
        layer:application/vnd.docker.image.rootfs.diff.tar.gzip"
    ));
    desk.run(&format!("oras resolve --plain-http {reference}")).stdout.trim().to_owned()
}

fn elsewhere() -> String {
    format!("example.com/app@sha256:{}", "a".repeat(64))
}

/// Pushes a bundle, and returns its Package.
fn publish(desk: &Desk, version: &str) -> Value {
    let bundle = format!("{}:{version}", place(desk, "app"));
    push(desk, &bundle, &elsewhere(), &[("config/schema.yaml", SCHEMA), ("config/settings.yaml", SETTINGS)]);
    let template = json!([{"ytt": {"paths": ["config/"]}}, {"kbld": {"paths": ["-", ".imgpkg/images.yml"]}}]);
    let app = json!({"fetch": [{"imgpkgBundle": {"image": bundle}}], "template": template, "deploy": [{"kapp": {}}]});
    json!({
        "apiVersion": "data.packaging.carvel.dev/v1alpha1",
        "kind": "Package",
        "metadata": {"name": format!("app.example.com.{version}")},
        "spec": {"refName": "app.example.com", "version": version, "template": {"spec": app}},
    })
}

fn install(constraints: &str) -> Value {
    let wanted = json!({"refName": "app.example.com", "versionSelection": {"constraints": constraints}});
    json!({
        "apiVersion": "packaging.carvel.dev/v1alpha1",
        "kind": "PackageInstall",
        "metadata": {"name": "app"},
        "spec": {"packageRef": wanted},
    })
}

fn stream(documents: &[&Value]) -> String {
    documents.iter().map(|document| format!("---\n{document}\n")).collect()
}

fn settings(desk: &Desk) -> Value {
    desk.get("v1", "configmaps/settings")["data"].clone()
}

#[test]
fn a_package_install_with_an_overlay_secret_installs_from_a_bundle_in_a_registry() {
    let desk = Desk::new();
    let hidden = ["hunter2", "not attached"];
    desk.write("extra.yaml", OVERLAY);
    desk.run("kubectl create secret generic log-overlay --from-file extra.yaml");
    let data = json!({"values.yaml": "level: values-hunter2"});
    let values = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "app-values"}, "stringData": data});
    let mut request = install(">=1.0.0 <2.0.0");
    request["metadata"]["annotations"] =
        json!({"ext.packaging.carvel.dev/ytt-paths-from-secret-name.0": "log-overlay"});
    request["spec"]["values"] = json!([{"secretRef": {"name": "app-values"}}]);
    request["spec"]["serviceAccountName"] = json!("installer");
    desk.write("request.yaml", stream(&[&publish(&desk, "1.2.0"), &values, &request]));

    desk.run("pkg apply -f request.yaml").has(&["serviceAccountName"]).lacks(&hidden);
    let installed = json!({"level": "values-hunter2", "image": elsewhere(), "token": "overlay-hunter2"});
    assert_eq!(settings(&desk), installed);
    desk.run("pkg diff app --detailed-exitcode").lacks(&hidden);
    desk.run("pkg explain app ConfigMap/settings").has(&["settings.yaml"]).lacks(&hidden);
    desk.run("pkg explain app ConfigMap/settings data.level").lacks(&hidden);
    let status = desk.run("pkg status app -o json").lacks(&hidden).json();
    assert_eq!(
        (&status["overlays"][0]["name"], &status["overlays"][0]["source"]),
        (&json!("log-overlay"), &json!("secret"))
    );
    assert_eq!(status["overlays"][0]["changes"][0]["paths"], json!(["data.token"]));

    desk.write("patch.yaml", PATCH);
    desk.write("values.yaml", "level: debug");
    desk.exits(2, "pkg diff app -f values.yaml --detach log-overlay --detailed-exitcode").lacks(&["hunter2"]);
    desk.run("pkg upgrade app -f values.yaml --overlay patch.yaml").lacks(&hidden);
    let upgraded = json!({"level": "debug", "image": elsewhere(), "token": "overlay-hunter2", "more": "here"});
    assert_eq!(settings(&desk), upgraded);

    let printed = desk.run("pkg get request app").has(&["app-values"]).lacks(&hidden).stdout.clone();
    desk.run("pkg rollback app");
    assert_eq!(settings(&desk), installed);
    desk.write("again.yaml", format!("{printed}{}", stream(&[&values])));
    desk.run("pkg apply -f again.yaml");
    assert_eq!(settings(&desk), upgraded);
}

#[test]
fn packages_resolve_in_an_added_repository_which_a_release_then_does_without() {
    let desk = Desk::new();
    let packages = stream(&[&publish(&desk, "1.0.0"), &publish(&desk, "1.1.0"), &publish(&desk, "1.2.0-rc.1")]);
    let repository = format!("{}:stable", place(&desk, "repository"));
    push(&desk, &repository, &elsewhere(), &[("packages/app.example.com/all.yml", &packages)]);
    desk.run(&format!("pkg repo add platform {repository}")).has(&["carvel"]);
    desk.run("pkg search app").has(&["platform/app.example.com", "1.1.0"]);
    assert_eq!(desk.run("pkg versions platform/app.example.com").stdout, "1.2.0-rc.1\n1.1.0\n1.0.0\n");
    desk.run("pkg render platform/app.example.com@1.0 --set level=warn").has(&["warn", &elsewhere()]);
    desk.run("pkg show values platform/app.example.com").has(&["level"]);

    let version = || desk.run("pkg status app -o json").json()["package"]["version"].clone();
    let mut request = install("1.x");
    desk.write("request.yaml", &request);
    desk.run("pkg apply -f request.yaml");
    assert_eq!(version(), "1.1.0");
    request["spec"]["packageRef"]["versionSelection"]["prereleases"] = json!({});
    desk.write("request.yaml", &request);
    desk.run("pkg apply -f request.yaml");
    assert_eq!(version(), "1.2.0-rc.1");
    desk.write("request.yaml", install("1.0.0"));
    desk.fails("pkg apply -f request.yaml").has(&["downgradable"]);

    desk.run("pkg repo remove platform");
    desk.run("pkg upgrade app@1.0.0");
    assert_eq!(version(), "1.0.0");
}

#[test]
fn images_that_were_copied_beside_a_bundle_are_taken_from_there() {
    let desk = Desk::new();
    let repository = place(&desk, "copied");
    let digest = push(&desk, &format!("{repository}:image"), &elsewhere(), &[]);
    let contents = [("config/schema.yaml", SCHEMA), ("config/settings.yaml", SETTINGS)];
    push(&desk, &format!("{repository}:1.0.0"), &format!("example.com/app@{digest}"), &contents);
    desk.run("pkg render copied@1").has(&[&format!("{repository}@{digest}")]).lacks(&["ImagesLock"]);
}

#[test]
fn an_app_pipes_a_chart_into_ytt_and_names_what_it_does_not_honour() {
    let desk = Desk::new();
    let chart = json!({
        "Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
        "values.yaml": "level: info\n",
        "templates/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  level: {{ .Values.level }}\n",
    });
    let fetch =
        json!([{"path": "chart", "inline": {"paths": chart}}, {"inline": {"paths": {"v.yaml": "level: warn"}}}]);
    let helm = json!({"helmTemplate": {"path": "chart", "valuesFrom": [{"path": "1/v.yaml"}]}});
    let spec = json!({"fetch": fetch, "template": [helm, {"ytt": {"inline": {"paths": {"o.yaml": OVERLAY}}}}]});
    let mut app =
        json!({"apiVersion": "kappctrl.k14s.io/v1alpha1", "kind": "App", "metadata": {"name": "app"}, "spec": spec});
    desk.write("app.yaml", &app);
    desk.run("pkg apply -f app.yaml");
    assert_eq!(settings(&desk), json!({"level": "warn", "token": "overlay-hunter2"}));

    for (step, words) in
        [(json!({"sops": {}}), "template[1].sops"), (json!({"ytt": {"path": ["x"]}}), "no field `path`")]
    {
        app["spec"]["template"][1] = step;
        desk.write("app.yaml", &app);
        desk.fails("pkg apply -f app.yaml").has(&["app.yaml:1", words]).lacks(&["hunter2"]);
    }
}
