//! Which cluster, user and namespace the files, flags and variables choose.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use super::{Front, configure, desk, kubeconfig};
use crate::desk::{Desk, config_map, finish};

#[test]
fn the_first_file_that_defines_a_name_wins() {
    let mut desk = desk();
    let front = Front::new(&desk);
    desk.write("empty", "");
    desk.write("nulls", "clusters: null\ncontexts: []\nusers: [{name: other}]\ncurrent-context: ''\npreferences: {}");
    desk.write("a/config", "users: [{name: it, user: {tokenFile: token}}]");
    desk.write("a/token", "first");
    desk.write("b/config", kubeconfig(&desk, json!({"server": front.url()}), json!({"token": "second", "as": "root"})));
    desk.write("c/config", "current-context: gone\nclusters: [{name: it, cluster: {server: 'http://127.0.0.1:1'}}]");
    desk.set_variable("KUBECONFIG", ":absent:empty:nulls:a/config::b/config:a/config:c/config:");
    desk.run("pkg list");
    let seen = front.take();
    assert_eq!((seen[0].header("authorization"), seen[0].header("impersonate-user")), ("Bearer first", ""));
    assert!(seen.iter().any(|seen| seen.path.contains(desk.namespace().name())));
    desk.fails("pkg list --kubeconfig absent").has(&["absent"]);
}

#[test]
fn a_kubeconfig_may_come_from_windows_or_through_a_pipe() {
    let desk = desk();
    let front = Front::new(&desk);
    let text =
        format!("\u{feff}{:#}", kubeconfig(&desk, json!({"server": front.url()}), json!({}))).replace('\n', "\r\n");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [text.as_bytes(), &utf16] {
        fs::write(desk.path("windows"), content).unwrap();
        desk.run("pkg list --kubeconfig windows");
    }
    desk.package("app", "1.0.0", &[&config_map("settings", json!({}))]);
    let mut command = desk.command("pkg install ./app --kubeconfig /dev/stdin");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let said = finish(child);
    assert_eq!(desk.names("v1", "configmaps"), ["settings"], "{}", said.all());
}

#[test]
fn the_faults_that_kubectl_overlooks_are_overlooked() {
    let desk = desk();
    let front = Front::new(&desk);
    let mut config = kubeconfig(&desk, json!({"server": front.url()}), json!({}));
    config["users"].as_array_mut().unwrap().push(json!({"name": "other", "user": {"client-key-data": "QR=="}}));
    for (before, after) in [("", "---\n- stray: ["), ("# Mine\n---\n", "--- }"), ("", "...\n]")] {
        desk.write("kube/config", format!("{before}{config}\n{after}"));
        desk.run("pkg list");
    }
}

#[test]
fn a_faulty_kubeconfig_is_refused_with_its_line_and_without_its_secrets() {
    let mut desk = Desk::offline();
    desk.set_variable("KUBECONFIG", "config");
    let context = "current-context: a\ncontexts: [{name: a, context: {cluster: b, user: c}}]";
    let cluster = format!("{context}\nclusters: [{{name: b, cluster: {{server: 'https://127.0.0.1:1'}}}}]");
    let user = |fields: &str| format!("{cluster}\nusers: [{{name: c, user: {{{fields}}}}}]");
    let plugin = |fields: &str| user(&format!("exec: {{command: 'true', {fields}}}"));
    for (text, expected) in [
        ("users:\n- user: {token: hunter2}\n- stray: [".to_owned(), "config:3"),
        ("hunter2".to_owned(), "must be a map"),
        ("kind: Pod".to_owned(), "`kind` must be Config"),
        ("users:\n- {name: a}\n- {name: a}".to_owned(), "config:3: a second user is named `a`"),
        (user("token: [hunter2]"), "config:4: `token` must be a string"),
        (user("client-key-data: hunter2"), "`client-key-data` is not valid base64"),
        ("current-context: a".to_owned(), "no context `a`"),
        (context.to_owned(), "no cluster `b`"),
        (user("token: hunter2, username: a"), "both a token and a username"),
        (user("tokenFile: absent"), "absent"),
        (user("client-certificate: config"), "has no key"),
        (user("as-groups: [a]"), "--as"),
        (user("auth-provider: {name: gcp}"), "gke-gcloud-auth-plugin"),
        (plugin("apiVersion: client.authentication.k8s.io/v1alpha1"), "v1alpha1"),
        (plugin("apiVersion: client.authentication.k8s.io/v1"), "interactiveMode"),
        (plugin("apiVersion: client.authentication.k8s.io/v1, interactiveMode: Always"), "needs a terminal"),
        (cluster.replace("1'}", "1', proxy-url: 'ftp://a:hunter2@127.0.0.1'}"), "proxy-url"),
        (cluster.replace("1'}", "1', certificate-authority: a, insecure-skip-tls-verify: true}"), "both"),
        (cluster.replace("https://", "https://a:hunter2@"), "https://127.0.0.1:1/"),
    ] {
        desk.write("config", text);
        desk.fails("pkg list").has(&[expected]).lacks(&["hunter2"]);
    }
}

