//! Starts a process for one job, passes its questions on, and says which limit it met if it dies.

use std::io::{self, BufReader, BufWriter, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use pkg_document::Diagnostic;
use rustix::process::Signal;
use tokio::process::Command;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{sleep, timeout};

use crate::compute;
use crate::protocol::{CHILD_ARGUMENT, Done, FromChild, Job, receive, send};
use crate::services::{Asked, Services};

/// The parent holds a result several times over, so it may take only this part of the child's memory.
const RESULT_SHARE: u64 = 8;
const SLOW_ANSWER: Duration = Duration::from_secs(2);

/// How renders are kept apart from the process that asks for them. That program's `main` must begin with
/// [`serve_parent`](crate::serve_parent).
#[derive(Clone)]
pub struct Isolation {
    /// The bytes that one render may allocate, its stacks included.
    pub memory: u64,
    /// The processor time of one render. By the clock it may take twice that, and at least a minute.
    pub time: Duration,
    /// A render takes a permit of each, in this order.
    pub queues: Vec<Arc<Semaphore>>,
}

/// Why a child gave no result.
enum Breakdown {
    ResultTooLarge,
    Silence,
}

impl Isolation {
    /// The child is killed if this future is dropped.
    pub(crate) async fn run(&self, job: Job, services: Services) -> Result<Done, Diagnostic> {
        let cannot_start = |error| Diagnostic::error(format!("cannot start a process for the render: {error}"));
        let (job, services) = (Arc::new(job), Arc::new(services));
        let longest = (self.time * 2).max(Duration::from_secs(60));
        loop {
            let permits = self.wait_for_turn().await;
            let (mut child, pipes) = self.start().map_err(cannot_start)?;
            let (is_answering, answering) = watch::channel(false);
            let (limit, job, own) = (self.memory / RESULT_SHARE, job.clone(), services.clone());
            let mut conversation = pin!(compute(move || Ok(converse(pipes, &job, &own, limit, &is_answering))));
            tokio::select! {
                outcome = &mut conversation => return match outcome? {
                    Ok(done) => Ok(done),
                    Err(Breakdown::ResultTooLarge) => Err(past(format!("{} MiB for its result", limit >> 20), "memory")),
                    // Its pipes are closed, so it ends if it has not yet.
                    Err(Breakdown::Silence) => Err(self.cause_of_death(child.wait().await.map_err(cannot_start)?)),
                },
                () = sleep(longest) => return Err(past(format!("{} s, with all that it waits for", longest.as_secs()), "time")),
                () = until_slow(answering), if services.files.is_some() => {}
            }
            // A slow server must neither keep other renders waiting nor keep a process alive. Once it has answered, the
            // job starts over, and gets the answers that are known.
            _ = child.kill().await;
            drop(permits);
            _ = conversation.await;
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

/// `limit` is for each message of the child's.
fn converse(
    (to_child, from_child): (PipeWriter, PipeReader),
    job: &Job,
    services: &Services,
    limit: u64,
    is_answering: &watch::Sender<bool>,
) -> Result<Done, Breakdown> {
    let (mut to_child, mut from_child) = (BufWriter::new(to_child), BufReader::with_capacity(1 << 16, from_child));
    send(&mut to_child, job).map_err(|_| Breakdown::Silence)?;
    let mut asked = Asked::default();
    loop {
        let mut message = from_child.by_ref().take(limit);
        let question = match receive(&mut message) {
            Ok(FromChild::Done(done)) => return Ok(*done),
            Ok(FromChild::Question(question)) => question,
            Err(_) if message.limit() == 0 => return Err(Breakdown::ResultTooLarge),
            Err(_) => return Err(Breakdown::Silence),
        };
        is_answering.send_replace(true);
        let answer = services.answer(question, &mut asked).ok_or(Breakdown::Silence)?;
        is_answering.send_replace(false);
        to_child.write_all(&answer).and_then(|()| to_child.flush()).map_err(|_| Breakdown::Silence)?;
    }
}

/// Ends when one answer has taken long.
async fn until_slow(mut is_answering: watch::Receiver<bool>) {
    loop {
        let was_answering = *is_answering.borrow_and_update();
        match timeout(SLOW_ANSWER, is_answering.changed()).await {
            Err(_) if was_answering => return,
            Ok(Err(_)) => return std::future::pending().await,
            _ => {}
        }
    }
}
