//! Signatures, both ways with real cosign and from real Helm, and the policy that enforces them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;

use pkg_registry_tests::{Fault, Proxy};
use serde_json::json;

use crate::bundles::{known_types_only, refusal};
use crate::desk::{Desk, config_map};

/// These flags keep cosign from contacting any public service.
pub(crate) const COSIGN_SIGN: &str = "cosign sign --yes --use-signing-config=false --tlog-upload=false --key ours.key";
pub(crate) const COSIGN_VERIFY: &str = "cosign verify --insecure-ignore-tlog --key ours.pub";

/// A desk with the key pair `ours`, and its registry.
pub(crate) fn signing_desk() -> (Desk, String) {
    let mut desk = Desk::new();
    desk.set_variable("COSIGN_PASSWORD", "open sesame");
    desk.run("cosign generate-key-pair --output-key-prefix ours");
    let registry = format!("{}/{}", pkg_registry_tests::Sandbox::shared().registry(), desk.namespace().name());
    (desk, registry)
}

/// Writes the config file with rules of a prefix, a field and a file on the desk.
pub(crate) fn trust(desk: &Desk, rules: &[(&str, &str, &str)]) {
    let rules: Vec<_> =
        rules.iter().map(|&(prefix, field, file)| json!({"prefix": prefix, field: desk.path(file)})).collect();
    desk.write(".home/XDG_CONFIG_HOME/pkg/config.yaml", json!({"trust": rules}));
}

/// Pushes `shop@1.0.0` with this word in it, and returns its digest.
fn push(desk: &Desk, registry: &str, word: &str) -> String {
    desk.package("shop", "1.0.0", &[&config_map("shop", json!({"word": word}))]);
    let pushed = desk.run(&format!("pkg push ./shop --force --registry {registry} -o json")).json();
    pushed["digest"].as_str().unwrap().to_owned()
}

#[test]
fn cosign_and_pkg_verify_each_other_in_both_formats() {
    let (desk, registry) = signing_desk();
    desk.run("cosign generate-key-pair --output-key-prefix theirs");
    for (format, flag) in [("bundle", "--new-bundle-format=true"), ("tag", "--new-bundle-format=false")] {
        let image = format!("{registry}/shop@{}", push(&desk, &registry, &format!("by pkg as {format}")));
        desk.fails("pkg verify shop --key ours.pub").has(&["has no signature"]);
        desk.run(&format!("pkg sign shop --key theirs.key --format {format}"));
        desk.fails("pkg verify shop --key ours.pub").has(&["no signature of", "ours.pub"]);
        desk.run(&format!("pkg sign shop --key ours.key --format {format}")).has(&["Signed"]);
        desk.run(&format!("pkg sign shop --key ours.key --format {format}")).has(&["Already signed"]);
        desk.run(&format!("{COSIGN_VERIFY} {flag} {image}"));
        desk.run("pkg verify shop --key theirs.pub");

        let digest = push(&desk, &registry, &format!("by cosign as {format}"));
        desk.run(&format!("{COSIGN_SIGN} {flag} {registry}/shop@{digest}"));
        desk.run("pkg verify shop --key ours.pub").has(&[&digest]);
        desk.fails("pkg verify shop --key theirs.pub");
    }
}

#[test]
fn a_signature_that_is_moved_to_other_content_is_refused() {
    let (desk, registry) = signing_desk();
    let signed = push(&desk, &registry, "a").replace(':', "-");
    desk.run("pkg sign shop --key ours.key --format tag");
    desk.run("pkg sign shop --key ours.key --format bundle");
    let altered = push(&desk, &registry, "b").replace(':', "-");
    for suffix in [".sig", ""] {
        desk.run(&format!("oras tag --plain-http {registry}/shop:{signed}{suffix} {altered}{suffix}"));
    }
    desk.fails("pkg verify shop --key ours.pub").has(&["no signature of"]);

    // Whatever else has the fallback tag is not overwritten.
    desk.run(&format!("oras tag --plain-http {registry}/shop:1.0.0 {altered}"));
    desk.fails("pkg sign shop --key ours.key").has(&["is not an index of referrers"]);
}