#[test]
fn flags_win_over_helms_variables_and_those_over_the_kubeconfig() {
    let mut desk = desk();
    let (first, second) = (Front::new(&desk), Front::new(&desk));
    let mut config = kubeconfig(&desk, json!({"server": first.url()}), json!({"token": "file"}));
    config["clusters"].as_array_mut().unwrap().push(json!({"name": "two", "cluster": {"server": second.url()}}));
    config["users"].as_array_mut().unwrap().push(json!({"name": "two", "user": {"username": "a", "password": "b"}}));
    config["contexts"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "two", "context": {"cluster": "two", "user": "it"}}));
    desk.write("kube/config", config);
    desk.run("pkg list --cluster two --user two");
    assert_eq!(second.take_header("authorization"), ["Basic YTpi"]);
    desk.fails("pkg list --user twoo").has(&["no user `twoo`"]);

    desk.set_variable("HELM_KUBECONTEXT", "two");
    desk.set_variable("HELM_KUBETOKEN", "variable");
    desk.set_variable("HELM_NAMESPACE", "kube-public");
    desk.run("pkg list");
    let seen = second.take();
    assert!(
        seen.iter().any(|seen| seen.path.contains("kube-public") && seen.header("authorization") == "Bearer variable")
    );
    desk.run("pkg list --kube-context it --kube-token flag -v").lacks(&["flag"]);
    assert_eq!(first.take_header("authorization"), ["Bearer flag"]);

    // A server and a token need no kubeconfig at all.
    fs::remove_file(desk.path("kube/config")).unwrap();
    desk.set_variable("HELM_KUBECONTEXT", "");
    desk.set_variable("HELM_KUBEAPISERVER", first.url());
    desk.run("pkg list");
    desk.run(&format!("pkg list --server {} --token other", second.url()));
    assert_eq!(
        [first, second].map(|front| front.take_header("authorization")),
        [["Bearer variable"], ["Bearer other"]]
    );
}

#[test]
fn requests_are_made_as_the_impersonated_user() {
    let mut desk = desk();
    let front = Front::new(&desk);
    let user = json!({"as": "jane", "as-uid": "7", "as-groups": ["system:masters"], "as-user-extra": {"example.com/scope": ["a"]}});
    configure(&desk, json!({"server": front.url()}), user);
    desk.run("pkg list");
    let names = ["impersonate-user", "impersonate-uid", "impersonate-group", "impersonate-extra-example.com%2fscope"];
    let seen = front.take().remove(0);
    assert_eq!(names.map(|name| seen.header(name)), ["jane", "7", "system:masters", "a"]);

    configure(&desk, json!({"server": front.url()}), json!({}));
    desk.fails("pkg list --as jane").has(&["jane", "forbidden"]);
    desk.run("pkg list --as jane --as-group other --kube-as-group system:masters");
    desk.set_variable("HELM_KUBEASUSER", "joe");
    desk.fails("pkg list").has(&["joe", "forbidden"]);
    desk.set_variable("HELM_KUBEASGROUPS", "other,system:masters");
    desk.run("pkg list");
}
