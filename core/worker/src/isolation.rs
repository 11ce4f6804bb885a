//! Starts a process for one job, answers its questions, and says which limit it met if it dies.

use std::io::{self, BufReader, BufWriter, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use pkg_document::Diagnostic;
use pkg_render::{FileSystem, Host, Kcl};
use rustix::process::Signal;
use tokio::process::Command;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::compute;
use crate::protocol::{CHILD_ARGUMENT, Done, FromChild, Job, Question, receive, send};

/// The parent holds a result several times over, so it may take only this part of the child's memory.
const RESULT_SHARE: u64 = 8;

/// How renders are kept apart from the process that asks for them. That program's `main` must begin with
/// [`serve_parent`](crate::serve_parent).
#[derive(Clone)]
pub struct Isolation {
    /// The bytes that one render may allocate, its stacks included.
    pub memory: u64,
    /// The processor time of one render.
    pub time: Duration,
    /// A render takes a permit of each, in this order.
    pub queues: Vec<Arc<Semaphore>>,
}

/// What answers a child's questions.
#[derive(Default)]
pub(crate) struct Services {
    pub(crate) host: Option<Arc<dyn Host + Send + Sync>>,
    pub(crate) kcl: Option<Arc<dyn Kcl>>,
    pub(crate) files: Option<Box<dyn FileSystem>>,
}

/// Why a child gave no result.
enum Breakdown {
    ResultTooLarge,
    Silence,
}

impl Isolation {
    /// The child is killed if this future is dropped.
    pub(crate) async fn run(&self, job: Job, services: Services) -> Result<Done, Diagnostic> {
        let permits = self.wait_for_turn().await;
        let cannot_start = |error| Diagnostic::error(format!("cannot start a process for the render: {error}"));
        let (mut child, pipes) = self.start().map_err(cannot_start)?;
        let (isolation, runtime) = (self.clone(), Handle::current());
        match compute(move || Ok(isolation.converse(pipes, job, &services, permits, &runtime))).await? {
            Ok(done) => Ok(done),
            Err(Breakdown::ResultTooLarge) => {
                Err(past(format!("{} MiB for its result", (self.memory / RESULT_SHARE) >> 20), "memory"))
            }
            // Its pipes are closed, so it ends if it has not yet.
            Err(Breakdown::Silence) => Err(self.cause_of_death(child.wait().await.map_err(cannot_start)?)),
        }
    }

    async fn wait_for_turn(&self) -> Vec<OwnedSemaphorePermit> {
        let mut permits = Vec::new();
        for queue in &self.queues {
            permits.extend(queue.clone().acquire_owned().await);
        }
        permits
    }

    fn start(&self) -> io::Result<(tokio::process::Child, (PipeWriter, PipeReader))> {
        // On Linux this is the running program even if its file has been replaced.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let ((input, to_child), (from_child, output)) = (io::pipe()?, io::pipe()?);
        let mut command = Command::new(program);
        command.arg0("pkg").arg(CHILD_ARGUMENT).args([self.memory, self.time.as_secs()].map(|it| it.to_string()));
        // Charts print dates in the local zone.
        command.env_clear().envs(std::env::var_os("TZ").map(|zone| ("TZ", zone)));
        let child = command.stdin(input).stdout(output).stderr(Stdio::null()).kill_on_drop(true).spawn()?;
        Ok((child, (to_child, from_child)))
    }

    fn converse(
        &self,
        (to_child, from_child): (PipeWriter, PipeReader),
        job: Job,
        services: &Services,
        mut permits: Vec<OwnedSemaphorePermit>,
        runtime: &Handle,
    ) -> Result<Done, Breakdown> {
        let (mut to_child, mut from_child) = (BufWriter::new(to_child), BufReader::with_capacity(1 << 16, from_child));
        send(&mut to_child, &job).map_err(|_| Breakdown::Silence)?;
        drop(job);
        loop {
            let mut message = from_child.by_ref().take(self.memory / RESULT_SHARE);
            let question = match receive(&mut message) {
                Ok(FromChild::Done(done)) => return Ok(*done),
                Ok(FromChild::Question(question)) => question,
                Err(_) if message.limit() == 0 => return Err(Breakdown::ResultTooLarge),
                Err(_) => return Err(Breakdown::Silence),
            };
            // A server that hangs must not keep other renders waiting.
            let is_remote = matches!(question, Question::Fetch { .. } | Question::FetchMore { .. });
            if is_remote {
                permits.clear();
            }
            let answer = services.answer(question).ok_or(Breakdown::Silence)?;
            if is_remote {
                permits = runtime.block_on(self.wait_for_turn());
            }
            to_child.write_all(&answer).and_then(|()| to_child.flush()).map_err(|_| Breakdown::Silence)?;
        }
    }

    fn cause_of_death(&self, status: ExitStatus) -> Diagnostic {
        match status.signal().and_then(Signal::from_named_raw) {
            Some(Signal::XCPU) => past(format!("{} s of processor time", self.time.as_secs()), "time"),
            // An allocation that fails aborts the process.
            Some(Signal::ABORT) => past(format!("{} MiB of memory", self.memory >> 20), "memory"),
            _ => Diagnostic::error(format!("the render's process ended early, with {status}")),
        }
    }
}

fn past(limit: String, setting: &str) -> Diagnostic {
    Diagnostic::error(format!("the render is past the limit of {limit}"))
        .hint(format!("the controller's operator can raise that with the value `renders.{setting}`"))
}

impl Services {
    /// The answer, encoded. `None` if the job has no such service.
    fn answer(&self, question: Question) -> Option<Vec<u8>> {
        let (files, mut answer) = (self.files.as_deref(), Vec::new());
        let out = &mut answer;
        match question {
            Question::Lookup([api_version, kind, namespace, name]) => {
                send(out, &self.host.as_ref()?.lookup(&api_version, &kind, &namespace, &name))
            }
            Question::Evaluate { module, settings } => send(out, &self.kcl.as_ref()?.evaluate(&module, &settings)),
            Question::Kind { path } => send(out, &files?.kind(&path)),
            Question::RealDirectory { path } => send(out, &files?.real_directory(&path)),
            Question::Read { path, within } => send(out, &files?.read(&path, &within)),
            Question::ReadChart { directory } => send(out, &files?.read_chart(&directory)),
            Question::Fetch { remote } => send(out, &files?.fetch(&remote)),
            Question::FetchMore { remote, path, with_contents } => {
                send(out, &files?.fetch_more(&remote, &path, with_contents))
            }
        }
        .ok()?;
        Some(answer)
    }
}