#[test]
fn a_signed_package_passes_only_under_its_own_name_and_version() {
    let (desk, registry) = signing_desk();
    let digest = push(&desk, &registry, "old");
    desk.run("pkg sign shop --key ours.key");
    desk.run(&format!("oras tag --plain-http {registry}/shop:1.0.0 9.0.0 v1.0.0 latest"));
    desk.run(&format!("oras cp -r --from-plain-http --to-plain-http {registry}/shop:1.0.0 {registry}/bank:1.0.0"));
    desk.run("pkg render shop");
    desk.fails("pkg verify shop --key ours.pub").has(&["is for shop 1.0.0, not for shop 9.0.0"]);

    trust(&desk, &[(&registry, "key", "ours.pub")]);
    for line in ["render shop", "render shop@9.0.0", "pull shop:9.0.0", "install shop --yes", "copy shop ./shelf"] {
        desk.fails(&format!("pkg {line}")).has(&["is for shop 1.0.0, not for shop 9.0.0"]);
    }
    desk.fails("pkg render bank:1.0.0").has(&["is for shop 1.0.0, not for bank 1.0.0"]);
    for selector in ["@1", ":v1.0.0", ":latest", &format!("@{digest}")] {
        desk.run(&format!("pkg render shop{selector}")).has(&["old"]).lacks(&["warning"]);
    }

    desk.package("built", "2.0.0+b1", &[&config_map("built", json!({}))]);
    desk.run("pkg push ./built");
    desk.run("pkg sign built --key ours.key");
    desk.run(&format!("oras tag --plain-http {registry}/built:2.0.0_b1 2.0.0_b2 2.0.0"));
    desk.run("pkg render built@2.0.0+b1");
    for line in ["render built@2.0.0+b2", "render built@2.0.0", "verify built:2.0.0_b2 --key ours.pub"] {
        desk.fails(&format!("pkg {line}")).has(&["is for built 2.0.0+b1, not for built 2.0.0"]);
    }

    // Other artifacts are held to the version in their files, if they have one.
    desk.run(&format!("oras push --plain-http {registry}/bare:2.0.0 shop/templates/all.yaml"));
    fs::copy(desk.path("shop/package.yaml"), desk.path("package.yaml")).unwrap();
    desk.run(&format!("oras push --plain-http {registry}/files:2.0.0 package.yaml"));
    desk.run("pkg sign bare --key ours.key");
    desk.run("pkg sign files --key ours.key");
    desk.run("pkg render bare").has(&["states no version"]);
    desk.fails("pkg render files").has(&["is for files 1.0.0, not for files 2.0.0"]);
}

