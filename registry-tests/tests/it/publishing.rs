//! `build` and `push` publish no private key and no saved plan, unless the author lists the file.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::json;

use crate::desk::{Desk, config_map};

fn key() -> rcgen::KeyPair {
    rcgen::KeyPair::generate().unwrap()
}

fn package(desk: &Desk) {
    desk.package("app", "1.0.0", &[&config_map("settings", json!({"a": "1"}))]);
}

fn chart(desk: &Desk, name: &str, dependencies: &str) {
    let metadata = format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\ndependencies: [{dependencies}]");
    desk.write(&format!("{name}/Chart.yaml"), metadata);
    desk.write(&format!("{name}/templates/map.yaml"), config_map(name, json!({"a": "1"})));
}

#[test]
fn a_private_key_is_recognised_in_any_form() {
    let (pem, der) = (key().serialize_pem(), key().serialize_der());
    let indented = pem.replace('\n', "\n  ");
    let wrapped: Vec<u8> = BASE64.encode(&pem).as_bytes().chunks(76).collect::<Vec<_>>().join(&b'\n');
    let utf16 = [0xfeff].into_iter().chain(pem.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let forms: [(&str, Vec<u8>); 11] = [
        ("notes.txt", pem.clone().into()),
        ("windows.pem", format!("\u{feff}{}", pem.replace('\n', "\r\n")).into()),
        ("powershell.pem", utf16),
        ("cosign.txt", pem.replace("PRIVATE", "ENCRYPTED SIGSTORE PRIVATE").into()),
        ("inline.yaml", format!("key: |\n  {indented}").into()),
        ("account.json", json!({"private_key": pem}).to_string().into()),
        ("kubeconfig", format!("client-key-data: {}\nother: 1", BASE64.encode(&pem)).into()),
        ("wrapped", wrapped),
        ("binary", der),
        ("age.txt", format!("# created today\nAGE-SECRET-KEY-1{}", "Q".repeat(58)).into()),
        ("tls.key", "in a format of its own".into()),
    ];
    for (name, content) in forms {
        let desk = Desk::offline();
        package(&desk);
        fs::write(desk.path("app").join(name), content).unwrap();
        desk.fails("pkg build app").has(&[&format!("app/{name}"), "private key", &format!("`!{name}`")]);
        assert!(!desk.path("app-1.0.0.tgz").exists());
    }
}

#[test]
fn a_key_is_recognised_in_a_gzipped_file() {
    let desk = Desk::offline();
    package(&desk);
    desk.write("app/backup", key().serialize_pem());
    assert!(std::process::Command::new("gzip").arg(desk.path("app/backup")).status().unwrap().success());
    desk.fails("pkg build app").has(&["app/backup.gz", "private key"]);
}

#[test]
fn certificates_public_keys_and_examples_are_published() {
    let desk = Desk::offline();
    package(&desk);
    let certificate = rcgen::generate_simple_self_signed(["a".to_owned()]).unwrap().cert;
    desk.write("app/ca.crt", certificate.pem());
    fs::write(desk.path("app/ca.der"), certificate.der()).unwrap();
    desk.write("app/encoded.txt", BASE64.encode(certificate.pem()));
    desk.write("app/cosign.key", key().public_key_pem());
    desk.write("app/tls.key", "");
    desk.write("app/README.md", "Set:\n-----BEGIN RSA PRIVATE KEY-----\nMIIEow...\n-----END RSA PRIVATE KEY-----");
    desk.run("pkg build app");
}

#[test]
fn a_saved_plan_is_not_published_under_any_name() {
    let desk = Desk::new();
    package(&desk);
    desk.run("pkg install ./app");
    desk.run("pkg diff app ./app --save-plan app/reviewed");
    for command in ["pkg build app", "pkg push app"] {
        desk.fails(command).has(&["app/reviewed", "saved plan"]);
    }
    desk.write("app/.pkgignore", "reviewed");
    desk.run("pkg push app");
}

#[test]
fn only_a_line_that_names_the_key_publishes_it() {
    let desk = Desk::offline();
    package(&desk);
    desk.write("app/files/demo.pem", key().serialize_pem());
    for lines in ["!*", "!files/", "!files/**", "!other.pem"] {
        desk.write("app/.pkgignore", lines);
        desk.fails("pkg build app").has(&["demo.pem"]);
    }
    for lines in ["!demo.pem", "\u{feff}!/files/demo.pem\r\n!*\r", "!files/*.pem"] {
        desk.write("app/.pkgignore", lines);
        desk.run("pkg build app");
    }
    // The archive remembers the author's choice.
    desk.run("pkg push app-1.0.0.tgz");
    desk.run("pkg pull app -d pulled");
    assert!(desk.path("pulled/files/demo.pem").exists());
}

#[test]
fn a_chart_with_a_key_renders_and_installs_but_is_published_only_on_purpose() {
    let desk = Desk::new();
    chart(&desk, "db", "");
    desk.write("db/files/tls.key", key().serialize_pem());
    chart(&desk, "app", "{name: db, version: 1.x, repository: 'file://../db'}");
    desk.run("helm package db");
    for package in ["./db", "./db-1.0.0.tgz", "./app"] {
        desk.run(&format!("pkg render {package}"));
    }
    desk.run("pkg install ./app");
    for package in ["db", "db-1.0.0.tgz", "app"] {
        desk.fails(&format!("pkg push {package}")).has(&["files/tls.key"]);
    }
    desk.run("helm dependency update app");
    desk.fails("pkg push app").has(&["charts/db-1.0.0.tgz", "files/tls.key"]);
    fs::remove_dir_all(desk.path("app/charts")).unwrap();
    desk.write("db/.pkgignore", "!tls.key");
    desk.run("pkg push app");
}

#[test]
fn a_dependency_that_is_published_already_may_ship_a_key() {
    let desk = Desk::new();
    let registry = format!("oci://{}/{}", pkg_registry_tests::Sandbox::shared().registry(), desk.namespace().name());
    chart(&desk, "db", "");
    desk.write("db/files/tls.key", key().serialize_pem());
    desk.run("helm package db");
    desk.run(&format!("helm push db-1.0.0.tgz {registry} --plain-http"));
    chart(&desk, "app", &format!("{{name: db, version: 1.x, repository: '{registry}'}}"));
    desk.run("pkg build app");
    desk.run("pkg push app-1.0.0.tgz");
    desk.run("helm dependency update app --plain-http");
    desk.run("pkg build app");
}

#[test]
fn a_key_that_a_kustomization_reads_from_a_base_is_refused() {
    let desk = Desk::offline();
    desk.write("base/signing.txt", key().serialize_pem());
    desk.write("base/kustomization.yaml", "secretGenerator: [{name: signing, files: [signing.txt]}]");
    desk.write("prod/kustomization.yaml", "resources: [../base]");
    desk.run("pkg render ./prod");
    let build = "pkg build prod --package-name app --version 1.0.0";
    desk.fails(build).has(&["../base/signing.txt", "prod/.pkgignore"]);
    for (file, line) in [("prod", "!signing.txt"), ("prod", "!../base/signing.txt"), ("base", "!/signing.txt")] {
        desk.write(&format!("{file}/.pkgignore"), line);
        desk.run(build);
        fs::remove_file(desk.path(file).join(".pkgignore")).unwrap();
    }
}
