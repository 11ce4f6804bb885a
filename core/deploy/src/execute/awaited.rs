//! One object that has been written and is not yet ready, or not yet gone.

use std::time::Duration;

use pkg_document::Node;
use pkg_plan::{Action, Readiness, Step};
use pkg_report::FailureKind;
use tokio::time::Instant;

use crate::Finding;
use crate::diagnose::deletion_blockers;

/// How long a new custom resource may go without a status before it is taken to have no controller.
const NO_STATUS_TIMEOUT: Duration = Duration::from_secs(3);
/// A controller may restate an old failure just before it acts on a change.
const FAILURE_GRACE: Duration = Duration::from_secs(2);
/// How long to wait for an image that the registry says it does not have.
const MISSING_IMAGE_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Awaited {
    /// `None` until an object that someone else makes exists.
    pub(super) object: Option<Node>,
    pub(super) readiness: Readiness,
    pub(super) findings: Vec<Finding>,
    pub(super) polled: Instant,
    since: Instant,
    failing_since: Option<Instant>,
}

pub(super) enum Verdict {
    Done(Option<String>),
    Pending,
    Failed,
}

fn version(object: &Node) -> Option<u64> {
    object["metadata"]["resourceVersion"].text().parse().ok()
}

impl Awaited {
    pub(super) fn new(step: &Step, object: Option<Node>) -> Self {
        let (now, readiness) = (Instant::now(), Readiness::Waiting("it does not exist yet".into()));
        let mut awaited =
            Self { object: None, readiness, findings: Vec::new(), polled: now, since: now, failing_since: None };
        if let Some(object) = object {
            awaited.see(step, Some(object));
        }
        awaited
    }

    /// Records the object's current state, or its absence. A version older than the known one is ignored.
    pub(super) fn see(&mut self, step: &Step, object: Option<Node>) {
        let known = self.object.as_ref();
        if let (Some(new), Some(old)) = (object.as_ref().and_then(version), known.and_then(version))
            && new < old
        {
            return;
        }
        let same = |object: &Node| known.is_none_or(|known| known["metadata"]["uid"] == object["metadata"]["uid"]);
        let has_expiry = known.is_some_and(|job| job["spec"].get("ttlSecondsAfterFinished").is_some());
        let readiness = match (&step.action, object.as_ref().filter(|object| same(object))) {
            (Action::Delete, Some(object)) => Readiness::Waiting(deletion_blockers(object)),
            (Action::Delete, None) => Readiness::Ready,
            (_, Some(object)) => step.readiness(object),
            (_, None) if known.is_none() => return,
            (_, None) if matches!(self.readiness, Readiness::Failed(_)) => return,
            (_, None) if has_expiry => Readiness::Settled("it expired before its outcome was seen".into()),
            (_, None) => Readiness::Failed("someone deleted it during this run".into()),
        };
        if std::mem::discriminant(&readiness) != std::mem::discriminant(&self.readiness) {
            self.since = Instant::now();
        }
        self.readiness = readiness;
        self.object = object.or(self.object.take());
    }

    pub(super) fn learn(&mut self, findings: Vec<Finding>) {
        let is_likely_permanent = findings.iter().any(|finding| finding.kind == FailureKind::LikelyPermanent);
        self.failing_since = is_likely_permanent.then(|| self.failing_since.unwrap_or_else(Instant::now));
        self.findings = findings;
    }

    pub(super) fn verdict(&self, step: &Step) -> Verdict {
        let is_permanent = self.findings.iter().any(|finding| finding.kind == FailureKind::Permanent);
        let is_final = matches!(step.id.kind.as_str(), "Job" | "Pod" | "CustomResourceDefinition");
        match &self.readiness {
            Readiness::Ready => Verdict::Done(None),
            Readiness::Settled(note) => Verdict::Done(Some(note.clone())),
            Readiness::Silent if !step.action.is_change() => Verdict::Done(None),
            Readiness::Silent if self.since.elapsed() >= NO_STATUS_TIMEOUT => {
                Verdict::Done(Some(self.readiness.describe().into()))
            }
            Readiness::Failed(_) if is_final || self.since.elapsed() >= FAILURE_GRACE => Verdict::Failed,
            _ if is_permanent || self.failing_since.is_some_and(|since| since.elapsed() >= MISSING_IMAGE_TIMEOUT) => {
                Verdict::Failed
            }
            _ => Verdict::Pending,
        }
    }
}
