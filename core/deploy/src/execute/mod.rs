//! Carries out a plan's steps in the order of its graph, and waits for them.
//!
//! One loop owns all state. Writes, polls, diagnoses and watches run concurrently and report to it. An object that no
//! watch reports on is polled, which covers forbidden and broken watches alike.

mod awaited;
mod failure;
mod progress;
mod remove;
mod write;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::{BoxStream, FuturesUnordered, SelectAll};
use futures::{FutureExt, StreamExt};
use pkg_document::{Diagnostic, Node};
use pkg_plan::{Action, Graph, Milestone, Readiness, Step};
use pkg_report::ObjectName;
use pkg_resource::ObjectId;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until, timeout};

use awaited::{Awaited, Verdict};
use failure::Stop;
use progress::Progress;
pub(crate) use remove::{Removals, is_terminating};
pub(crate) use write::Writer;
use write::Written;

use crate::cluster::{Address, Query, WatchEvent};
use crate::diagnose::{Diagnosis, diagnose};
use crate::{Event, Settings, SourceMap};

const WATCH_SECONDS: u32 = 60;
const TICK: Duration = Duration::from_millis(100);
const POLL_EVERY: Duration = Duration::from_millis(700);
/// The pause between diagnoses grows from the first to the last of these.
const DIAGNOSE_EVERY: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(8));
/// How long writes that are under way get to finish when a run stops.
pub(crate) const STOP_GRACE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub(crate) struct Executor<'a> {
    pub(crate) writer: Writer<'a>,
    pub(crate) places: &'a SourceMap,
    pub(crate) settings: &'a Settings,
    pub(crate) deadline: &'a Deadline,
}

/// When a run gives up waiting. The objects and the hooks that run beside them share it.
pub(crate) struct Deadline {
    timeout: Duration,
    start: Mutex<Instant>,
}

impl Deadline {
    pub(crate) fn after(timeout: Duration) -> Self {
        Self { timeout, start: Instant::now().into() }
    }

    pub(crate) fn restart(&self) {
        *self.start.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    pub(crate) fn end(&self) -> Instant {
        *self.start.lock().unwrap_or_else(PoisonError::into_inner) + self.timeout
    }
}

/// Called with the object of each step that has taken effect. A deletion takes effect when the object is gone.
pub(crate) type Confirm<'a> = &'a mut (dyn FnMut(usize, Option<&Node>) + Send);

enum Outcome {
    Polled(usize, Option<Option<Node>>),
    Diagnosed(Vec<(usize, Diagnosis)>),
}

struct Execution<'a> {
    executor: Executor<'a>,
    steps: &'a [Step],
    index: HashMap<&'a ObjectId, usize>,
    confirm: Confirm<'a>,
    progress: Progress,
    writes: FuturesUnordered<BoxFuture<'a, (usize, Result<Written, Diagnostic>)>>,
    reads: FuturesUnordered<BoxFuture<'a, Outcome>>,
    /// One watch for each kind and namespace in which something is awaited.
    watches: SelectAll<BoxStream<'static, (Address, WatchEvent)>>,
    watched: HashSet<Address>,
    /// The latest that a watch has reported of each object. It may come before the answer to the object's write.
    last_seen: HashMap<usize, Node>,
    awaited: BTreeMap<usize, Awaited>,
    /// When the next diagnosis is due, unless one is under way.
    diagnosis_due: Option<Instant>,
    diagnosis_pause: Duration,
    reported: HashSet<(usize, String)>,
}

impl<'a> Executor<'a> {
    /// Carries out steps that wait for nothing.
    pub(crate) async fn run_unordered(self, steps: &'a [Step], confirm: Confirm<'a>) -> Result<(), Diagnostic> {
        self.run(steps, &Graph { before: vec![Vec::new(); steps.len()], prune_gate: None }, confirm).await
    }

    pub(crate) async fn run(self, steps: &'a [Step], graph: &Graph, confirm: Confirm<'a>) -> Result<(), Diagnostic> {
        let mut execution = Execution {
            executor: self,
            steps,
            index: steps.iter().map(|step| &step.id).zip(0..).collect(),
            confirm,
            progress: Progress::new(graph, steps.len(), self.settings.wait),
            writes: FuturesUnordered::new(),
            reads: FuturesUnordered::new(),
            watches: SelectAll::new(),
            watched: HashSet::new(),
            last_seen: HashMap::new(),
            awaited: BTreeMap::new(),
            diagnosis_due: Some(Instant::now() + DIAGNOSE_EVERY.0),
            diagnosis_pause: DIAGNOSE_EVERY.0,
            reported: HashSet::new(),
        };
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let stop = loop {
            let started = execution.start_writes();
            if started.is_ok() && execution.progress.is_finished() {
                return Ok(());
            }
            let went = match started {
                Err(stop) => Err(stop),
                Ok(()) => tokio::select! {
                    Some((step, written)) = execution.writes.next() => execution.written(step, written),
                    Some(outcome) = execution.reads.next() => execution.read(outcome),
                    Some((address, event)) = execution.watches.next() => execution.on_watch_event(&address, event),
                    _ = ticks.tick() => execution.tick(),
                    () = sleep_until(self.deadline.end()) => Err(Stop::Timeout),
                    () = self.settings.cancel.cancelled() => Err(Stop::Error(Diagnostic::interrupted())),
                },
            };
            if let Err(stop) = went {
                break stop;
            }
        };
        let finish_writes = async {
            while let Some((step, written)) = execution.writes.next().await {
                _ = execution.written(step, written);
            }
        };
        _ = timeout(STOP_GRACE, finish_writes).await;
        Err(execution.explain(stop).await)
    }
}

