//! Names of registries, and of one package's place in them.

use std::fmt;
use std::path::PathBuf;

use pkg_document::{Diagnostic, Remedy};
use reqwest::Url;

use crate::Result;

/// A place that holds packages by name. It prints in a form that [`Registry::parse`] reads back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Registry {
    /// `host` may have a port; `prefix` may be empty.
    Server { host: String, prefix: String },
    /// An absolute path, which holds an OCI layout for each package.
    Directory(PathBuf),
}

/// All versions of one package. It prints as `oci://host/path`, or as `oci:///path` for a layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Repository {
    Server { host: String, path: String },
    Layout(PathBuf),
}

impl Registry {
    /// Reads `host[:port][/prefix]`, with or without `oci://`, or a directory.
    ///
    /// Without `oci://`, a host has a dot or a port, or is `localhost`.
    pub fn parse(text: &str) -> Result<Self> {
        if text.is_empty() {
            return Err(
                Diagnostic::error("the registry's name is empty").hint("write host[:port][/prefix], or a directory")
            );
        }
        let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
        let (host, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        let is_host = match scheme {
            "" => !host.starts_with('.') && (host.contains(['.', ':']) || host == "localhost"),
            "oci" | "https" => !rest.starts_with('/'),
            _ => {
                let error = Diagnostic::error(format!("a registry's name cannot begin with {scheme}://"));
                return Err(error.hint("write host[:port][/prefix], and pass --plain-http if it has no TLS"));
            }
        };
        if !is_host {
            let absolute = std::path::absolute(rest);
            return absolute
                .map(Self::Directory)
                .map_err(|error| Diagnostic::error(format!("invalid registry: {error}")));
        }
        let (host, prefix) = (parse_host(host)?, prefix.trim_end_matches('/'));
        if !prefix.is_empty() {
            check_name(prefix)?;
        }
        Ok(Self::Server { host, prefix: prefix.into() })
    }

    pub fn repository(&self, name: &str) -> Result<Repository> {
        check_name(name)?;
        Ok(match self {
            Self::Server { host, prefix } => Repository::Server {
                host: host.clone(),
                path: format!("{prefix}/{name}").trim_start_matches('/').into(),
            },
            Self::Directory(directory) => Repository::Layout(directory.join(name)),
        })
    }
}

impl Repository {
    /// Reads what follows `oci://`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        match text.split_once('/') {
            Some(("", path)) => {
                check_name(path.rsplit('/').next().unwrap_or(path))?;
                Ok(Self::Layout(text.into()))
            }
            Some((host, path)) => Registry::Server { host: parse_host(host)?, prefix: String::new() }.repository(path),
            None => {
                let error = Diagnostic::error(format!("oci://{} names no package", parse_host(text)?));
                Err(error.hint("write oci://host/name, or oci://host/team/name@1.2"))
            }
        }
    }

    /// The last part of the path.
    pub fn name(&self) -> &str {
        match self {
            Self::Server { path, .. } => path.rsplit('/').next().unwrap_or(path),
            Self::Layout(path) => path.file_name().and_then(|name| name.to_str()).unwrap_or_default(),
        }
    }
}

fn parse_host(text: &str) -> Result<String> {
    if text.contains('@') {
        return Err(Diagnostic::error("a registry's name cannot hold a user or password")
            .remedy(Remedy::Login, "use `pkg login`"));
    }
    let plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte));
    if !plain || text.ends_with(':') || Url::parse(&format!("https://{text}")).is_err() {
        return Err(Diagnostic::error(format!("`{text}` is not a host")).hint("write host or host:port"));
    }
    Ok(text.to_ascii_lowercase())
}

/// Checks a repository's name by the rules of the OCI distribution specification.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let letter = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let separator = |text: &str| matches!(text, "." | "_" | "__") || text.chars().all(|c| c == '-');
    let valid = |part: &str| part.starts_with(letter) && part.ends_with(letter) && part.split(letter).all(separator);
    if name.len() <= 255 && name.split('/').all(valid) {
        return Ok(());
    }
    let error = Diagnostic::error(format!("`{name}` is not a name that a registry takes"));
    Err(error.hint("use lower-case letters and digits, with `-`, `_` or `.` between them"))
}

pub(crate) fn check_tag(tag: &str) -> Result<()> {
    let plain = tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if plain && (1..=128).contains(&tag.len()) && !tag.starts_with(['.', '-']) {
        return Ok(());
    }
    let error = Diagnostic::error(format!("`{tag}` is not a tag"));
    Err(error.hint("a tag is up to 128 letters, digits, `.`, `_` and `-`; a range goes after `@`"))
}

impl fmt::Display for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server { host, prefix } if prefix.is_empty() => write!(f, "oci://{host}"),
            Self::Server { host, prefix } => write!(f, "oci://{host}/{prefix}"),
            Self::Directory(path) => path.display().fmt(f),
        }
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server { host, path } => write!(f, "oci://{host}/{path}"),
            Self::Layout(path) => write!(f, "oci://{}", path.display()),
        }
    }
}
