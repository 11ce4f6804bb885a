//! Runs KCL's own evaluator: the `kcl` program, else Python's `kcl-lib`.
//!
//! The evaluator can read files and the environment, so only what came from the user's own disk runs unasked.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use pkg_bundle::Digest;
use pkg_document::{Diagnostic, FileSet};
use pkg_render::{Evaluation, Kcl};

const SCRIPT: &str = include_str!("kcl.py");
/// The script's status when Python lacks the library.
const LIBRARY_ABSENT: i32 = 3;

/// All that the evaluator of someone else's module inherits: where programs and Python's libraries are.
const INHERITED: [&str; 4] = ["PATH", "HOME", "PYTHONPATH", "TMPDIR"];

const POLL: Duration = Duration::from_millis(2);
const MAX_LOG_BYTES: u64 = 16 << 20;
const MAX_MEMORY: u64 = 2 << 30;

pub struct Evaluator {
    pub is_allowed: bool,
    pub is_confined: bool,
    /// Whether the package was just read from the user's disk.
    pub is_own: bool,
    /// Whether it came out of a release's record, which others may be able to write.
    pub is_stored: bool,
    /// The directory of the sources that the package only refers to, which are not the user's own.
    pub foreign: PathBuf,
    /// Holds an empty file for each module that this user has run from their own disk.
    pub known: PathBuf,
    pub timeout: Duration,
    /// How long the package's earlier modules ran. The timeout is for all of them together.
    pub spent: Mutex<Duration>,
}

impl Kcl for Evaluator {
    fn evaluate(&self, module: &FileSet, settings: &str) -> Result<Evaluation, Diagnostic> {
        self.check_trust(module)?;
        // The settings hold the user's values.
        let private = tempfile::Builder::new().prefix("pkg-kcl-").permissions(Permissions::from_mode(0o700)).tempdir();
        let private = private.map_err(cannot_run)?;
        let root = fs::canonicalize(private.path()).map_err(cannot_run)?;
        let (directory, output, log) = (root.join("module"), root.join("output.yaml"), root.join("log"));
        pkg_bundle::write_directory(&directory, module)?;
        fs::write(directory.join("kcl.yaml"), settings).map_err(cannot_run)?;

        let mut program = Command::new("kcl");
        program.args(["run", "--setting", "kcl.yaml", "--output"]).arg(&output).current_dir(&directory);
        let status = match self.run(&mut program, &log)? {
            Some(status) => status,
            None => {
                let script = root.join("evaluate.py");
                fs::write(&script, SCRIPT).map_err(cannot_run)?;
                let mut python = Command::new("python3");
                python.args([&script, &directory, &output]).current_dir(&root);
                self.run(&mut python, &log)?
                    .filter(|status| status.code() != Some(LIBRARY_ABSENT))
                    .ok_or_else(absent)?
            }
        };
        if status.code().is_none() {
            return Err(Diagnostic::error(format!("the KCL evaluator was ended by {status}")));
        }
        let read = |path: &Path| FileSet::read_file(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Evaluation {
            yaml: status.success().then(|| read(&output)).transpose()?,
            log: read(&log)?.replace(&format!("{}/", directory.display()), ""),
        })
    }
}

impl Evaluator {
    /// A package among the package's directories keeps what it fetches in a directory of the same name as `foreign`.
    fn is_fetched(&self, module: &FileSet) -> bool {
        let path = Path::new(module.label());
        let inside = self.foreign.parent().and_then(|root| path.strip_prefix(root).ok()).unwrap_or(path);
        inside.iter().any(|step| Some(step) == self.foreign.file_name())
    }

    fn check_trust(&self, module: &FileSet) -> Result<(), Diagnostic> {
        let mark = || pkg_bundle::pack(module).map(|it| self.known.join(Digest::of(&it).to_string().replace(':', "-")));
        if self.is_own && !self.is_fetched(module) {
            // Without the mark, a later upgrade only has to ask for the flag.
            _ = pkg_bundle::write_file(&mark()?, b"");
            return Ok(());
        }
        if self.is_allowed || self.is_stored && mark()?.exists() {
            return Ok(());
        }
        Err(Diagnostic::error("the package holds KCL, and does not come from your own disk")
            .note("KCL can read this machine's files and environment, and put them into objects")
            .hint(match self.is_confined {
                true => "the controller evaluates it only if its operator has started it with --allow-kcl",
                false => "if you trust the package, pass --allow-kcl",
            }))
    }

    /// `None` if there is no such program.
    fn run(&self, command: &mut Command, log: &Path) -> Result<Option<ExitStatus>, Diagnostic> {
        if self.is_confined {
            command.env_clear().envs(std::env::vars_os().filter(|(name, _)| INHERITED.iter().any(|it| name == it)));
        }
        let log = File::create(log).map_err(cannot_run)?;
        let copy = || log.try_clone().map_err(cannot_run);
        let mut child = match command.stdin(Stdio::null()).stdout(copy()?).stderr(copy()?).spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            child => child.map_err(cannot_run)?,
        };
        let mut spent = self.spent.lock().unwrap_or_else(PoisonError::into_inner);
        let started = Instant::now();
        let error = loop {
            if let Some(status) = child.try_wait().map_err(cannot_run)? {
                *spent += started.elapsed();
                return Ok(Some(status));
            }
            if *spent + started.elapsed() > self.timeout {
                let error = Diagnostic::error(format!("the KCL module ran past the limit of {:?}", self.timeout));
                break error.hint("--kcl-timeout sets the limit");
            }
            if log.metadata().is_ok_and(|file| file.len() > MAX_LOG_BYTES) {
                break Diagnostic::error(format!(
                    "the KCL module printed past the limit of {} MiB",
                    MAX_LOG_BYTES >> 20
                ));
            }
            if resident_bytes(child.id()).is_some_and(|bytes| bytes > MAX_MEMORY) {
                break Diagnostic::error(format!(
                    "the KCL module is past the limit of {} GiB of memory",
                    MAX_MEMORY >> 30
                ));
            }
            std::thread::sleep(POLL);
        };
        _ = child.kill();
        _ = child.wait();
        Err(error)
    }
}

/// `None` where there is no `/proc`.
fn resident_bytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

fn cannot_run(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot run the KCL evaluator: {error}"))
}

fn absent() -> Diagnostic {
    Diagnostic::error("the package holds KCL, and KCL's evaluator is not installed")
        .hint("put the `kcl` program from kcl-lang.io on PATH")
        .hint("or run `python3 -m pip install kcl-lib`, with Python 3.11 or later")
}