impl Execution<'_> {
    fn emit(&self, event: Event) {
        self.executor.writer.cluster.emit(event);
    }

    fn start_writes(&mut self) -> Result<(), Stop> {
        while self.writes.len() < self.executor.writer.cluster.concurrency()
            && let Some(index) = self.progress.next()
        {
            let (writer, step) = (self.executor.writer, &self.steps[index]);
            if step.writes() {
                self.writes.push(writer.execute(step).map(move |written| (index, written)).boxed());
            } else {
                self.written(index, Ok(step.live.clone().map_or(Written::Absent, Written::Object)))?;
            }
        }
        Ok(())
    }

    fn written(&mut self, index: usize, written: Result<Written, Diagnostic>) -> Result<(), Stop> {
        let (step, cluster) = (&self.steps[index], self.executor.writer.cluster);
        let object = match written.map_err(Stop::Error)? {
            Written::Kept(why) => {
                cluster.warn(&format!("{} is left after all: {why}", step.id));
                None
            }
            written => {
                if step.action.is_change() {
                    self.emit(Event::Written { object: ObjectName::of(&step.id), change: step.action.change() });
                }
                if let Written::Object(object) = written { Some(object) } else { None }
            }
        };
        self.progress.reach(index, Milestone::Written);

        let pending = match step.action {
            Action::Await => true,
            Action::Delete => object.is_some(),
            Action::Skip => step.desired.is_some() && object.is_some(),
            _ => step.desired.is_some(),
        };
        let waits =
            pending && (self.executor.settings.wait || self.progress.is_awaited(index) || step.action == Action::Await);
        if step.action != Action::Delete || !waits {
            (self.confirm)(index, object.as_ref());
        }
        if !waits {
            self.finish(index, false, None);
            return Ok(());
        }
        let mut awaited = Awaited::new(step, object);
        if let Some(last_seen) = self.last_seen.get(&index).filter(|_| !awaited.readiness.is_done()) {
            awaited.see(step, Some(last_seen.clone()));
        }
        if let Verdict::Done(note) = awaited.verdict(step) {
            self.finish(index, false, note);
            return Ok(());
        }
        if let Some(address) = cluster.address(&step.id, &step.api_version).filter(|it| self.watched.insert(it.clone()))
        {
            let query = Query { labels: &self.executor.writer.release.selector(), ..Query::default() };
            self.watches
                .push(cluster.watch(&address, query, WATCH_SECONDS).map(move |it| (address.clone(), it)).boxed());
        }
        self.emit(Event::Waiting {
            object: ObjectName::of(&step.id),
            state: cluster.redactor().text(awaited.readiness.describe()),
        });
        self.awaited.insert(index, awaited);
        self.judge(index)
    }

    fn finish(&mut self, index: usize, waited: bool, note: Option<String>) {
        self.last_seen.remove(&index);
        self.progress.reach(index, Milestone::Ready);
        self.emit(Event::Done { object: ObjectName::of(&self.steps[index].id), waited, note });
    }

    fn on_watch_event(&mut self, address: &Address, event: WatchEvent) -> Result<(), Stop> {
        let (object, left) = match event {
            WatchEvent::Applied(object) => (object, false),
            WatchEvent::Deleted(object) => (object, true),
            WatchEvent::Interrupted { .. } => {
                let cluster = self.executor.writer.cluster;
                let lives_at = |step: &Step| cluster.address(&step.id, &step.api_version);
                self.last_seen.retain(|index, _| lives_at(&self.steps[*index]).as_ref() != Some(address));
                return Ok(());
            }
        };
        let Some(&index) = self.index.get(&ObjectId::of(&object)) else { return Ok(()) };
        if !left {
            self.last_seen.insert(index, object.clone());
            return self.see(index, Some(object));
        }
        // A watch also reports a deletion when an object loses its labels. Unless this step deletes it, a poll decides.
        self.last_seen.remove(&index);
        let step = &self.steps[index];
        // A watch that resumes may repeat the deletion of an earlier object of the same name.
        let is_same = step.live.as_ref().is_none_or(|live| live["metadata"]["uid"] == object["metadata"]["uid"]);
        let is_gone = step.action == Action::Delete && is_same && self.executor.writer.release.owns(&object);
        self.see(index, (!is_gone).then_some(object))
    }

    fn see(&mut self, index: usize, object: Option<Node>) -> Result<(), Stop> {
        let Some(awaited) = self.awaited.get_mut(&index) else { return Ok(()) };
        let before = awaited.readiness.clone();
        awaited.see(&self.steps[index], object);
        if awaited.readiness != before && !awaited.readiness.is_done() {
            let state = self.executor.writer.cluster.redactor().text(awaited.readiness.describe());
            self.emit(Event::Waiting { object: ObjectName::of(&self.steps[index].id), state });
        }
        self.judge(index)
    }

    fn judge(&mut self, index: usize) -> Result<(), Stop> {
        let step = &self.steps[index];
        match self.awaited.get(&index).map_or(Verdict::Pending, |awaited| awaited.verdict(step)) {
            Verdict::Pending => {}
            Verdict::Failed => return Err(Stop::Failed(index)),
            Verdict::Done(note) => {
                self.awaited.remove(&index);
                if step.action == Action::Delete {
                    (self.confirm)(index, None);
                }
                self.finish(index, true, note);
            }
        }
        Ok(())
    }

    fn tick(&mut self) -> Result<(), Stop> {
        for index in self.awaited.keys().copied().collect::<Vec<_>>() {
            self.judge(index)?;
        }
        let cluster = self.executor.writer.cluster;
        let unwatched = self
            .awaited
            .iter_mut()
            .filter(|(index, it)| !self.last_seen.contains_key(index) && it.polled.elapsed() >= POLL_EVERY);
        let mut unwatched: Vec<_> = unwatched.collect();
        unwatched.sort_by_key(|(_, awaited)| awaited.polled);
        for (&index, awaited) in
            unwatched.into_iter().take((cluster.concurrency() / 2).saturating_sub(self.reads.len()))
        {
            awaited.polled = Instant::now();
            let step = &self.steps[index];
            let poll = async move {
                if cluster.address(&step.id, &step.api_version).is_none() {
                    _ = cluster.discover().await;
                }
                Outcome::Polled(index, cluster.lookup(&step.api_version, &step.id).await.ok())
            };
            self.reads.push(poll.boxed());
        }
        // While writes are under way, Pods are not expected to be ready.
        if self.writes.is_empty()
            && !self.awaited.is_empty()
            && self.diagnosis_due.take_if(|due| *due <= Instant::now()).is_some()
        {
            let (writer, diagnosing) = (self.executor.writer, self.diagnose(self.awaited.keys().copied().collect()));
            let diagnosed = async move {
                let diagnoses = diagnosing.await;
                for pod in diagnoses.iter().flat_map(|(_, diagnosis)| &diagnosis.stuck) {
                    writer.delete_stuck(pod).await;
                }
                Outcome::Diagnosed(diagnoses)
            };
            self.reads.push(diagnosed.boxed());
        }
        Ok(())
    }

    fn read(&mut self, outcome: Outcome) -> Result<(), Stop> {
        let diagnoses = match outcome {
            Outcome::Polled(index, Some(object)) => return self.see(index, object),
            Outcome::Polled(_, None) => return Ok(()),
            Outcome::Diagnosed(diagnoses) => diagnoses,
        };
        self.diagnosis_pause = DIAGNOSE_EVERY.1.min(self.diagnosis_pause.mul_f32(1.3));
        self.diagnosis_due = Some(Instant::now() + self.diagnosis_pause);
        for (index, diagnosis) in diagnoses {
            let Some(awaited) = self.awaited.get_mut(&index) else { continue };
            if let Some(note) = diagnosis.settled {
                awaited.readiness = Readiness::Settled(note);
            }
            awaited.learn(diagnosis.findings.clone());
            self.judge(index)?;
            for finding in diagnosis.findings {
                if self.reported.insert((index, format!("{:?} {}", finding.container, finding.reason))) {
                    self.emit(Event::Finding {
                        object: ObjectName::of(&self.steps[index].id),
                        finding: Box::new(finding),
                    });
                }
            }
        }
        Ok(())
    }
}

impl<'a> Execution<'a> {
    fn diagnose(&self, indices: Vec<usize>) -> BoxFuture<'a, Vec<(usize, Diagnosis)>> {
        let objects = indices.into_iter().filter_map(|index| Some((index, self.awaited.get(&index)?.object.clone()?)));
        let (indices, objects): (Vec<usize>, Vec<Node>) = objects.unzip();
        let Executor { writer, places, .. } = self.executor;
        async move { indices.into_iter().zip(diagnose(writer.cluster, &objects, places).await).collect() }.boxed()
    }
}
