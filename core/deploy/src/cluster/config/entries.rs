//! The contexts, clusters and users of a kubeconfig.
//!
//! As in client-go, null stands for an absent field, an unknown field is ignored, and a value of the wrong type is an
//! error. These types hold credentials, so none of them can be printed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD};
use pkg_document::{Diagnostic, FileSet, Node, Origin};

use super::Result;

/// Like Go's decoder, it ignores the spare bits of the last character.
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

/// The name of the cluster's extension that a credential plugin is given.
const EXEC_EXTENSION: &str = "client.authentication.k8s.io/exec";

#[derive(Clone, Default)]
pub(crate) struct Context {
    pub(crate) cluster: String,
    pub(crate) user: String,
    pub(crate) namespace: String,
}

/// What a kubeconfig calls a cluster.
#[derive(Clone, Default)]
pub(crate) struct Server {
    pub(crate) url: String,
    pub(crate) authority: Material,
    pub(crate) insecure: bool,
    pub(crate) tls_server_name: String,
    pub(crate) proxy_url: String,
    pub(crate) disable_compression: bool,
    pub(crate) exec_extension: Node,
}

#[derive(Clone, Default)]
pub(crate) struct User {
    pub(crate) certificate: Material,
    pub(crate) key: Material,
    pub(crate) token: String,
    pub(crate) token_file: Option<PathBuf>,
    pub(crate) username: String,
    pub(crate) password: String,
    pub(crate) exec: Option<Exec>,
    pub(crate) auth_provider: Option<AuthProvider>,
    pub(crate) as_user: String,
    pub(crate) as_uid: String,
    pub(crate) as_groups: Vec<String>,
    pub(crate) as_extra: Vec<(String, Vec<String>)>,
}

/// A credential plugin.
#[derive(Clone)]
pub(crate) struct Exec {
    pub(crate) api_version: String,
    pub(crate) command: PathBuf,
    pub(crate) args: Vec<String>,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) install_hint: String,
    pub(crate) provide_cluster_info: bool,
    /// `None` if the mode is unknown, or is missing where the API version requires it.
    pub(crate) interactive: Option<Interactive>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Interactive {
    Never,
    IfAvailable,
    Always,
}

#[derive(Clone)]
pub(crate) struct AuthProvider {
    pub(crate) name: String,
    pub(crate) settings: BTreeMap<String, String>,
    /// The kubeconfig and the user that it belongs to, where renewed tokens are stored.
    pub(crate) file: PathBuf,
    pub(crate) user: String,
}

/// A certificate or a key, which a kubeconfig gives as a file or as data.
#[derive(Clone, Default)]
pub(crate) struct Material {
    pub(crate) file: Option<PathBuf>,
    data: Vec<u8>,
}

impl Material {
    pub(crate) fn of_file(path: PathBuf) -> Self {
        Self { file: Some(path), data: Vec::new() }
    }

    pub(crate) fn is_given(&self) -> bool {
        self.file.is_some() || !self.data.is_empty()
    }

    /// What messages call it. `field` is the kubeconfig's field for the file.
    pub(crate) fn name(&self, field: &str) -> String {
        self.file.as_ref().map_or_else(|| format!("the kubeconfig's `{field}-data`"), |it| it.display().to_string())
    }

    /// The content, which is empty if none is given.
    pub(crate) fn read(&self, field: &str) -> Result<Vec<u8>> {
        match &self.file {
            Some(_) if !self.data.is_empty() => {
                Err(Diagnostic::error(format!("the kubeconfig gives both `{field}` and `{field}-data`"))
                    .hint("remove one of them"))
            }
            Some(path) => FileSet::read_file(path).map_err(|error| error.note(format!("that is the `{field}` file"))),
            None => Ok(self.data.clone()),
        }
    }
}

impl Context {
    pub(super) fn read(_name: &str, fields: &Fields<'_>) -> Result<Self> {
        Ok(Self { cluster: fields.text("cluster")?, user: fields.text("user")?, namespace: fields.text("namespace")? })
    }
}

impl Server {
    pub(super) fn read(_name: &str, fields: &Fields<'_>) -> Result<Self> {
        let extensions = fields.maps("extensions")?;
        let for_exec = extensions.iter().find(|extension| extension.node["name"].text() == EXEC_EXTENSION);
        Ok(Self {
            url: fields.text("server")?,
            authority: fields.material("certificate-authority")?,
            insecure: fields.flag("insecure-skip-tls-verify")?,
            tls_server_name: fields.text("tls-server-name")?,
            proxy_url: fields.text("proxy-url")?,
            disable_compression: fields.flag("disable-compression")?,
            exec_extension: for_exec.map(|extension| extension.node["extension"].clone()).unwrap_or_default(),
        })
    }
}

