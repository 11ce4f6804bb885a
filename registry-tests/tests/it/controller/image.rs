//! The image that `dist/image` builds. Bubblewrap stands in for a container's runtime.

use std::fs::{self, File};
use std::io::Read;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread;

use pkg_registry_tests::{Fault, GitServer, Proxy, Sandbox, tools};
use rustls::pki_types::PrivateKeyDer;
use serde_json::{Value, json};
use tokio::net::TcpSocket;

use super::{Controller, holds, publish_chart, reaches, release, tenant};
use crate::desk::{Desk, PKG, config_map, finish, project};
use crate::scene::secret;

/// Only the container's `/etc/hosts` has this name, with both addresses.
const HOST: &str = "git.test";
const ADDRESSES: [&str; 2] = ["127.0.0.1", "127.0.0.2"];

/// Writes `NAME.tar`, and returns what the command prints.
fn build(desk: &Desk, name: &str, more: &[&str]) -> String {
    let mut command = Command::new(project("dist/image"));
    command.args(["--binary", PKG, "--uncompressed", "--output"]).arg(desk.path(&format!("{name}.tar"))).args(more);
    command.env("XDG_CACHE_HOME", desk.path("cache")).env("XDG_CONFIG_HOME", desk.path("config"));
    let said = finish(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    assert_eq!(said.code, Some(0), "{}", said.stderr);
    said.stdout.trim().to_owned()
}

/// Calls `read` with one file of `NAME.tar`.
fn in_archive<T>(desk: &Desk, name: &str, path: &str, read: impl FnOnce(&mut dyn Read) -> T) -> T {
    let mut archive = tar::Archive::new(File::open(desk.path(&format!("{name}.tar"))).unwrap());
    let mut entries = archive.entries_with_seek().unwrap().map(Result::unwrap);
    read(&mut entries.find(|entry| *entry.path_bytes() == *path.as_bytes()).expect(path))
}

/// Unpacks the layers into `root`.
fn unpack(desk: &Desk, name: &str, manifest: &Value) {
    fs::create_dir(desk.path("root")).unwrap();
    for layer in manifest["layers"].as_array().unwrap() {
        in_archive(desk, name, &format!("blobs/{}", layer["digest"].as_str().unwrap().replace(':', "/")), |layer| {
            for mut entry in tar::Archive::new(layer).entries().unwrap().map(Result::unwrap) {
                // Under Bubblewrap the user owns every file, so running would not show a mode that keeps others out.
                let mode = entry.header().mode().unwrap();
                assert_eq!(mode & 0o005, mode >> 6 & 0o005, "{:?}", entry.path());
                assert!(entry.unpack_in(desk.path("root")).unwrap());
            }
        });
    }
}

/// Bubblewrap, running as a user who exists nowhere.
fn as_user(uid: &str) -> Command {
    let mut command = Command::new(tools::find("bwrap").unwrap());
    command.args(["--unshare-user", "--uid", uid, "--gid", "0", "--unshare-pid", "--die-with-parent"]).env_clear();
    command
}

/// The image's entry point, with the mounts that the package's Pod has. The desk's `mounted` is `/etc/pkg`.
fn container(desk: &Desk, config: &Value) -> Command {
    desk.write("root/etc/hosts", ADDRESSES.map(|address| format!("{address} {HOST}\n")).concat());
    let mut command = as_user("1000680000");
    command.arg("--ro-bind").arg(desk.path("root")).arg("/").arg("--ro-bind").arg(desk.path("mounted")).arg("/etc/pkg");
    command.args(["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/cache/pkg", "--chdir", "/"]);
    let texts = |key: &str| config[key].as_array().unwrap().iter().map(|text| text.as_str().unwrap());
    command.envs(texts("Env").map(|variable| variable.split_once('=').unwrap())).args(texts("Entrypoint"));
    command
}

/// Serves the repository over HTTPS, under the certificate `mounted/ca.crt`.
fn serve_https(desk: &Desk, server: &GitServer) -> Proxy {
    let own = rcgen::generate_simple_self_signed([HOST.to_owned()]).unwrap();
    desk.write("mounted/ca.crt", own.cert.pem());
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is our one TLS stack")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let key = PrivateKeyDer::try_from(own.signing_key.serialize_der()).unwrap();
    let config = config.with_no_client_auth().with_single_cert(vec![own.cert.der().clone()], key).unwrap();
    Proxy::with_tls(&server.host(), config, |_| Fault::Pass)
}

/// Runs `sshd` for each connection to the second of [`ADDRESSES`], and lets the desk's key `client` in. The returned
/// socket holds the same port of the first address, and refuses connections.
fn serve_ssh(desk: &Desk) -> TcpSocket {
    for key in ["client", "host"] {
        desk.run(&format!("ssh-keygen -q -t ed25519 -N '' -f {key}"));
    }
    let file = |name: &str| desk.path(name).display().to_string();
    let (host, client, path) = (file("host"), file("client.pub"), std::env::var("PATH").unwrap());
    let settings = format!("HostKey {host}\nAuthorizedKeysFile {client}\nStrictModes no\nSetEnv \"PATH={path}\"\n");
    desk.write("sshd_config", settings);
    desk.write("passwd", "git:*:1000:0::/:/bin/sh\n");
    // As an ordinary user, `sshd` needs no account or directory of its own on the machine.
    let mut sshd = as_user("1000");
    sshd.args(["--ro-bind", "/", "/", "--dev", "/dev", "--ro-bind", &file("passwd"), "/etc/passwd"]);
    sshd.arg(tools::find("sshd").unwrap()).args(["-i", "-e", "-f", &file("sshd_config")]);
    sshd.stderr(Stdio::null());

    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(SocketAddr::new(ADDRESSES[0].parse().unwrap(), 0)).unwrap();
    let listener = TcpListener::bind((ADDRESSES[1], closed.local_addr().unwrap().port())).unwrap();
    thread::spawn(move || {
        for connection in listener.incoming().flatten().map(OwnedFd::from) {
            _ = sshd.stdin(connection.try_clone().unwrap()).stdout(connection).status();
            // The command would keep the connection open.
            sshd.stdin(Stdio::null()).stdout(Stdio::null());
        }
    });
    closed
}

#[test]
fn the_image_is_reproducible_and_runs_the_controller_as_any_user_on_a_read_only_root() {
    let desk = tenant();
    let registry = format!("{}/{}", Sandbox::shared().registry(), desk.namespace().name());
    let pushed = build(&desk, "image", &[&registry]);
    let (tagged, digest) = pushed.split_once('@').unwrap();
    assert_eq!(tagged, format!("{registry}/pkg:{}", env!("CARGO_PKG_VERSION")));
    assert_eq!(build(&desk, "again", &[]), desk.path("again.tar").display().to_string());
    let index: Value = in_archive(&desk, "again", "index.json", |file| serde_json::from_reader(file).unwrap());
    assert_eq!(index["manifests"][0]["digest"], digest);

    let inspect = |flag: &str| desk.run(&format!("skopeo inspect --tls-verify=false {flag} docker://{tagged}")).json();
    let config = &inspect("--config")["config"];
    assert_eq!(config["User"], "10001:10001");
    unpack(&desk, "image", &inspect("--raw"));
    let authorities = fs::read_to_string(desk.path("root/etc/ssl/certs/ca-certificates.crt")).unwrap();
    assert!(authorities.contains("BEGIN CERTIFICATE"));

    let chart = |data: Value| config_map("{{ .Release.Name }}", data).to_string();
    let hour = "{{ dateInZone `15` (toDate `2006-01-02` `2020-01-01`) `Asia/Tokyo` }}";
    publish_chart(&desk, "app", &[&chart(json!({"hour": hour}))]);
    release(&desk, "app", json!({}));

    let server = GitServer::open().unwrap();
    let about = "apiVersion: v2\nname: web\nversion: 1.0.0\n";
    server.commit(&[("Chart.yaml", about), ("templates/map.yaml", &chart(json!({"from": "git"})))]);
    let (https, ssh) = (serve_https(&desk, &server), serve_ssh(&desk));
    let (port, read) = (ssh.local_addr().unwrap().port(), |name| fs::read_to_string(desk.path(name)).unwrap());
    let over_ssh = format!("git+ssh://git@{HOST}:{port}{}", server.git("rev-parse --absolute-git-dir"));
    for (name, known_hosts) in [
        ("ssh", format!("[{HOST}]:{port} {}", read("host.pub"))),
        ("ssh-no-port", format!("{HOST} {}", read("host.pub"))),
        ("ssh-impostor", format!("[{HOST}]:{port} {}", read("client.pub"))),
    ] {
        let login = secret(name, json!({"ssh-privatekey": read("client"), "known_hosts": known_hosts}));
        desk.api().apply(&desk.namespace().path("v1", &format!("secrets/{name}")), "tests", login);
        release(&desk, name, json!({"package": over_ssh, "credentialsFrom": [{"secret": name}]}));
    }
    for (scheme, host) in [("http", server.host()), ("https", https.host())] {
        let package = format!("git+{scheme}://{}{}", host.replace(ADDRESSES[0], HOST), GitServer::PATH);
        release(&desk, scheme, json!({"package": package}));
    }

    desk.write("mounted/kubeconfig", desk.run("kubectl config view --flatten").stdout);
    let (mut command, log) = (container(&desk, config), desk.path("controller.log"));
    command.args([
        "controller",
        "--listen=127.0.0.1:0",
        "--kubeconfig=/etc/pkg/kubeconfig",
        "--ca-file=/etc/pkg/ca.crt",
    ]);
    command.args(["-n", desk.namespace().name()]).stdin(Stdio::null()).stderr(File::create(&log).unwrap());
    let _controller = Controller { child: command.spawn().unwrap(), log };
    reaches(&desk, "app", "Synced", &[]);
    holds(&desk, "app", json!({"hour": "09"}));
    for name in ["http", "https", "ssh", "ssh-no-port"] {
        reaches(&desk, name, "Synced", &[]);
        holds(&desk, name, json!({"from": "git"}));
    }
    reaches(&desk, "ssh-impostor", "Failed", &["Host key verification failed"]);
}
