//! Runs a helmfile's hooks.

use std::sync::Arc;

use pkg_document::Sources;
use pkg_fetch::Fetcher;
use pkg_helmfile::{Event as HookEvent, Hooks, Machine};
use pkg_report::{Event, Located, Result};
use pkg_worker::compute;

#[derive(Clone, Copy)]
pub(crate) struct HookRunner<'a> {
    pub(crate) fetcher: &'a Fetcher,
    /// Those that the helmfile was read with.
    pub(crate) sources: &'a Arc<Sources>,
}

impl HookRunner<'_> {
    /// Runs the hooks of an event, which see `failure` as its error. Returns whether there were any.
    pub(crate) async fn run(self, hooks: &Hooks, event: HookEvent, failure: Option<String>) -> Result<bool> {
        if hooks.names(event).is_empty() {
            return Ok(false);
        }
        let (hooks, host, sources) = (hooks.clone(), Machine::new(self.fetcher.keys()), self.sources.clone());
        let logs =
            compute(move || hooks.run(event, failure.as_deref(), &host, &sources)).await.located(self.sources)?;
        logs.into_iter().for_each(|log| self.fetcher.emit(Event::HookOutput { hook: log.hook, text: log.text }));
        Ok(true)
    }

    /// Runs the `cleanup` hooks, however the command has ended. As in helmfile, their failure is only a warning.
    pub(crate) async fn clean_up(self, all: &[Hooks]) {
        for hooks in all {
            if let Err(error) = self.run(hooks, HookEvent::Cleanup, None).await {
                error.reports().iter().for_each(|report| self.fetcher.emit(Event::warning(report.message.clone())));
            }
        }
    }
}
