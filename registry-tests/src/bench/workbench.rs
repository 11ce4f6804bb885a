//! The directory in which commands run, with none of the real user's settings or caches.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use pkg_registry_tests::{Result, tools};
use tempfile::TempDir;

use crate::ensure;
use crate::stopwatch::{self, Reading};
use crate::table::Sample;

/// Unless `--runs` says otherwise, a row is measured this often, or until it has taken this long.
const MOST_RUNS: usize = 21;
const TIME_FOR_A_ROW: Duration = Duration::from_secs(2);

pub(crate) struct Workbench {
    pkg: PathBuf,
    pub(crate) runs: Option<usize>,
    directory: TempDir,
}

/// A command that has ended as it should.
pub(crate) struct Ran {
    pub(crate) sample: Sample,
    pub(crate) stdout: String,
}

impl Workbench {
    pub(crate) fn new(pkg: PathBuf, runs: Option<usize>) -> Result<Self> {
        let directory = tempfile::Builder::new().prefix("pkg-bench-").tempdir()?;
        let packages = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/bench/packages");
        for name in ["app-chart", "app-ytt", "services"] {
            std::os::unix::fs::symlink(packages.join(name), directory.path().join(name))?;
        }
        Ok(Self { pkg, runs, directory })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: &str) -> Result<()> {
        let path = self.path(name);
        fs::create_dir_all(path.parent().ok_or("a file needs a directory")?)?;
        Ok(fs::write(path, content)?)
    }

    /// Removes a directory, if it is there.
    pub(crate) fn remove(&self, name: &str) -> Result<()> {
        if self.path(name).exists() {
            fs::remove_dir_all(self.path(name))?;
        }
        Ok(())
    }

    pub(crate) fn forget_caches(&self) -> Result<()> {
        self.remove("home")
    }

    /// Measures a command that must succeed, and has no cluster.
    pub(crate) fn run(&self, line: &str) -> Result<Ran> {
        self.run_in(None, 0, line)
    }

    /// Measures a command that must exit with `code`.
    pub(crate) fn run_in(&self, kubeconfig: Option<&Path>, code: i32, line: &str) -> Result<Ran> {
        let command = self.command(kubeconfig, line)?;
        let mut copy = self.isolated(env::current_exe()?, kubeconfig);
        copy.arg(stopwatch::FLAG).arg(command.get_program()).args(command.get_args());
        let output = copy.stderr(Stdio::inherit()).output()?;
        ensure(output.status.success(), || format!("cannot run `{line}`"))?;
        let reading: Reading = serde_json::from_slice(&output.stdout)?;
        ensure(reading.code == Some(code), || {
            let ended = reading.code.map_or("was killed".to_owned(), |code| format!("exited with {code}"));
            format!("`{line}` {ended}, and should exit with {code}:\n{}", self.tail(stopwatch::STDERR))
        })?;
        let sample = Sample { time: reading.time, memory: Some(reading.memory), requests: None };
        Ok(Ran { sample, stdout: fs::read_to_string(self.path(stopwatch::STDOUT))? })
    }

    /// `line` is split at spaces. Its first word is `pkg` or one of the sandbox's tools.
    pub(crate) fn command(&self, kubeconfig: Option<&Path>, line: &str) -> Result<Command> {
        let mut words = line.split_whitespace();
        let program = match words.next().unwrap_or_default() {
            "pkg" => self.pkg.clone(),
            tool => tools::find(tool)?,
        };
        let mut command = self.isolated(program, kubeconfig);
        command.args(words);
        Ok(command)
    }

    fn isolated(&self, program: PathBuf, kubeconfig: Option<&Path>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.directory.path()).stdin(Stdio::null()).env_clear().env("HOME", self.path("home"));
        command.envs(env::var_os("PATH").map(|path| ("PATH", path)));
        command.envs(kubeconfig.map(|path| ("KUBECONFIG", path)));
        command
    }

    /// The last lines of a file.
    pub(crate) fn tail(&self, name: &str) -> String {
        let text = fs::read_to_string(self.path(name)).unwrap_or_default();
        let lines: Vec<&str> = text.lines().collect();
        lines[lines.len().saturating_sub(15)..].join("\n")
    }

    /// The samples for one row.
    pub(crate) fn repeat(&self, mut measure: impl FnMut() -> Result<Sample>) -> Result<Vec<Sample>> {
        let (start, mut samples) = (Instant::now(), vec![measure()?]);
        let wants_more = |done: usize| match self.runs {
            Some(runs) => done < runs,
            None => done < MOST_RUNS && start.elapsed() < TIME_FOR_A_ROW,
        };
        while wants_more(samples.len()) {
            samples.push(measure()?);
        }
        Ok(samples)
    }
}
