//! Logins: what they are, and where Docker, Helm and Podman keep them.

mod scope;

use std::path::PathBuf;
use std::{env, fmt};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::HeaderValue;

pub(crate) use self::scope::{Scope, canonical_host};

#[derive(Clone, PartialEq, Eq)]
pub enum Login {
    Password {
        username: String,
        password: String,
    },
    /// An OAuth refresh token, which the registry's token service exchanges.
    IdentityToken(String),
    /// A token that the registry takes as it is.
    Bearer(String),
}

impl Login {
    pub fn password(username: impl Into<String>, password: impl Into<String>) -> Self {
        Self::Password { username: username.into(), password: password.into() }
    }

    /// The `Authorization` header, for the logins that can be sent as they are.
    pub(crate) fn header(&self) -> Option<HeaderValue> {
        let text = match self {
            Self::Password { username, password } => {
                format!("Basic {}", STANDARD.encode(format!("{username}:{password}")))
            }
            Self::Bearer(token) => format!("Bearer {token}"),
            Self::IdentityToken(_) => return None,
        };
        let mut value = HeaderValue::try_from(text).ok()?;
        value.set_sensitive(true);
        Some(value)
    }

    pub(crate) fn username(&self) -> Option<&str> {
        match self {
            Self::Password { username, .. } => Some(username),
            Self::IdentityToken(_) | Self::Bearer(_) => None,
        }
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Login(hidden)")
    }
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn in_home(path: &str) -> Option<PathBuf> {
    Some(env::home_dir()?.join(path))
}

/// `config.json` in `DOCKER_CONFIG`, else in `~/.docker`.
pub fn docker_config_path() -> Option<PathBuf> {
    Some(path_in("DOCKER_CONFIG").or_else(|| in_home(".docker"))?.join("config.json"))
}

fn helm_config_directory() -> Option<PathBuf> {
    let default = if cfg!(target_os = "macos") { "Library/Preferences" } else { ".config" };
    path_in("HELM_CONFIG_HOME").or_else(|| Some(path_in("XDG_CONFIG_HOME").or_else(|| in_home(default))?.join("helm")))
}

/// The file that `helm repo add` writes.
pub fn helm_repositories_path() -> Option<PathBuf> {
    path_in("HELM_REPOSITORY_CONFIG").or_else(|| Some(helm_config_directory()?.join("repositories.yaml")))
}

/// The files that `helm registry login` and `podman login` write, in the order in which they are searched.
pub fn other_auth_files() -> Vec<PathBuf> {
    const PODMAN: &str = "containers/auth.json";
    let helm = path_in("HELM_REGISTRY_CONFIG").or_else(|| Some(helm_config_directory()?.join("registry/config.json")));
    let podman = path_in("REGISTRY_AUTH_FILE")
        .or_else(|| Some(path_in("XDG_RUNTIME_DIR")?.join(PODMAN)))
        // Most users may not even look into this directory, which is worth no warning.
        .or_else(|| Some(PathBuf::from(format!("/run/containers/{}/auth.json", user_id()?))).filter(|it| it.is_file()));
    let lasting = path_in("XDG_CONFIG_HOME").or_else(|| in_home(".config")).map(|directory| directory.join(PODMAN));
    [helm, podman, lasting].into_iter().flatten().collect()
}

fn user_id() -> Option<u32> {
    #[cfg(target_os = "linux")]
    return std::fs::metadata("/proc/self").ok().map(|process| std::os::unix::fs::MetadataExt::uid(&process));
    #[cfg(not(target_os = "linux"))]
    None
}
