//! Processes and directories that cannot outlive this process, however it ends.
//!
//! Destructors do not run for a static or after SIGKILL, but the kernel always closes pipes. So each program has a
//! shell beside it that waits for a pipe from us to close, and then kills their process group.

use std::fs::{self, File};
use std::io::{self, PipeWriter};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::{Result, poll, tools};

/// The program keeps the shell's output, the directory's pipe, open as descriptor 4.
const GUARD: &str = r#"exec 3<&0 4>&1 1>&2; (read -r _ <&3; kill -s KILL 0) & exec "$@" </dev/null 3<&-"#;
const SWEEP: &str = r#"read -r _; rm -rf -- "$0""#;

/// A private temporary directory, which goes once this value and every program started in it have.
pub(crate) struct Scratch {
    pub(crate) path: PathBuf,
    in_use: Option<PipeWriter>,
    sweeper: Option<Child>,
}

pub(crate) struct Process {
    name: &'static str,
    log: PathBuf,
    child: Child,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let path = tempfile::Builder::new().prefix("pkg-sandbox-").permissions(private).tempdir()?.keep();
        let (reader, in_use) = io::pipe()?;
        let sweeper = shell(SWEEP).arg(&path).stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { path, in_use: Some(in_use), sweeper: Some(sweeper) })
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path.join(name);
        fs::write(&path, content)?;
        Ok(path)
    }

    /// Starts a program here, with an environment that names no proxy. Its output goes to `NAME.log`.
    pub(crate) fn spawn(&self, name: &'static str, arguments: &[String]) -> Result<Process> {
        let log = self.path.join(format!("{name}.log"));
        let mut command = shell(GUARD);
        command.arg(name).arg(tools::find(name)?).args(arguments).current_dir(&self.path);
        command.env("HOME", &self.path).env("OTEL_TRACES_EXPORTER", "none");
        // They are written in Go, and by default spend much of their time collecting garbage.
        command.env("GOGC", "400").env("GOMEMLIMIT", "2GiB");
        let in_use = self.in_use.as_ref().expect("only `drop` takes it").try_clone()?;
        command.stdin(Stdio::piped()).stdout(in_use).stderr(File::options().create(true).append(true).open(&log)?);
        Ok(Process { name, log, child: command.spawn()? })
    }
}

/// Waits for the programs, so it must be dropped after them.
impl Drop for Scratch {
    fn drop(&mut self) {
        self.in_use = None;
        let _ = self.sweeper.take().map(|mut sweeper| sweeper.wait());
    }
}

/// In a process group of its own, so that a signal to ours does not end it before it has cleaned up.
fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).process_group(0).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

impl Process {
    /// Waits for `ready`. If the program ends first, the error quotes its log.
    pub(crate) fn until(&mut self, mut ready: impl FnMut() -> bool) -> Result<()> {
        let outcome = poll(|| match self.child.try_wait() {
            Ok(None) => ready().then_some(true),
            _ => Some(false),
        });
        if outcome == Some(true) {
            return Ok(());
        }
        Err(format!("{} did not become ready; its log ends:\n{}", self.name, tail(&self.log)).into())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.child.wait();
    }
}

fn tail(log: &Path) -> String {
    let text = fs::read_to_string(log).unwrap_or_default();
    let lines: Vec<&str> = text.lines().collect();
    lines[lines.len().saturating_sub(15)..].join("\n")
}

/// A free port from below the range that the kernel hands out, so that no outgoing connection takes it meanwhile.
pub(crate) fn free_port() -> Result<u16> {
    let mut candidates = (0..1000).map(|_| 10_000 + u16::from_le_bytes(crate::tls::random()) % 20_000);
    Ok(candidates.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).ok_or("no port is free")?)
}
