//! Reads the Secrets and ConfigMaps that a request names: values, overlays and credentials.

use async_recursion::async_recursion as boxed;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_bundle::{Login, Reference, Repository, SshIdentity};
use pkg_document::{Diagnostic, FileSet, Node};
use pkg_plan::ReleaseId;
use pkg_resource::ObjectId;
use pkg_spec::{CONFIG_MAP, Inputs, Request};

use crate::{Fetcher, locate};

const DOCKER_CONFIG: &str = ".dockerconfigjson";

/// The keys of a Secret or ConfigMap as files.
pub fn files_of(object: &Node) -> Result<FileSet, Diagnostic> {
    let name = object["metadata"]["name"].text();
    let (mut files, encoded, plain) = match object["kind"].text() {
        "ConfigMap" => (FileSet::new(format!("{CONFIG_MAP}{name}")), &object["binaryData"], &object["data"]),
        _ => (FileSet::secret(format!("secret/{name}")), &object["data"], &object["stringData"]),
    };
    let decode = |text: &str| BASE64.decode(text.replace(['\r', '\n'], "")).ok();
    let encoded = encoded.fields().map(|(key, node)| (key, "base64", node.as_str().and_then(decode)));
    let plain = plain.fields().map(|(key, node)| (key, "a string", node.as_str().map(|text| text.as_bytes().to_vec())));
    for (key, form, content) in encoded.chain(plain) {
        let content = content.ok_or_else(|| Diagnostic::error(format!("{} must be {form}", files.display(key))))?;
        files.insert(key, content);
    }
    Ok(files)
}

/// `attached` is a Secret's name, or a ConfigMap's after [`CONFIG_MAP`].
#[boxed]
pub async fn attached_files(
    fetcher: &Fetcher,
    namespace: &str,
    attached: &str,
    role: &str,
) -> Result<FileSet, Diagnostic> {
    let (kind, create, name) = match attached.strip_prefix(CONFIG_MAP) {
        Some(name) => ("ConfigMap", "configmap", name),
        None => ("Secret", "secret generic", attached),
    };
    let found = fetcher.cluster.read("v1", &ObjectId::new("", kind, namespace, name)).await?;
    let object = found.ok_or_else(|| {
        let error = Diagnostic::error(format!("the {role} {kind} `{name}` does not exist in namespace `{namespace}`"))
            .hint(format!("create it with `kubectl -n {namespace} create {create} {name} --from-file FILE`"));
        match fetcher.is_confined() {
            true => error,
            false => error.hint(format!("if the release remembers it and should not, pass `--detach {attached}`")),
        }
    })?;
    let files = files_of(&object)?;
    if files.is_empty() {
        return Err(Diagnostic::error(format!("the {role} {kind} `{name}` is empty")));
    }
    Ok(files)
}

/// The same, fetching with the logins in the request's Secrets, but for those that `inputs` detach.
#[boxed]
pub async fn with_credentials(
    fetcher: &Fetcher,
    request: &Request,
    release: &ReleaseId,
    inputs: &Inputs,
) -> Result<Fetcher, Diagnostic> {
    let mut with_logins = fetcher.clone();
    for credentials in request.credentials.iter().filter(|it| !inputs.detach.contains(&it.secret)) {
        let files = attached_files(fetcher, &release.namespace, &credentials.secret, "credentials").await?;
        let host = credentials.host.clone().map_or_else(|| place_of(fetcher, &request.package), Ok)?;
        with_logins = with_login_from(&with_logins, &files, &host)?;
    }
    Ok(with_logins)
}

/// `place` is a host or a URL: where a password or token is sent. Docker's config names its own hosts.
pub(crate) fn with_login_from(fetcher: &Fetcher, secret: &FileSet, place: &str) -> Result<Fetcher, Diagnostic> {
    // A file made by an editor ends in a line break that is no part of the password.
    let text = |key: &&str| {
        secret.get(key).map(|bytes| String::from_utf8_lossy(bytes).trim_end_matches(['\r', '\n']).to_owned())
    };
    let any = |keys: &[&str]| keys.iter().find_map(text);
    let (mut logins, mut settings) = (Vec::new(), fetcher.client.settings().clone());
    if let Some(config) = secret.get(DOCKER_CONFIG) {
        logins.extend(pkg_bundle::logins_in_config(&secret.display(DOCKER_CONFIG), config)?);
    } else if let Some(key) = any(&["ssh-privatekey", "identity"]) {
        let known_hosts = any(&["known_hosts", "ssh-knownhosts"]).ok_or_else(|| {
            Diagnostic::error(format!("{} has a key for SSH, but no `known_hosts`", secret.label()))
                .hint("add what `ssh-keyscan HOST` prints, after checking it")
        })?;
        settings.ssh = Some(SshIdentity { key: key.replace('\r', ""), known_hosts });
    } else if let Some((username, password)) = any(&["username"]).zip(any(&["password"])) {
        logins.push((host(place), Login::password(username, password)));
    } else if let Some(token) = any(&["token"]) {
        logins.push((host(place), Login::Bearer(token)));
    } else {
        return Err(Diagnostic::error(format!("{} holds no login", secret.label()))
            .hint("give it `username` and `password`, or `token`, or `.dockerconfigjson`, or `ssh-privatekey`"));
    }
    settings.logins.splice(0..0, logins);
    Ok(fetcher.with_client(settings))
}

fn place_of(fetcher: &Fetcher, package: &str) -> Result<String, Diagnostic> {
    let reference = locate(fetcher, package)?;
    Ok(match (fetcher.repository(&reference), &reference) {
        (Ok(Repository::Server { host, .. }), _) => host,
        (_, Reference::Path(_)) => String::new(),
        _ => reference.to_string(),
    })
}

/// The `host[:port]` of a URL or of what is already that, after `http://` if that is how it is reached.
fn host(place: &str) -> String {
    let (scheme, rest) = place.split_once("://").unwrap_or(("", place));
    let authority = rest.split(['/', '?']).next().unwrap_or(rest);
    let host = authority.rsplit('@').next().unwrap_or(authority).to_ascii_lowercase();
    match scheme.ends_with("http") {
        true => format!("http://{}", host.trim_end_matches(":80")),
        false => host.trim_end_matches(":443").to_owned(),
    }
}
