//! Reads the Secrets and ConfigMaps that an App names: from the request's file, or else from the cluster.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_bundle::Login;
use pkg_document::{Diagnostic, FileSet, Node};
use pkg_resource::ObjectId;

use super::{kind, name};
use crate::Pkg;

pub(super) struct Store<'a> {
    pub(super) pkg: &'a Pkg,
    pub(super) namespace: &'a str,
    pub(super) companions: &'a [Node],
}

impl Store<'_> {
    pub(super) async fn secret(&self, name: &str) -> Result<FileSet, Diagnostic> {
        let secret = self.find("Secret", name).await?;
        files_of(FileSet::secret(format!("secret/{name}")), &secret["data"], &secret["stringData"])
    }

    pub(super) async fn config_map(&self, name: &str) -> Result<FileSet, Diagnostic> {
        let map = self.find("ConfigMap", name).await?;
        files_of(FileSet::new(format!("configmap/{name}")), &map["binaryData"], &map["data"])
    }

    async fn find(&self, wanted_kind: &str, wanted: &str) -> Result<Node, Diagnostic> {
        let namespace = self.namespace;
        let is_it = |document: &&Node| {
            (kind(document), name(document)) == (wanted_kind, wanted)
                && document["metadata"]["namespace"].as_str().is_none_or(|its| its == namespace)
        };
        if let Some(document) = self.companions.iter().rfind(is_it) {
            return Ok(document.clone());
        }
        let cluster = self.pkg.cluster().await?;
        let found = if wanted_kind == "Secret" {
            cluster.secret(namespace, wanted).await?
        } else {
            cluster.discover().await?;
            cluster.lookup("v1", &ObjectId::new("", wanted_kind, namespace, wanted)).await?
        };
        // Without a name the cluster answers with a list.
        found.filter(|_| !wanted.is_empty()).ok_or_else(|| {
            let place = format!("the request's file nor namespace `{namespace}`");
            Diagnostic::error(format!("the {wanted_kind} `{wanted}` is in neither {place}"))
                .hint("create it, or add it to the file")
        })
    }

    /// The login for `host` in the Secret that a fetch step's `secretRef` names, if it has one.
    pub(super) async fn login(&self, step: &Node, host: &str) -> Result<Option<Login>, Diagnostic> {
        let Some(name) = step["secretRef"]["name"].as_str() else { return Ok(None) };
        let files = self.secret(name).await?;
        let text = |key: &str| files.get(key).map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        if let Some(config) = text(".dockerconfigjson") {
            let config = Node::from_json(config.as_bytes())
                .map_err(|_| Diagnostic::error(format!("{} is not JSON", files.display(".dockerconfigjson"))))?;
            return Ok(docker_login(&config, host));
        }
        match (text("username"), text("password"), text("token")) {
            (Some(username), Some(password), _) => Ok(Some(Login::password(username, password))),
            (_, _, Some(token)) => Ok(Some(Login::Bearer(token))),
            _ => Err(Diagnostic::error(format!("the Secret `{name}` holds no login"))
                .hint("give it `username` and `password`, or `token`, or `.dockerconfigjson`")),
        }
    }
}

fn docker_login(config: &Node, host: &str) -> Option<Login> {
    fn bare(key: &str) -> &str {
        let host = key.rsplit("://").next().and_then(|rest| rest.split('/').next()).unwrap_or(key);
        if host == "index.docker.io" { "docker.io" } else { host }
    }
    let (_, entry) = config["auths"].fields().find(|(key, _)| bare(key) == bare(host))?;
    if let Some((username, password)) = entry["username"].as_str().zip(entry["password"].as_str()) {
        return Some(Login::password(username, password));
    }
    let pair = String::from_utf8(BASE64.decode(entry["auth"].text()).ok()?).ok()?;
    pair.split_once(':').map(|(username, password)| Login::password(username, password))
}

fn files_of(mut files: FileSet, encoded: &Node, plain: &Node) -> Result<FileSet, Diagnostic> {
    let decode = |text: &str| BASE64.decode(text.replace(['\r', '\n'], "")).ok();
    let encoded = encoded.fields().map(|(key, node)| (key, "base64", node.as_str().and_then(decode)));
    let plain = plain.fields().map(|(key, node)| (key, "a string", node.as_str().map(|text| text.as_bytes().to_vec())));
    for (key, form, content) in encoded.chain(plain) {
        let content = content.ok_or_else(|| Diagnostic::error(format!("{} must be {form}", files.display(key))))?;
        files.insert(key, content);
    }
    Ok(files)
}