#[test]
fn signatures_are_found_whatever_the_registry_makes_of_the_referrers_api() {
    let (desk, registry) = signing_desk();
    let (host, path) = registry.split_once('/').unwrap();
    let empty = || Fault::Answer(200, Vec::new(), br#"{"schemaVersion": 2, "manifests": []}"#.into());
    let page = || Fault::Answer(200, Vec::new(), b"<html>".into());
    let answers: [fn() -> Fault; 6] = [
        empty,
        page,
        || refusal(401, "UNAUTHORIZED", ""),
        || refusal(403, "DENIED", ""),
        || refusal(405, "UNSUPPORTED", ""),
        || refusal(501, "UNSUPPORTED", ""),
    ];
    for (number, answer) in answers.into_iter().enumerate() {
        let front = Proxy::new(host, move |seen| match seen.path.as_str() {
            path if path.contains("/referrers/") => answer(),
            path if path.ends_with(".sig") => refusal(403, "UNAUTHORIZED", "no permission for manifest"),
            _ => Fault::Pass,
        });
        let place = format!("{}/{path}", front.host());
        push(&desk, &place, &number.to_string());
        desk.fails(&format!("pkg verify shop --key ours.pub --registry {place}")).has(&["has no signature"]);
        desk.run(&format!("pkg sign shop --key ours.key --registry {place}"));
        desk.run(&format!("pkg copy shop ./shelf --force --registry {place}"));
        desk.run(&format!("pkg verify shop --key ours.pub --registry {place}"));
        desk.run("pkg verify shop --key ours.pub --registry ./shelf");
    }

    // This one has the API, with a page for each referrer after an empty first one.
    let mut listed = Vec::new();
    let modern = Proxy::new(host, move |seen| {
        assert!(!seen.is_write || !seen.path.contains("/manifests/sha256-"), "the fallback tag is written");
        if seen.is_write && seen.path.contains("/manifests/sha256:") {
            let digest = seen.path.rsplit('/').next().unwrap();
            listed.push(json!({"mediaType": seen.header("content-type"), "digest": digest, "size": seen.body.len()}));
        }
        match (seen.path.contains("/referrers/"), seen.query.as_str()) {
            (false, _) => Fault::Pass,
            (true, "") => {
                Fault::Answer(200, vec![("link", "<?page=2>; rel=\"next\"".into())], br#"{"schemaVersion": 2}"#.into())
            }
            (true, _) => {
                Fault::Answer(200, Vec::new(), json!({"schemaVersion": 2, "manifests": listed}).to_string().into())
            }
        }
    });
    let strict = Proxy::new(host, known_types_only);
    for (front, word) in [(modern, "Signed"), (strict, "the format `tag`")] {
        let place = format!("{}/{path}", front.host());
        let digest = push(&desk, &place, word);
        desk.run(&format!("pkg sign shop --key ours.key --registry {place}")).has(&[word]);
        desk.run(&format!("pkg sign shop --key ours.key --registry {place}")).has(&["Already signed"]);
        desk.run(&format!("pkg verify shop --key ours.pub --registry {place}")).has(&[&digest]);
    }
}

#[test]
fn the_policy_holds_for_the_cache_and_follows_the_longest_prefix() {
    let (desk, registry) = signing_desk();
    desk.run("cosign generate-key-pair --output-key-prefix theirs");
    let pinned = format!("pkg render oci://{registry}/shop@{}", push(&desk, &registry, "first"));
    desk.run(&pinned);
    trust(&desk, &[(&format!("{registry}/sho"), "key", "ours.pub")]);
    desk.run(&pinned);
    desk.fails("pkg verify shop").has(&["no key to verify"]);

    trust(&desk, &[(&registry, "key", "ours.pub")]);
    for line in [pinned.as_str(), "pkg render shop", "pkg install shop --yes", "pkg pull shop"] {
        desk.fails(line).has(&["has no signature", "`trust`"]).lacks(&["first"]);
    }
    assert!(desk.names("v1", "configmaps").is_empty());
    desk.run("pkg sign shop --key ours.key");
    desk.run(&pinned).has(&["first"]);
    desk.run("pkg verify shop");

    trust(&desk, &[(&format!("{registry}/shop"), "key", "theirs.pub"), (&registry, "key", "ours.pub")]);
    desk.fails(&pinned).has(&["theirs.pub"]);
    trust(&desk, &[(&registry, "key", "absent.pub")]);
    desk.fails(&pinned).has(&["absent.pub"]);
}

#[test]
fn a_changed_byte_in_a_directory_is_refused() {
    let (desk, _) = signing_desk();
    trust(&desk, &[(desk.path("store").to_str().unwrap(), "key", "ours.pub")]);
    push(&desk, "./store", "word");
    std::os::unix::fs::symlink(desk.path("store"), desk.path("link")).unwrap();
    desk.fails("pkg render shop --registry ./link").has(&["has no signature"]);
    desk.run("pkg sign shop --key ours.key --registry ./store");
    desk.run("pkg render shop --registry ./store");

    let mut refused = 0;
    for blob in fs::read_dir(desk.path("store/shop/blobs/sha256")).unwrap() {
        let path = blob.unwrap().path();
        let mut content = fs::read(&path).unwrap();
        // The signature's empty config is never read.
        if content != b"{}" {
            content[1] ^= 1;
            fs::write(&path, &content).unwrap();
            desk.fails("pkg verify shop --registry ./store").has(&["does not match"]);
            content[1] ^= 1;
            fs::write(&path, &content).unwrap();
            refused += 1;
        }
    }
    assert_eq!(refused, 6);
}

#[test]
fn wrong_keys_and_rules_are_explained() {
    let (mut desk, registry) = signing_desk();
    push(&desk, &registry, "word");
    desk.fails("pkg sign shop --key ours.pub").has(&["not a private key"]);
    desk.fails("pkg verify shop --key ours.key").has(&["not a public key"]);
    desk.fails("pkg sign ./shop --key ours.key").has(&["not in a registry"]);
    desk.set_variable("COSIGN_PASSWORD", "open barley");
    desk.fails("pkg sign shop --key ours.key").has(&["COSIGN_PASSWORD"]).lacks(&["barley"]);
    trust(&desk, &[("team", "key", "ours.pub")]);
    desk.fails("pkg render shop").has(&["neither a registry nor a directory", "config.yaml"]);
    trust(&desk, &[(&registry, "kye", "ours.pub")]);
    desk.fails("pkg render shop").has(&["no field `kye`"]);
}

/// Writes `NAME.gpg` and `NAME.secret.gpg`.
fn openpgp_key(desk: &Desk, name: &str) {
    let home = tempfile::tempdir().unwrap();
    let gpg = format!("gpg --homedir {} --batch --pinentry-mode loopback --passphrase ''", home.path().display());
    desk.run(&format!("{gpg} --quick-generate-key {name} rsa2048 sign never"));
    desk.run(&format!("{gpg} --output {name}.gpg --export"));
    desk.run(&format!("{gpg} --output {name}.secret.gpg --export-secret-keys"));
    // GnuPG's agent ends when its directory is removed.
}

/// Serves a directory's files on loopback, and returns their URL.
fn serve(directory: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let name = head.first().and_then(|line| line.split(' ').nth(1)?.rsplit('/').next()).unwrap_or_default();
            let (status, body) = fs::read(directory.join(name)).map_or((404, Vec::new()), |body| (200, body));
            let head = format!("HTTP/1.1 {status} -\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len());
            _ = stream.write_all(&[head.into_bytes(), body].concat());
        }
    });
    url
}

