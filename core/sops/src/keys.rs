//! The private keys that may open a file's data key.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use age::armor::ArmoredReader;
use pkg_document::{Diagnostic, ErrorKind, FileSet, Source, some_of};

use crate::cipher::DataKey;
use crate::metadata::{KeyGroup, Metadata};
use crate::shamir;

/// Variables that name a source of keys that only the `sops` program can use.
const KEY_COMMANDS: [&str; 2] = ["SOPS_AGE_KEY_CMD", "SOPS_AGE_SSH_PRIVATE_KEY_CMD"];

/// Where keys come from. No file is read until a key is needed. Clones share what was read.
#[derive(Clone, Default)]
pub struct Keys {
    places: Vec<Place>,
    /// The `sops` program, if it may be run.
    pub(crate) program: Option<PathBuf>,
    is_of_machine: bool,
    has_key_command: bool,
    loaded: Arc<OnceLock<Loaded>>,
}

#[derive(Clone)]
enum Place {
    Text { name: &'static str, text: String },
    File { path: PathBuf, is_optional: bool },
}

#[derive(Default)]
struct Loaded {
    identities: Vec<Box<dyn age::Identity + Send + Sync>>,
    /// Whether a key was found that takes a passphrase or a plugin, or is of a kind that only `sops` reads.
    needs_program: bool,
    /// What was wrong with a place, in words that quote none of its content.
    problems: Vec<String>,
}

impl std::fmt::Debug for Keys {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Keys").field("program", &self.program).finish_non_exhaustive()
    }
}

