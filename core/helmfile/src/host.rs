//! All that reading a helmfile takes from outside.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::SystemTime;
use std::{env, fs, thread};

use pkg_document::{Diagnostic, FileSet};
pub use pkg_kustomize::EntryKind;
use pkg_sops::Keys;
use ring::rand::{SecureRandom, SystemRandom};

use crate::Result;

/// Paths start as the one given to [`read`](crate::read) does, and have `..` only at their start. A helmfile may name
/// any path, so a host that confines it has to check each one.
pub trait Host {
    /// `None` if nothing is at `path`. Symbolic links are followed.
    fn kind(&self, path: &Path) -> Result<Option<EntryKind>>;
    fn read(&self, path: &Path) -> Result<Vec<u8>>;
    /// The names in a directory, in any order.
    fn list(&self, directory: &Path) -> Result<Vec<String>>;
    /// An environment variable.
    fn variable(&self, name: &str) -> Result<Option<String>>;
    /// Runs a program to its end. It is called only if the options allow that.
    fn run(&self, command: &Command) -> Result<Output>;
    /// The keys for files that SOPS encrypted.
    fn keys(&self) -> &Keys;

    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    /// Fills `bytes` from a source that is fit for keys.
    fn fill_random(&self, bytes: &mut [u8]) {
        SystemRandom::new().fill(bytes).expect("the operating system supplies random bytes");
    }
}

/// A program and its arguments, which no shell reads.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Command {
    pub program: String,
    pub arguments: Vec<String>,
    pub directory: PathBuf,
    /// Added to the environment.
    pub variables: Vec<(String, String)>,
    pub input: Vec<u8>,
}

/// This machine's files, environment, programs and keys.
pub struct Machine {
    keys: Keys,
}

impl Machine {
    pub fn new(keys: Keys) -> Self {
        Self { keys }
    }
}

impl Default for Machine {
    fn default() -> Self {
        Self::new(Keys::from_environment(|name| env::var(name).ok()))
    }
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot read {}: {error}", path.display()))
}

impl Host for Machine {
    fn kind(&self, path: &Path) -> Result<Option<EntryKind>> {
        use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
        match fs::metadata(path) {
            Ok(found) => Ok(Some(if found.is_dir() { EntryKind::Directory } else { EntryKind::File })),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename) => Ok(None),
            Err(error) => Err(unreadable(path, &error)),
        }
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        FileSet::read_file(path)
    }

    fn list(&self, directory: &Path) -> Result<Vec<String>> {
        let names = fs::read_dir(directory)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect());
        names.map_err(|error| unreadable(directory, &error))
    }

    fn variable(&self, name: &str) -> Result<Option<String>> {
        Ok(env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
    }

    fn run(&self, command: &Command) -> Result<Output> {
        spawn(command).map_err(|error| Diagnostic::error(format!("cannot run `{}`: {error}", command.program)))
    }

    fn keys(&self) -> &Keys {
        &self.keys
    }
}

fn spawn(command: &Command) -> io::Result<Output> {
    // Platforms differ on whether a relative program starts at the child's directory.
    let program = match command.program.contains('/') {
        true => std::path::absolute(command.directory.join(&command.program))?,
        false => PathBuf::from(&command.program),
    };
    let mut child = std::process::Command::new(program)
        .args(&command.arguments)
        .envs(command.variables.iter().cloned())
        .current_dir(&command.directory)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let input = child.stdin.take();
    thread::scope(|scope| {
        // A program need not read its input, so a failure to write is ignored.
        scope.spawn(|| input.map(|mut input| input.write_all(&command.input)));
        child.wait_with_output()
    })
}

/// What the program printed, if it succeeds.
pub(crate) fn output_of(host: &dyn Host, command: &Command) -> Result<Vec<u8>> {
    let output = host.run(command)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let error = Diagnostic::error(format!("`{}` ended with {}", command.program, output.status));
    let said = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<&str> = said.trim().lines().collect();
    let last = lines[lines.len().saturating_sub(10)..].join("\n");
    Err(if last.is_empty() { error } else { error.note(format!("it said: {last}")) })
}
