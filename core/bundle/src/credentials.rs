//! Logins as Docker keeps them: in its `config.json`, or with the helper program that the file names.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fmt, fs};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pkg_document::Diagnostic;
use reqwest::header::HeaderValue;
use serde_json::{Value, json};

use crate::Result;
use crate::disk::{read_if_present, write_with_mode};

/// The user's name under which a helper keeps an identity token.
const TOKEN_USER: &str = "<token>";
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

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
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Login(hidden)")
    }
}

/// `config.json` in `DOCKER_CONFIG`, else in `~/.docker`.
pub fn docker_config_path() -> Option<PathBuf> {
    let named = env::var_os("DOCKER_CONFIG").filter(|directory| !directory.is_empty()).map(PathBuf::from);
    Some(named.or_else(|| Some(env::home_dir()?.join(".docker")))?.join("config.json"))
}

/// The host that a key of the config stands for. Old keys are URLs, and Docker Hub has several names.
pub(crate) fn canonical_host(key: &str) -> &str {
    let rest = key.split_once("://").map_or(key, |(_, rest)| rest);
    match rest.split('/').next().unwrap_or(rest) {
        "index.docker.io" | "registry-1.docker.io" => "docker.io",
        host => host,
    }
}

/// Docker's config, as it concerns one host.
pub(crate) struct Keychain {
    path: PathBuf,
    config: Value,
    key: String,
}

impl Keychain {
    pub(crate) fn open(path: &Path, host: &str) -> Result<Self> {
        // Writing replaces the file, which must not cut a link to it.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let config = match read_if_present(&path)?.filter(|text| !text.trim_ascii().is_empty()) {
            Some(text) => serde_json::from_slice(&text)
                .map_err(|error| Diagnostic::error(format!("{} is not JSON: {error}", path.display())))?,
            None => json!({}),
        };
        let is_map = |value: &Value| value.is_object() || value.is_null();
        if !is_map(&config) || !is_map(&config["auths"]) {
            return Err(Diagnostic::error(format!(
                "{} is not a Docker config: expected a map of `auths`",
                path.display()
            )));
        }
        let key = match canonical_host(host) {
            "docker.io" => DOCKER_HUB_KEY,
            host => host,
        };
        Ok(Self { path, config, key: key.into() })
    }

    pub(crate) fn get(&self) -> Result<Option<Login>> {
        if let Some(answer) = self.ask_helper("get", &self.key)? {
            let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
            match (text(&answer["Username"]), text(&answer["Secret"])) {
                (Some(TOKEN_USER), Some(token)) => return Ok(Some(Login::IdentityToken(token.into()))),
                (username, Some(password)) => return Ok(Some(Login::password(username.unwrap_or_default(), password))),
                _ => {}
            }
        }
        let Some(entry) = self.entry("auths") else { return Ok(None) };
        if let Some(token) = text(&entry["identitytoken"]) {
            return Ok(Some(Login::IdentityToken(token.into())));
        }
        if let Some(token) = text(&entry["registrytoken"]) {
            return Ok(Some(Login::Bearer(token.into())));
        }
        let Some(encoded) = text(&entry["auth"]) else {
            return Ok(text(&entry["username"])
                .zip(text(&entry["password"]))
                .map(|(user, word)| Login::password(user, word)));
        };
        let decoded = STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        match decoded.as_ref().and_then(|pair| pair.split_once(':')) {
            Some((username, password)) => Ok(Some(Login::password(username, password))),
            None => {
                let error =
                    Diagnostic::error(format!("the login for {} in {} is damaged", self.key, self.path.display()));
                Err(error.hint("run `pkg login` again"))
            }
        }
    }

    /// Returns where the login went: the helper's name or the file's path.
    pub(crate) fn store(mut self, login: &Login) -> Result<String> {
        let (entry, pair) = match login {
            Login::Password { username, password } => (
                json!({"auth": STANDARD.encode(format!("{username}:{password}"))}),
                Some((username.as_str(), password)),
            ),
            Login::IdentityToken(token) => (json!({"identitytoken": token}), Some((TOKEN_USER, token))),
            Login::Bearer(token) => (json!({"registrytoken": token}), None),
        };
        let (entry, place) = match self.helper().zip(pair) {
            Some((helper, (username, secret))) => {
                self.ask_helper(
                    "store",
                    &json!({"ServerURL": self.key, "Username": username, "Secret": secret}).to_string(),
                )?;
                (json!({}), helper)
            }
            None => (entry, self.path.display().to_string()),
        };
        self.forget();
        self.config["auths"][&self.key] = entry;
        self.save().map(|()| place)
    }

    /// Returns whether there was a login.
    pub(crate) fn erase(mut self) -> Result<bool> {
        let in_helper = self.ask_helper("get", &self.key)?.is_some() && self.ask_helper("erase", &self.key)?.is_some();
        let in_file = self.forget();
        if in_file {
            self.save()?;
        }
        Ok(in_helper || in_file)
    }

    fn forget(&mut self) -> bool {
        let Some(auths) = self.config.get_mut("auths").and_then(Value::as_object_mut) else { return false };
        let before = auths.len();
        auths.retain(|key, _| canonical_host(key) != canonical_host(&self.key));
        auths.len() < before
    }

    fn save(&self) -> Result<()> {
        write_with_mode(&self.path, format!("{:#}\n", self.config).as_bytes(), 0o600)
    }

    fn entry(&self, section: &str) -> Option<&Value> {
        let entries = self.config[section].as_object()?;
        let alike = || entries.iter().find(|(key, _)| canonical_host(key) == canonical_host(&self.key));
        entries.get(&self.key).or_else(|| alike().map(|(_, entry)| entry))
    }

    fn helper(&self) -> Option<String> {
        text(self.entry("credHelpers").unwrap_or(&self.config["credsStore"]))
            .map(|name| format!("docker-credential-{name}"))
    }

    /// The helper's output, or nothing if there is no helper or it knows no login.
    fn ask_helper(&self, action: &str, input: &str) -> Result<Option<Vec<u8>>> {
        let Some(helper) = self.helper() else { return Ok(None) };
        let run = || {
            let mut command = Command::new(&helper);
            let mut child =
                command.arg(action).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            // A helper that does not read its input still says by its status how it fared.
            let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
            child.wait_with_output()
        };
        let output = run().map_err(|error| {
            let error = Diagnostic::error(format!("cannot run {helper}: {error}"));
            error.hint(format!("install it, or take it out of {}", self.path.display()))
        })?;
        if output.status.success() {
            return Ok(Some(output.stdout));
        }
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let error = Diagnostic::error(format!("`{helper} {action}` failed for {} with {}", self.key, output.status));
        match action {
            // It may quote its input, which holds the password.
            "store" => Err(error),
            _ if said.contains("credentials not found") => Ok(None),
            _ if said.contains("Secret") => Err(error),
            _ => Err(error.note(said.trim())),
        }
    }
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