impl Keys {
    /// The age and SSH keys of this machine, from the places in which `sops` looks. `variable` reads the environment.
    /// For other keys, the `sops` on `PATH` is run.
    pub fn from_environment(variable: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let home = variable(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).map(PathBuf::from);
        let config = if cfg!(windows) {
            variable("APPDATA").map(PathBuf::from)
        } else {
            let default = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
            variable("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(home.as_ref()?.join(default)))
        };
        let named = ["SOPS_AGE_KEY_FILE", "SOPS_AGE_SSH_PRIVATE_KEY_FILE"].into_iter().filter_map(variable);
        let ssh = home.iter().flat_map(|home| [home.join(".ssh/id_ed25519"), home.join(".ssh/id_rsa")]);
        let usual = config.map(|directory| directory.join("sops/age/keys.txt")).into_iter().chain(ssh);

        let mut places =
            Vec::from_iter(variable("SOPS_AGE_KEY").map(|text| Place::Text { name: "SOPS_AGE_KEY", text }));
        places.extend(named.map(|path| Place::File { path: path.into(), is_optional: false }));
        places.extend(usual.map(|path| Place::File { path, is_optional: true }));
        Self {
            places,
            program: Some("sops".into()),
            is_of_machine: true,
            has_key_command: KEY_COMMANDS.into_iter().any(|name| variable(name).is_some()),
            loaded: Arc::default(),
        }
    }

    /// The keys in the given texts, each an age key file or an SSH private key. Nothing is read from the machine, and
    /// no program is run.
    pub fn from_text<S: Into<String>>(texts: impl IntoIterator<Item = S>) -> Self {
        let places = texts.into_iter().map(|text| Place::Text { name: "the given key", text: text.into() });
        Self { places: places.collect(), ..Self::default() }
    }

    /// Sets the `sops` program that is run for the keys that are not read here. With `None`, no program is run.
    pub fn with_program(self, program: Option<PathBuf>) -> Self {
        Self { program, ..self }
    }

    fn loaded(&self) -> &Loaded {
        self.loaded.get_or_init(|| {
            let mut loaded = Loaded::default();
            for place in &self.places {
                match place {
                    Place::Text { name, text } => loaded.add(name, text),
                    Place::File { path, is_optional: true } if !path.exists() => {}
                    Place::File { path, .. } => loaded.add_file(path),
                }
            }
            loaded
        })
    }

    pub(crate) fn data_key(&self, metadata: &Metadata) -> Option<DataKey> {
        let mut shares: Vec<_> =
            metadata.groups.iter().filter_map(|group| self.open(group)).take(metadata.threshold).collect();
        if shares.len() < metadata.threshold {
            return None;
        }
        if metadata.groups.len() == 1 { shares.pop()? } else { shamir::combine(&shares)? }.try_into().ok()
    }

    /// The group's share of the data key.
    fn open(&self, group: &KeyGroup) -> Option<Vec<u8>> {
        group.age.iter().find_map(|entry| {
            let decryptor = age::Decryptor::new(ArmoredReader::new(entry.armored.as_bytes())).ok()?;
            let identities = self.loaded().identities.iter().map(|identity| identity.as_ref() as &dyn age::Identity);
            let mut share = Vec::new();
            decryptor.decrypt(identities).ok()?.take(64).read_to_end(&mut share).ok()?;
            Some(share)
        })
    }

    /// Whether `sops` could have a key for this file that was not tried here.
    pub(crate) fn program_may_help(&self, metadata: &Metadata) -> bool {
        self.has_key_command
            || self.loaded().needs_program
            || metadata.groups.iter().any(|group| !group.others.is_empty())
    }

    /// The error for a file that none of the keys opens.
    pub(crate) fn missing(&self, metadata: &Metadata) -> Diagnostic {
        let loaded = self.loaded();
        let recipients: Vec<String> =
            metadata.groups.iter().flat_map(|group| &group.age).map(|entry| entry.recipient.clone()).collect();
        let mut others: Vec<&str> = metadata.groups.iter().flat_map(|group| group.others.clone()).collect();
        others.sort_unstable();
        others.dedup();

        let cause = if loaded.identities.is_empty() || recipients.is_empty() {
            "it is encrypted with SOPS, and no key for it was found"
        } else {
            "it is encrypted with SOPS, for other keys than those that were found"
        };
        let mut error = Diagnostic::error(cause).of_kind(ErrorKind::MissingKey);
        if !recipients.is_empty() {
            error = error.note(format!("its age recipients are {}", some_of(&recipients, 4)));
        }
        if !others.is_empty() {
            error = error.note(format!("its keys in {} need the `sops` program", others.join(" and ")));
        }
        if metadata.groups.len() > 1 {
            let (needed, all) = (metadata.threshold, metadata.groups.len());
            error = error.note(format!("it takes a key from each of {needed} of its {all} key groups"));
        }
        error = loaded.problems.iter().fold(error, Diagnostic::note);
        match (recipients.is_empty(), self.is_of_machine) {
            (false, true) => error.hint("set SOPS_AGE_KEY_FILE to the file that holds a recipient's private key"),
            (false, false) => error.hint("supply the private key of one of the recipients"),
            (true, true) => error.hint("check that `sops decrypt FILE` works on this machine"),
            (true, false) => error.hint("add an age recipient with `sops updatekeys FILE`, and supply its key"),
        }
    }
}

impl Loaded {
    fn add_file(&mut self, path: &Path) {
        let name = path.display().to_string();
        match FileSet::read_file(path) {
            Ok(bytes) => match Source::decode(&name, &bytes) {
                Ok(text) => self.add(&name, text),
                // A key file that age encrypted with a passphrase is binary.
                Err(_) => self.needs_program = true,
            },
            Err(error) => self.problems.push(error.message().to_owned()),
        }
    }

    fn add(&mut self, name: &str, text: &str) {
        let text = crate::without_bom(text).trim_start();
        if text.starts_with("-----BEGIN") {
            match age::ssh::Identity::from_buffer(text.as_bytes(), None) {
                Ok(identity @ age::ssh::Identity::Unencrypted(_)) => self.identities.push(Box::new(identity)),
                _ => self.needs_program = true,
            }
            return;
        }
        let lines = text.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with('#'));
        for (index, word) in lines.flat_map(|(index, line)| line.split_whitespace().map(move |word| (index, word))) {
            match word.parse::<age::x25519::Identity>() {
                Ok(identity) => self.identities.push(Box::new(identity)),
                Err(_) if word.starts_with("AGE-PLUGIN-") || word.starts_with("AGE-SECRET-KEY-PQ-") => {
                    self.needs_program = true;
                }
                Err(_) => return self.problems.push(format!("line {} of {name} is not an age private key", index + 1)),
            }
        }
    }
}
