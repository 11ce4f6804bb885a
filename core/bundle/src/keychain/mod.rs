//! A file in the form of Docker's `config.json`, which Helm and Podman use too, with the helpers that it names.

mod helper;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD, STANDARD};
use pkg_document::Diagnostic;
use serde_json::{Value, json};

use self::helper::Helper;
use crate::credentials::Scope;
use crate::disk::{make_parent, read_if_present, unwritable, write_with_mode};
use crate::{BOM, Client, Login, Result, blocking};

/// The fields of an entry that make up its login. Others, such as `email`, are kept when the login changes.
const LOGIN_FIELDS: [&str; 5] = ["auth", "username", "password", "identitytoken", "registrytoken"];

pub(crate) struct Keychain<'a> {
    client: &'a Client,
    path: PathBuf,
    config: Value,
}

/// The logins in the text of a Docker config, by their keys, as [`crate::Settings::logins`] takes them. `name` is what
/// messages call the text. No helper is run.
pub fn logins_in_config(name: &str, text: &[u8]) -> Result<Vec<(String, Login)>> {
    let config = parse(name, text)?;
    // One damaged entry must not keep the others from being used.
    Ok(entries(&config["auths"]).filter_map(|(key, entry)| Some((key.into(), login_of(entry).ok()??))).collect())
}

impl<'a> Keychain<'a> {
    /// A file that does not exist is empty.
    pub(crate) fn open(client: &'a Client, path: &Path) -> Result<Self> {
        // Writing replaces the file, which must not cut a link to it.
        let linked = || Some(path.parent()?.join(fs::read_link(path).ok()?));
        let path = fs::canonicalize(path).ok().or_else(linked).unwrap_or_else(|| path.into());
        let config = read(&path)?;
        Ok(Self { client, path, config })
    }

    /// The login whose key covers most of `place`, and the scope of that key.
    pub(crate) async fn get(&self, place: &Scope) -> Result<Option<(Scope, Login)>> {
        let (host, mut keys) = (place.whole_host().key(), place.select(entries(&self.config["auths"])));
        // A helper may know a host that the file does not list.
        if !keys.iter().any(|(key, _)| *key == host) {
            let after_paths = keys.iter().take_while(|(key, _)| !Scope::parse(key).is_whole_host()).count();
            keys.insert(after_paths, (&host, &Value::Null));
        }
        for (key, entry) in keys {
            let from_helper = match self.helper(place) {
                Some(helper) => helper.get(key).await?,
                None => None,
            };
            let damaged = |()| {
                let error = Diagnostic::error(format!("the login for {key} in {} is damaged", self.path.display()));
                error.hint("log in again")
            };
            if let Some(login) = from_helper.map_or_else(|| login_of(entry).map_err(damaged), |it| Ok(Some(it)))? {
                return Ok(Some((Scope::parse(key), login)));
            }
        }
        Ok(None)
    }

    /// Changes one entry and no other. Returns where the login went: the helper's name or the file's path.
    pub(crate) async fn store(&self, scope: &Scope, login: &Login) -> Result<String> {
        let key = scope.key();
        let (field, place) = match self.helper(scope) {
            Some(helper) if helper.store(&key, login).await? => (None, helper.program),
            _ => (Some(field_of(login)), self.path.display().to_string()),
        };
        self.change(|config| {
            let mut entry = config["auths"][&key].as_object().cloned().unwrap_or_default();
            entry.retain(|name, _| !LOGIN_FIELDS.contains(&name.as_str()));
            entry.extend(field);
            config["auths"][&key] = entry.into();
        })
        .await?;
        Ok(place)
    }

    /// Removes the login of this scope, under each spelling of its key. Returns whether there was one.
    pub(crate) async fn erase(&self, scope: &Scope) -> Result<bool> {
        let listed = entries(&self.config["auths"]).map(|(key, _)| key).filter(|key| Scope::parse(key) == *scope);
        let (listed, own_key): (Vec<&str>, _) = (listed.collect(), scope.key());
        let mut found = !listed.is_empty();
        if let Some(helper) = self.helper(scope) {
            for key in listed.iter().copied().filter(|key| *key != own_key).chain([own_key.as_str()]) {
                found |= helper.erase(key).await?;
            }
        }
        if !listed.is_empty() {
            self.change(|config| {
                if let Some(auths) = config["auths"].as_object_mut() {
                    auths.retain(|key, _| !listed.contains(&key.as_str()));
                }
            })
            .await?;
        }
        Ok(found)
    }