#[test]
fn provenance_from_helm_is_verified_on_disk_over_http_and_in_a_registry() {
    let (desk, registry) = signing_desk();
    openpgp_key(&desk, "release");
    openpgp_key(&desk, "other");
    desk.write("web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0");
    desk.write("web/templates/all.yaml", config_map("web", json!({"word": "signed"})));
    desk.run("helm package web --sign --key release --keyring release.secret.gpg --destination site");
    desk.run("helm package web --version 2.0.0 --destination site");
    desk.run("pkg verify site/web-1.0.0.tgz --keyring release.gpg");
    desk.fails("pkg verify site/web-1.0.0.tgz --keyring other.gpg").has(&["no key in other.gpg"]);

    let site = serve(desk.path("site"));
    trust(&desk, &[(&registry, "keyring", "release.gpg"), (&site, "keyring", "release.gpg")]);
    for version in ["1.0.0", "2.0.0"] {
        desk.run(&format!("helm push site/web-{version}.tgz oci://{registry} --plain-http"));
    }
    desk.run("pkg render web@1").has(&["signed"]);
    desk.run(&format!("pkg render {site}/web-1.0.0.tgz")).has(&["signed"]);
    desk.fails("pkg render web@2").has(&["provenance file is missing"]);
    desk.fails(&format!("pkg render {site}/web-2.0.0.tgz")).has(&["provenance file is missing"]);

    let entry = |version: &str| json!({"version": version, "urls": ["web-1.0.0.tgz"]});
    desk.write(
        "site/index.yaml",
        json!({"entries": {"web": [entry("1.0.0"), entry("9.0.0")], "bank": [entry("1.0.0")]}}),
    );
    desk.run(&format!("oras tag --plain-http {registry}/web:1.0.0 9.0.0"));
    desk.run(&format!("pkg render web@1 --repo {site}")).has(&["signed"]);
    desk.fails(&format!("pkg render web --repo {site}")).has(&["is for web 1.0.0, not for web 9.0.0"]);
    desk.fails(&format!("pkg render bank --repo {site}")).has(&["is for web 1.0.0, not for bank 1.0.0"]);
    desk.fails("pkg render web").has(&["is for web 1.0.0, not for web 9.0.0"]);

    let (archive, provenance) = (desk.path("site/web-1.0.0.tgz"), desk.path("site/web-1.0.0.tgz.prov"));
    let mut content = fs::read(&archive).unwrap();
    // A byte of gzip's time stamp, so that the archive still unpacks.
    content[4] ^= 1;
    fs::write(&archive, content).unwrap();
    desk.fails(&format!("pkg render {site}/web-1.0.0.tgz")).has(&["does not match its signature"]);
    fs::write(&provenance, fs::read_to_string(&provenance).unwrap().replace("name: web", "name: wed")).unwrap();
    desk.fails("pkg verify site/web-1.0.0.tgz --keyring release.gpg").has(&["verifies with no key"]);
}
