//! Runs a credential plugin, such as `aws eks get-token`, `gke-gcloud-auth-plugin` or `kubelogin`.

use std::io::{self, ErrorKind, IsTerminal};
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_document::{Diagnostic, Node, Sources, yaml};
use pkg_net::Identity;
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, timeout};

use super::{Credentials, Result, bearer};
use crate::cluster::config::{Config, Exec, Interactive};
use crate::{Event, Events};

const API_VERSIONS: [&str; 2] = ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"];

/// Long enough for someone to log in with a browser.
const TIMEOUT: Duration = Duration::from_secs(300);
/// How long a plugin runs before the user is told. One that has the terminal may be prompting, so it gets longer.
const QUIET: Duration = Duration::from_secs(5);
const QUIET_AT_TERMINAL: Duration = Duration::from_secs(30);
const REPEAT: Duration = Duration::from_secs(15);
const MAX_ANSWER_BYTES: u64 = 4 << 20;

/// `limit` applies only without a terminal, because at a terminal the user may be logging in.
pub(super) async fn run(
    plugin: &Exec,
    config: &Config,
    limit: Option<Duration>,
    events: &Events,
) -> Result<Credentials> {
    check(plugin)?;
    let name = format!("the credential plugin `{}`", plugin.command.display());
    let is_interactive = plugin.interactive != Some(Interactive::Never) && io::stdin().is_terminal();
    if plugin.interactive == Some(Interactive::Always) && !is_interactive {
        return Err(Diagnostic::error(format!("{name} needs a terminal, and standard input is not one"))
            .note("its `interactiveMode` is Always"));
    }
    let mut command = Command::new(&plugin.command);
    command.args(&plugin.args).envs(plugin.env.iter().cloned());
    command.env("KUBERNETES_EXEC_INFO", exec_info(plugin, config, is_interactive)?);
    // Its prompts and errors go straight to the user, as they do under kubectl.
    command.stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() }).stdout(Stdio::piped());
    let child = command.kill_on_drop(true).spawn().map_err(|error| cannot_start(plugin, &name, &error))?;

    let limit = limit.filter(|_| !io::stdin().is_terminal()).map_or(TIMEOUT, |limit| limit.min(TIMEOUT));
    let announce = async {
        let (started, mut pause) = (Instant::now(), if is_interactive { QUIET_AT_TERMINAL } else { QUIET });
        loop {
            sleep(pause).await;
            let waited = started.elapsed().as_secs();
            events(Event::warning(format!("waiting for {name} ({waited} s of at most {} s)", limit.as_secs())));
            pause = pause.max(REPEAT);
        }
    };
    let outcome = tokio::select! {
        outcome = timeout(limit, collect(child)) => outcome,
        never = announce => never,
    };
    let outcome =
        outcome.map_err(|_| Diagnostic::error(format!("{name} gave no answer in {} s", limit.as_secs_f32())))?;
    let (status, answer) = outcome.map_err(|error| Diagnostic::error(format!("cannot run {name}: {error}")))?;
    if !status.success() {
        return Err(Diagnostic::error(format!("{name} failed ({status})")).hint("log in to the cluster again"));
    }
    read_answer(plugin, &answer).map_err(|error| error.context(format!("cannot use the answer of {name}")))
}

fn check(plugin: &Exec) -> Result<()> {
    let problem = if plugin.command.as_os_str().is_empty() {
        "needs a `command`".to_owned()
    } else if !API_VERSIONS.contains(&plugin.api_version.as_str()) {
        format!("has the `apiVersion` {:?}, but needs {}", plugin.api_version, API_VERSIONS.join(" or "))
    } else if plugin.interactive.is_none() {
        "needs an `interactiveMode` of Never, IfAvailable or Always".to_owned()
    } else if plugin.env.iter().any(|(name, _)| name.is_empty()) {
        "has an entry in `env` without a `name`".to_owned()
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("the kubeconfig's `exec` {problem}"))
        .hint("correct it, or have a current version of your cloud's tool write the kubeconfig again"))
}

