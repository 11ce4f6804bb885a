//! Says why a run stopped.

use std::time::Duration;

use pkg_document::{Diagnostic, ErrorKind};
use pkg_plan::Action;

use super::Execution;

/// How many unready objects an error describes.
const DESCRIBED: usize = 5;
const LAST_LOOK: Duration = Duration::from_secs(10);

pub(super) enum Stop {
    Error(Diagnostic),
    /// This step's object will not become ready.
    Failed(usize),
    Timeout,
}

impl Execution<'_> {
    pub(super) async fn explain(mut self, stop: Stop) -> Diagnostic {
        let home = &self.executor.writer.release.namespace;
        let name = |index: usize| self.steps[index].id.seen_from(home);
        let (mut error, indices) = match stop {
            Stop::Error(error) => return error,
            Stop::Failed(index) => {
                let error = Diagnostic::error(format!("{} has failed", name(index)));
                let is_old_job = self.steps[index].id.is("batch", "Job") && !self.steps[index].action.is_change();
                (
                    if is_old_job {
                        error.hint("a Job runs once; delete it, and the next run starts it anew")
                    } else {
                        error
                    },
                    vec![index],
                )
            }
            Stop::Timeout => {
                let indices: Vec<usize> = self.awaited.keys().copied().take(DESCRIBED).collect();
                let mut names: Vec<String> = indices.iter().map(|&index| name(index)).collect();
                names.extend(
                    (self.awaited.len() > DESCRIBED).then(|| format!("{} more", self.awaited.len() - DESCRIBED)),
                );
                let what = if names.is_empty() { "the server".into() } else { names.join(", ") };
                let limit = jiff::SignedDuration::try_from(self.executor.settings.timeout).unwrap_or_default();
                (
                    Diagnostic::error(format!("timed out after {limit:#} waiting for {what}"))
                        .of_kind(ErrorKind::Timeout),
                    indices,
                )
            }
        };
        for (index, diagnosis) in
            tokio::time::timeout(LAST_LOOK, self.diagnose(indices.clone())).await.unwrap_or_default()
        {
            if let Some(awaited) = self.awaited.get_mut(&index).filter(|_| !diagnosis.findings.is_empty()) {
                awaited.findings = diagnosis.findings;
            }
        }
        let redactor = self.executor.writer.cluster.redactor();
        for (index, awaited) in indices.iter().filter_map(|index| Some((*index, self.awaited.get(index)?))) {
            let mut lines = vec![format!("{}: {}", name(index), redactor.text(awaited.readiness.describe()))];
            lines.extend(awaited.findings.iter().map(ToString::to_string));
            error = error.note(lines.join("\n"));
            if self.steps[index].action == Action::Delete {
                error = error.hint(
                    "pkg never removes a finalizer; see to the controller that owns it, and run the command again",
                );
            }
        }
        error
    }
}