    /// Reads the file anew under a lock, so that of two logins at one moment neither is lost.
    async fn change(&self, change: impl FnOnce(&mut Value)) -> Result<()> {
        let directory = make_parent(&self.path).and_then(File::open).map_err(|error| unwritable(&self.path, &error))?;
        // The file itself is replaced, so its directory is locked. Some network file systems cannot do that, and
        // there the login is stored without a lock, as Docker stores it.
        let locking = blocking(move || Ok((directory.lock(), directory)));
        let _lock = self.client.wait_for(&format!("the lock on {}", self.path.display()), locking).await??;
        let mut config = read(&self.path)?;
        change(&mut config);
        write_with_mode(&self.path, format!("{config:#}\n").as_bytes(), 0o600)
    }

    /// An empty name in `credHelpers` exempts a host from `credsStore`.
    fn helper(&self, place: &Scope) -> Option<Helper<'a>> {
        let named = place.select(entries(&self.config["credHelpers"])).into_iter().next().map(|(_, name)| name);
        let name = text(named.unwrap_or(&self.config["credsStore"]))?;
        Some(Helper { client: self.client, program: format!("docker-credential-{name}"), config: self.path.clone() })
    }
}

fn read(path: &Path) -> Result<Value> {
    parse(&path.display().to_string(), &read_if_present(path)?.unwrap_or_default())
}

fn parse(name: &str, text: &[u8]) -> Result<Value> {
    let text = text.strip_prefix(BOM).unwrap_or(text);
    if text.trim_ascii().is_empty() {
        return Ok(json!({}));
    }
    let config: Value =
        serde_json::from_slice(text).map_err(|error| Diagnostic::error(format!("{name} is not JSON: {error}")))?;
    let is_map = |value: &Value| value.is_object() || value.is_null();
    if !is_map(&config) || !is_map(&config["auths"]) {
        return Err(Diagnostic::error(format!("{name} is not a Docker config: expected a map of `auths`")));
    }
    Ok(config)
}

fn entries(section: &Value) -> impl Iterator<Item = (&str, &Value)> {
    section.as_object().into_iter().flatten().map(|(key, entry)| (key.as_str(), entry))
}

/// Fails if the entry's `auth` cannot be decoded.
fn login_of(entry: &Value) -> std::result::Result<Option<Login>, ()> {
    if let Some(token) = text(&entry["identitytoken"]) {
        return Ok(Some(Login::IdentityToken(token.into())));
    }
    if let Some(token) = text(&entry["registrytoken"]) {
        return Ok(Some(Login::Bearer(token.into())));
    }
    let spelled_out = text(&entry["username"]).zip(text(&entry["password"]));
    let Some(encoded) = text(&entry["auth"]) else {
        return Ok(spelled_out.map(|(username, password)| Login::password(username, password)));
    };
    // Go's decoder skips line breaks, which `base64` puts into long tokens, and the kubelet needs no padding.
    // It also ignores the spare bits of the last character.
    let decoder = GeneralPurpose::new(&base64::alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let decoded = decoder.decode(encoded.replace(['\r', '\n', '='], "")).ok();
    let decoded = decoded.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default();
    let (username, password) = decoded.split_once(':').or(spelled_out).ok_or(())?;
    Ok(Some(Login::password(username, password.trim_matches('\0'))))
}

fn field_of(login: &Login) -> (String, Value) {
    let (name, value) = match login {
        Login::Password { username, password } => ("auth", STANDARD.encode(format!("{username}:{password}"))),
        Login::IdentityToken(token) => ("identitytoken", token.clone()),
        Login::Bearer(token) => ("registrytoken", token.clone()),
    };
    (name.into(), value.into())
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