fn cannot_start(plugin: &Exec, name: &str, error: &io::Error) -> Diagnostic {
    if error.kind() != ErrorKind::NotFound {
        return Diagnostic::error(format!("cannot run {name}: {error}"));
    }
    // A kubeconfig may come from anyone, so escape sequences in its text must not reach the terminal.
    let hint = plugin.install_hint.replace(|c: char| c.is_control() && c != '\n', "");
    let hint = Some(hint.trim()).filter(|hint| !hint.is_empty()).unwrap_or("install it, and put it on PATH");
    Diagnostic::error(format!("{name} is not installed")).hint(hint)
}

/// The `ExecCredential` that tells the plugin about this run.
fn exec_info(plugin: &Exec, config: &Config, is_interactive: bool) -> Result<String> {
    let mut spec = json!({"interactive": is_interactive});
    if plugin.provide_cluster_info {
        let server = &config.server;
        let mut cluster = json!({
            "server": server.url,
            "tls-server-name": server.tls_server_name,
            "insecure-skip-tls-verify": server.insecure,
            "certificate-authority-data": BASE64.encode(server.authority.read("certificate-authority")?),
            "proxy-url": server.proxy_url,
            "disable-compression": server.disable_compression,
            "config": server.exec_extension,
        });
        cluster.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| *value != "" && *value != false));
        spec["cluster"] = cluster;
    }
    Ok(json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}).to_string())
}

async fn collect(mut child: Child) -> io::Result<(ExitStatus, Vec<u8>)> {
    let mut answer = Vec::new();
    if let Some(stdout) = child.stdout.take() {
        stdout.take(MAX_ANSWER_BYTES).read_to_end(&mut answer).await?;
    }
    if answer.len() as u64 == MAX_ANSWER_BYTES {
        return Err(io::Error::other(format!("it printed past the limit of {} MiB", MAX_ANSWER_BYTES >> 20)));
    }
    Ok((child.wait().await?, answer))
}

/// No error quotes the answer, which holds credentials. Like client-go, it takes YAML as well as JSON.
fn read_answer(plugin: &Exec, answer: &[u8]) -> Result<Credentials> {
    let as_yaml = || yaml::parse_one(&Sources::new().add_unquoted("", &String::from_utf8_lossy(answer))).ok();
    let answer = Node::from_json(answer).ok().or_else(as_yaml).unwrap_or_default();
    if answer["kind"].text() != "ExecCredential" {
        return Err(Diagnostic::error("it is not an ExecCredential"));
    }
    if answer["apiVersion"].text() != plugin.api_version {
        let (given, wanted) = (answer["apiVersion"].text(), &plugin.api_version);
        let error = Diagnostic::error(format!("it has the apiVersion {given:?}, but the kubeconfig asks for {wanted}"));
        return Err(error.hint("update the plugin, or change `apiVersion` under the kubeconfig's `exec`"));
    }
    let [token, certificate, key, expires] = ["token", "clientCertificateData", "clientKeyData", "expirationTimestamp"]
        .map(|field| answer["status"][field].as_str().filter(|text| !text.is_empty()));
    let identity = match (certificate, key) {
        (Some(certificate), Some(key)) => {
            Some(Identity::parse(("clientCertificateData", certificate.as_bytes()), ("clientKeyData", key.as_bytes()))?)
        }
        (None, None) if token.is_some() => None,
        _ => return Err(Diagnostic::error("its `status` needs a token, or both a certificate and a key")),
    };
    let expires = expires.map(str::parse::<jiff::Timestamp>).transpose();
    let expires =
        expires.map_err(|_| Diagnostic::error("its `expirationTimestamp` is not a time in RFC 3339's format"))?;
    // Go writes a time that was never set as the year 1.
    let expires =
        expires.filter(|time| time.as_second() >= 0).map(|time| UNIX_EPOCH + time.as_duration().unsigned_abs());
    Ok(Credentials { authorization: token.map(bearer).transpose()?, identity, expires })
}
