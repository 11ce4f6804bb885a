//! Remembers what random and clock functions returned, so that a second rendering gives the same output.

mod ledger;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::ledger::Taint;
pub(crate) use self::ledger::{FileCopy, Ledger};

/// The values that one rendering generated. They are secret.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Generated(BTreeMap<String, Entry>);

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    /// A digest of the call's arguments. It is empty if the value fits any.
    arguments: String,
    parts: Vec<String>,
    /// Seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    renew_at: Option<u64>,
    #[serde(default)]
    lasting: bool,
    /// Whether it is a certificate that was read from the cluster without its key, so that it cannot sign.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    lacks_key: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GeneratedKind {
    /// A random text or a private key, which nothing could make again.
    Password,
    /// A certificate and its key.
    Certificate,
    /// A password's hash, with a random salt.
    Hash,
}

/// What one call gave.
#[derive(Clone, Copy)]
pub struct GeneratedValue<'a> {
    pub call: &'a str,
    pub parts: &'a [String],
    pub lacks_key: bool,
}

fn kind_of(call: &str) -> Option<GeneratedKind> {
    kind_of_function(call.rsplit(' ').nth(1)?)
}

fn kind_of_function(function: &str) -> Option<GeneratedKind> {
    match function {
        "bcrypt" | "htpasswd" => Some(GeneratedKind::Hash),
        "genPrivateKey" | "shuffle" | "uuidv4" => Some(GeneratedKind::Password),
        function if function.starts_with("rand") => Some(GeneratedKind::Password),
        function => function.starts_with("gen").then_some(GeneratedKind::Certificate),
    }
}

/// Whom a certificate is for and for how long, when it was made, and when it is due for renewal.
fn terms(pem: &str) -> Option<(String, u64, u64)> {
    let (_, pem) = x509_parser::pem::parse_x509_pem(pem.as_bytes()).ok()?;
    let certificate = pem.parse_x509().ok()?;
    let names =
        certificate.subject_alternative_name().ok()?.map(|it| it.value.general_names.clone()).unwrap_or_default();
    let (from, to) = (certificate.validity().not_before.timestamp(), certificate.validity().not_after.timestamp());
    let names: std::collections::BTreeSet<String> = names.iter().map(ToString::to_string).collect();
    let days = (to - from + 3600) / (24 * 3600);
    let (made, due) = (u64::try_from(from).ok()?, u64::try_from(from + (to - from) / 3 * 2).ok()?);
    Some((format!("{} {names:?} {days}", certificate.subject()), made, due))
}

impl Generated {
    /// The values of one kind that must last.
    pub fn of_kind(&self, kind: GeneratedKind) -> impl Iterator<Item = GeneratedValue<'_>> {
        let entries = self.0.iter().filter(move |(call, entry)| entry.lasting && kind_of(call) == Some(kind));
        entries.map(|(call, entry)| GeneratedValue { call, parts: &entry.parts, lacks_key: entry.lacks_key })
    }

    pub fn parts(&self, call: &str) -> Option<&[String]> {
        self.0.get(call).map(|entry| entry.parts.as_slice())
    }

    /// Has a call make its value anew.
    pub fn remove(&mut self, call: &str) {
        self.0.remove(call);
    }

    /// Has a call give what it gave in `other`. Returns whether it was made there.
    pub fn take_from(&mut self, other: &Generated, call: &str) -> bool {
        other.0.get(call).map(|entry| self.0.insert(call.to_owned(), entry.clone())).is_some()
    }

    /// Has a call give this password in place of its own.
    pub fn take_password(&mut self, call: &str, password: String) {
        if let Some(entry) = self.0.get_mut(call) {
            (entry.arguments, entry.parts) = (String::new(), vec![password]);
        }
    }

    /// Has a call give this certificate in place of the one that it has just made. `None` if that has other terms, or if
    /// this one is due for renewal.
    pub fn take_certificate(&mut self, call: &str, certificate: String, key: Option<String>) -> Option<()> {
        let entry = self.0.get_mut(call)?;
        let [own, own_key] = &entry.parts[..] else { return None };
        let ((wanted, now, _), (found, _, renew_at)) = (terms(own)?, terms(&certificate)?);
        if wanted != found || renew_at <= now {
            return None;
        }
        let lacks_key = key.is_none();
        let parts = vec![certificate, key.unwrap_or_else(|| own_key.clone())];
        *entry = Entry { arguments: String::new(), parts, renew_at: Some(renew_at), lasting: true, lacks_key };
        Some(())
    }

    /// Only the values that must last: they reached a Secret, a CA bundle or a field that names a credential.
    pub fn lasting(&self) -> Generated {
        let mut kept = self.clone();
        kept.0.retain(|_, entry| entry.lasting);
        kept
    }

    /// The same values, set apart from those of other renderings that they will be kept with.
    pub fn into_scope(self, scope: &str) -> Generated {
        Generated(self.0.into_iter().map(|(key, entry)| (format!("{scope}{key}"), entry)).collect())
    }

    /// The values that [`Generated::into_scope`] put in `scope`, as they were.
    pub fn out_of(&self, scope: &str) -> Generated {
        let entries = self.0.iter().filter_map(|(key, entry)| Some((key.strip_prefix(scope)?.into(), entry.clone())));
        Generated(entries.collect())
    }

    pub fn extend(&mut self, other: Generated) {
        self.0.extend(other.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Debug for Generated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
