//! The process that does one job for its parent. It has no login, and asks the parent for all that it does not hold.

use std::io::{self, BufWriter};
use std::process::ExitCode;
use std::sync::Arc;

use pkg_document::{Budget, Diagnostic, Extent, FileSet, Sources};
use pkg_render::{EntryKind, Evaluation, FileSystem, Kcl, RemoteBase};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::de::DeserializeOwned;

use crate::Host;
use crate::host::offline_inputs;
use crate::protocol::{CHILD_ARGUMENT, Done, FromChild, Job, Product, Question, receive, send};
use crate::thread::render_thread;

type Result<T> = std::result::Result<T, Diagnostic>;

/// If this process was started for a render, does it and returns the status to end with.
pub fn serve_parent() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|first| first == CHILD_ARGUMENT)?;
    let mut number = || arguments.next()?.to_str()?.parse().ok();
    let (bytes, seconds) = (number()?, number()?);
    let served = set_limits(bytes, seconds).and_then(|()| render_thread().spawn(serve)?.join().unwrap_or(Err(fault())));
    Some(if served.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn fault() -> io::Error {
    io::ErrorKind::Other.into()
}

/// Only the soft limits are set, so that running out of time ends the process with a signal of its own. A core file
/// would hold secret values.
fn set_limits(bytes: u64, seconds: u64) -> io::Result<()> {
    for (resource, wanted) in [(Resource::Data, bytes), (Resource::Cpu, seconds), (Resource::Core, 0)] {
        let Rlimit { current, maximum } = getrlimit(resource);
        setrlimit(resource, Rlimit { current: Some(current.map_or(wanted, |given| given.min(wanted))), maximum })?;
    }
    Ok(())
}

fn serve() -> io::Result<()> {
    let (sources, mut since) = (Sources::new(), Extent::default());
    let job = receive(&mut io::stdin().lock())?;
    let outcome = Budget::new().enter(|| match job {
        Job::Render { sources: given, package, mut inputs, now } => {
            sources.extend(*given)?;
            since = sources.extent();
            let lookup = |parts: [&str; 4]| {
                ask(Question::Lookup(parts.map(str::to_owned))).map_err(|error| error.message().to_owned())?
            };
            inputs.chart.host = Some(Host::at(now, Box::new(lookup)));
            inputs.kcl = Some(Arc::new(Parent::default()));
            Ok(Product::Rendered(pkg_render::render(&sources, &package.open(&sources)?, &inputs)?.into()))
        }
        Job::CarryBases { label, allows_outside_files } => {
            let around = Parent { allows_outside_files };
            pkg_render::carry_bases(&sources, &label, &around, &offline_inputs()).map(Product::Files)
        }
    });
    let done = FromChild::Done(Done { outcome, additions: sources.additions(since) }.into());
    send(&mut BufWriter::with_capacity(1 << 16, io::stdout().lock()), &done)
}

fn ask<T: DeserializeOwned>(question: Question) -> Result<T> {
    let mut answers = io::stdin().lock();
    send(&mut BufWriter::new(io::stdout().lock()), &FromChild::Question(question))
        .and_then(|()| receive(&mut answers))
        .map_err(|error| Diagnostic::error(format!("the render has lost its parent process: {error}")))
}

#[derive(Default)]
struct Parent {
    allows_outside_files: bool,
}

impl Kcl for Parent {
    fn evaluate(&self, module: &FileSet, settings: &str) -> Result<Evaluation> {
        ask(Question::Evaluate { module: module.clone(), settings: settings.into() })?
    }
}

impl FileSystem for Parent {
    fn kind(&self, path: &str) -> Option<EntryKind> {
        ask(Question::Kind { path: path.into() }).ok()?
    }

    fn real_directory(&self, path: &str) -> Result<String> {
        ask(Question::RealDirectory { path: path.into() })?
    }

    fn read(&self, path: &str, within: &str) -> Result<Arc<[u8]>> {
        ask(Question::Read { path: path.into(), within: within.into() })?
    }

    fn allows_outside_files(&self) -> bool {
        self.allows_outside_files
    }

    fn read_chart(&self, directory: &str) -> Result<FileSet> {
        ask(Question::ReadChart { directory: directory.into() })?
    }

    fn fetch(&self, remote: &RemoteBase) -> Result<(FileSet, String)> {
        ask(Question::Fetch { remote: remote.clone() })?
    }

    fn fetch_more(&self, remote: &RemoteBase, path: &str, with_contents: bool) -> Result<Option<FileSet>> {
        ask(Question::FetchMore { remote: remote.clone(), path: path.into(), with_contents })?
    }
}
