//! Tokens, client certificates, credential plugins and OIDC.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD as BASE64, URL_SAFE_NO_PAD};
use pkg_registry_tests::{Fault, Proxy, Sandbox};
use serde_json::{Value, json};

use super::servers::{Relay, hex, self_signed};
use super::{Front, configure, desk};
use crate::desk::{Desk, config_map};

const V1: &str = "client.authentication.k8s.io/v1";

fn refusal() -> Fault {
    Fault::Answer(401, Vec::new(), Vec::new())
}

/// A user whose plugin runs `script` and then prints `status`, in which `$RUN` counts its runs.
fn plugin(desk: &Desk, script: &str, status: Value) -> Value {
    let answer = json!({"apiVersion": V1, "kind": "ExecCredential", "status": status});
    let count = r#"echo "$KUBERNETES_EXEC_INFO" >>runs; RUN=$(grep -c '' runs)"#;
    desk.write("kube/plugin", format!("#!/bin/sh\n{count}\n{script}\ncat <<END\n{answer}\nEND"));
    fs::set_permissions(desk.path("kube/plugin"), fs::Permissions::from_mode(0o755)).unwrap();
    json!({"exec": {"apiVersion": V1, "command": "./plugin", "interactiveMode": "IfAvailable"}})
}

/// What the plugin was told on each of its runs since the last call.
fn take_runs(desk: &Desk) -> Vec<Value> {
    let text = fs::read_to_string(desk.path("runs")).unwrap_or_default();
    _ = fs::remove_file(desk.path("runs"));
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_token_file_wins_over_a_token_and_is_read_again_when_refused() {
    let desk = desk();
    let file = desk.path("kube/token");
    let front = Front::deciding(&desk, move |seen| match seen.header("authorization") {
        "Bearer old" => fs::write(&file, "new\r\n").map(|()| refusal()).unwrap(),
        _ => Fault::Pass,
    });
    configure(&desk, json!({"server": front.url()}), json!({"token": "spare", "tokenFile": "token"}));
    desk.run("pkg list");
    assert_eq!(front.take_header("authorization"), ["Bearer spare"]);
    desk.write("kube/token", "old");
    desk.run("pkg list");
    assert_eq!(front.take_header("authorization").last().unwrap(), "Bearer new");
}

#[test]
fn a_hung_plugin_is_announced_again_and_again_and_meets_the_timeout() {
    let desk = desk();
    configure(&desk, json!({"server": Front::new(&desk).url()}), plugin(&desk, "exec sleep 60", json!({})));
    desk.package("app", "1.0.0", &[&config_map("a", json!({}))]);
    let short = desk.start("pkg install ./app --timeout 1s");
    let said = desk.fails("pkg list --request-timeout 23s");
    said.has(&["gave no answer in 23 s"]);
    assert_eq!(said.all().matches("waiting for the credential plugin").count(), 2, "{}", said.all());
    crate::desk::finish(short).has(&["gave no answer in 12 s"]);
    assert_eq!(take_runs(&desk).len(), 2);
}

#[test]
fn a_plugin_runs_once_for_a_command_and_only_if_it_is_needed() {
    let desk = desk();
    let front = Front::new(&desk);
    let mut user = plugin(&desk, "", json!({"token": "$1-$REGION"}));
    user["exec"]["args"] = json!(["admin"]);
    user["exec"]["env"] = json!([{"name": "REGION", "value": "north"}]);
    user["exec"]["provideClusterInfo"] = json!(true);
    let extension = json!({"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}});
    configure(&desk, json!({"server": front.url(), "extensions": [extension]}), user);
    desk.package("app", "1.0.0", &[&config_map("a", json!({})), &config_map("b", json!({}))]);
    desk.run("pkg install ./app");
    assert_eq!(front.take_header("authorization"), ["Bearer admin-north"]);
    let spec = json!({"interactive": false, "cluster": {"server": front.url(), "config": {"audience": "a"}}});
    assert_eq!(take_runs(&desk), [json!({"apiVersion": V1, "kind": "ExecCredential", "spec": spec})]);

    desk.run("pkg render ./app");
    desk.run("pkg list --token given");
    assert_eq!(take_runs(&desk).len(), 0);
}

#[test]
fn a_plugin_runs_again_when_its_token_has_expired_or_is_refused() {
    let desk = desk();
    let front =
        Front::deciding(&desk, |seen| if seen.header("authorization") == "Bearer 1" { refusal() } else { Fault::Pass });
    desk.package("app", "1.0.0", &[&config_map("a", json!({}))]);
    configure(&desk, json!({"server": front.url()}), plugin(&desk, "", json!({"token": "$RUN"})));
    desk.run("pkg install ./app");
    assert_eq!(take_runs(&desk).len(), 2);

    let script = "if [ $RUN = 1 ]; then YEAR=2001; else YEAR=2999; fi";
    plugin(&desk, script, json!({"token": "valid-$RUN", "expirationTimestamp": "$YEAR-01-01T00:00:00Z"}));
    desk.run("pkg upgrade app");
    assert_eq!(take_runs(&desk).len(), 2);
}

#[test]
fn a_plugin_that_fails_is_named_and_not_run_again() {
    let desk = desk();
    let cluster = json!({"server": Front::new(&desk).url()});
    desk.package("app", "1.0.0", &[&config_map("a", json!({}))]);
    for (script, status, expected) in [
        ("echo session over >&2; exit 3", json!({}), "session over"),
        ("echo hunter2; exit", json!({}), "not an ExecCredential"),
        ("", json!({"clientKeyData": "hunter2"}), "both a certificate and a key"),
        ("", json!({"token": "hunter2", "expirationTimestamp": "soon"}), "expirationTimestamp"),
    ] {
        configure(&desk, cluster.clone(), plugin(&desk, script, status));
        desk.fails("pkg install ./app").has(&["plugin", expected]).lacks(&["hunter2"]);
        assert_eq!(take_runs(&desk).len(), 1);
    }
    let exec =
        json!({"apiVersion": format!("{V1}beta1"), "command": "absent-plugin", "installHint": "see the handbook"});
    configure(&desk, cluster, json!({"exec": exec}));
    desk.fails("pkg list").has(&["absent-plugin", "see the handbook"]);
}

/// A certificate without extensions, less the field that gives its version. Nobody checks its signature.
fn of_version_1(der: &[u8]) -> Vec<u8> {
    const VERSION_3: [u8; 5] = [0xa0, 3, 2, 1, 2];
    let at = der.windows(VERSION_3.len()).position(|bytes| bytes == VERSION_3).unwrap();
    let sequence = |content: Vec<u8>| match u8::try_from(content.len()) {
        Ok(length) => [vec![0x30, 0x81, length], content].concat(),
        Err(_) => [vec![0x30, 0x82], (content.len() as u16).to_be_bytes().to_vec(), content].concat(),
    };
    // The length of the signed part starts at the seventh byte.
    let end = at + der[6..at].iter().fold(0, |length, byte| length << 8 | usize::from(*byte));
    sequence([sequence(der[at + VERSION_3.len()..end].to_vec()), der[end..].to_vec()].concat())
}

#[test]
fn a_client_certificate_of_any_version_is_presented() {
    let (desk, identity) = (desk(), self_signed("127.0.0.1"));
    let front = Front::new(&desk);
    let server = Relay::tls(front.proxy.host(), &identity);
    let cluster = json!({"server": format!("https://{}", server.host()), "certificate-authority-data": BASE64.encode(identity.0.pem())});
    let key = rcgen::KeyPair::generate().unwrap();
    let modern = rcgen::CertificateParams::default().self_signed(&key).unwrap().der().to_vec();
    for der in [of_version_1(&modern), modern] {
        let pem = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", BASE64.encode(&der));
        desk.write("kube/user.crt", &pem);
        desk.write("kube/user.key", key.serialize_pem());
        for user in [
            json!({"client-certificate": "user.crt", "client-key": "user.key"}),
            json!({"client-certificate-data": BASE64.encode(&pem), "client-key-data": BASE64.encode(key.serialize_pem())}),
            plugin(&desk, "", json!({"clientCertificateData": pem, "clientKeyData": key.serialize_pem()})),
        ] {
            configure(&desk, cluster.clone(), user);
            desk.run("pkg list");
            assert_eq!(server.take().lines().last().map(str::trim), Some(&*hex(&der)));
        }
    }
    desk.write("other.key", identity.1.serialize_pem());
    desk.fails("pkg list --client-certificate kube/user.crt --client-key other.key").has(&["other.key is not the key"]);
}

fn id_token(expires: u32) -> String {
    format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(json!({"exp": expires}).to_string()))
}

#[test]
fn an_expired_oidc_token_is_renewed_and_stored() {
    let (desk, fresh) = (desk(), id_token(u32::MAX));
    let (front, identity, token) = (Front::new(&desk), self_signed("127.0.0.1"), fresh.clone());
    // This issuer takes the client's login only in the form, and each refresh token only once.
    let mut unused = Some("grant_type=refresh_token&refresh_token=first&client_id=pkg&client_secret=hunter2");
    let issuer = Proxy::new(Sandbox::shared().registry(), move |seen| {
        let (status, answer) = match seen.path.as_str() {
            "/realm/.well-known/openid-configuration" => {
                (200, json!({"token_endpoint": format!("https://{}/token", seen.header("host"))}))
            }
            _ if unused.take_if(|form| form.as_bytes() == seen.body).is_some() => {
                (200, json!({"id_token": token, "refresh_token": "second"}))
            }
            _ => (400, json!({"error": "invalid_grant"})),
        };
        Fault::Answer(status, Vec::new(), answer.to_string().into())
    });
    let secured = Relay::tls(issuer.host(), &identity);
    let settings = json!({
        "idp-issuer-url": format!("https://{}/realm/", secured.host()), "client-id": "pkg", "client-secret": "hunter2",
        "idp-certificate-authority-data": BASE64.encode(identity.0.pem()), "id-token": id_token(1), "refresh-token": "first",
    });
    let user = json!({"auth-provider": {"name": "oidc", "config": settings}});
    configure(&desk, json!({"server": front.url()}), user.clone());
    for _ in 0..2 {
        desk.run("pkg list");
        assert_eq!(front.take_header("authorization"), [format!("Bearer {fresh}")]);
    }
    desk.run("kubectl config view --raw").has(&["refresh-token: second", &fresh]);
    assert!(!desk.path("kube/config.lock").exists());

    configure(&desk, json!({"server": front.url()}), user);
    desk.fails("pkg list").has(&["invalid_grant", "log in"]).lacks(&["hunter2"]);
}