impl User {
    pub(super) fn read(name: &str, fields: &Fields<'_>) -> Result<Self> {
        let (exec, provider, extra) = (fields.map("exec")?, fields.map("auth-provider")?, fields.map("as-user-extra")?);
        Ok(Self {
            certificate: fields.material("client-certificate")?,
            key: fields.material("client-key")?,
            token: fields.text("token")?,
            token_file: fields.path("tokenFile")?,
            username: fields.text("username")?,
            password: fields.text("password")?,
            exec: (!exec.node.is_null()).then(|| Exec::read(&exec)).transpose()?,
            auth_provider: (!provider.node.is_null()).then(|| AuthProvider::read(name, &provider)).transpose()?,
            as_user: fields.text("as")?,
            as_uid: fields.text("as-uid")?,
            as_groups: fields.texts("as-groups")?,
            as_extra: extra.keys().map(|key| Ok((key.to_owned(), extra.texts(key)?))).collect::<Result<_>>()?,
        })
    }
}

impl Exec {
    fn read(fields: &Fields<'_>) -> Result<Self> {
        let (api_version, command) = (fields.text("apiVersion")?, fields.text("command")?);
        let variable = |entry: &Fields<'_>| Ok((entry.text("name")?, entry.text("value")?));
        Ok(Self {
            // A bare name is looked up in `PATH`.
            command: if command.contains('/') { fields.resolve(&command) } else { command.into() },
            args: fields.texts("args")?,
            env: fields.maps("env")?.iter().map(variable).collect::<Result<_>>()?,
            install_hint: fields.text("installHint")?,
            provide_cluster_info: fields.flag("provideClusterInfo")?,
            interactive: match fields.text("interactiveMode")?.as_str() {
                "Never" => Some(Interactive::Never),
                "IfAvailable" => Some(Interactive::IfAvailable),
                "Always" => Some(Interactive::Always),
                "" if !api_version.ends_with("/v1") => Some(Interactive::IfAvailable),
                _ => None,
            },
            api_version,
        })
    }
}

impl AuthProvider {
    fn read(user: &str, fields: &Fields<'_>) -> Result<Self> {
        let config = fields.map("config")?;
        let settings = config.keys().map(|key| Ok((key.to_owned(), config.text(key)?))).collect::<Result<_>>()?;
        Ok(Self { name: fields.text("name")?, settings, file: fields.file.to_owned(), user: user.to_owned() })
    }
}

/// A map of a kubeconfig file, or null.
pub(super) struct Fields<'a> {
    node: &'a Node,
    file: &'a Path,
}

fn wrong_type(name: &str, expected: &str, node: &Node) -> Diagnostic {
    Diagnostic::error(format!("{name} must be {expected}, but has the type {}", node.type_name())).at(node.origin)
}

fn text_of(key: &str, node: &Node) -> Result<String> {
    match node.is_null() || node.as_str().is_some() {
        true => Ok(node.text().to_owned()),
        false => Err(wrong_type(&format!("`{key}`"), "a string", node)),
    }
}

impl<'a> Fields<'a> {
    pub(super) fn of_file(document: &'a Node, file: &'a Path) -> Result<Self> {
        Self { node: document, file }.inner("the file's content", document)
    }

    fn inner(&self, name: &str, node: &'a Node) -> Result<Self> {
        match node.is_null() || node.as_map().is_some() {
            true => Ok(Self { node, file: self.file }),
            false => Err(wrong_type(name, "a map", node)),
        }
    }

    pub(super) fn origin(&self) -> Origin {
        self.node.origin
    }

    fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.node.fields().map(|(key, _)| key)
    }

    pub(super) fn map(&self, key: &str) -> Result<Self> {
        self.inner(&format!("`{key}`"), &self.node[key])
    }

    fn list(&self, key: &str) -> Result<&'a [Node]> {
        let node = &self.node[key];
        match node.is_null() || node.as_seq().is_some() {
            true => Ok(node.items()),
            false => Err(wrong_type(&format!("`{key}`"), "a list", node)),
        }
    }

    pub(super) fn maps(&self, key: &str) -> Result<Vec<Self>> {
        self.list(key)?.iter().map(|item| self.inner(&format!("an item of `{key}`"), item)).collect()
    }

    pub(super) fn text(&self, key: &str) -> Result<String> {
        text_of(key, &self.node[key])
    }

    fn texts(&self, key: &str) -> Result<Vec<String>> {
        self.list(key)?.iter().map(|item| text_of(key, item)).collect()
    }

    fn flag(&self, key: &str) -> Result<bool> {
        let node = &self.node[key];
        let flag = if node.is_null() { Some(false) } else { node.as_bool() };
        flag.ok_or_else(|| wrong_type(&format!("`{key}`"), "true or false", node))
    }

    /// A relative path starts at the kubeconfig's directory.
    fn resolve(&self, path: &str) -> PathBuf {
        let joined = self.file.parent().unwrap_or(self.file).join(path);
        std::path::absolute(&joined).unwrap_or(joined)
    }

    fn path(&self, key: &str) -> Result<Option<PathBuf>> {
        Ok(Some(self.text(key)?).filter(|path| !path.is_empty()).map(|path| self.resolve(&path)))
    }

    fn material(&self, key: &str) -> Result<Material> {
        let data_key = format!("{key}-data");
        let data = BASE64.decode(self.text(&data_key)?.replace(['\r', '\n'], ""));
        let origin = self.node[data_key.as_str()].origin;
        let data = data.map_err(|_| Diagnostic::error(format!("`{data_key}` is not valid base64")).at(origin))?;
        Ok(Material { file: self.path(key)?, data })
    }
}
