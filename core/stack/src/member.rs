//! One release of a stack, whatever declared it.

use std::time::Duration;

use pkg_document::{Diagnostic, Origin};
use pkg_helmfile::Hooks;
use pkg_plan::{Allow, ReleaseId};
use pkg_release::RunOptions;
use pkg_spec::Requested;

use crate::packages::PackageSource;

pub(crate) struct Member {
    pub(crate) id: ReleaseId,
    /// Where it is declared.
    pub(crate) origin: Origin,
    /// `None` if it is to be uninstalled.
    pub(crate) requested: Option<Requested>,
    /// `None` if the release must fetch its own, because that takes something from the cluster.
    pub(crate) package: Option<PackageSource>,
    pub(crate) depends_on: Vec<ReleaseId>,
    /// Which of the paths declares it, and its place in the order that this implies. A release waits for all those of
    /// the stage before its own.
    pub(crate) stage: (usize, usize),
    pub(crate) settings: Settings,
    pub(crate) hooks: Hooks,
}

/// What a release's declaration says of how it is deployed.
#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) allow: Allow,
    pub(crate) timeout: Option<Duration>,
    pub(crate) wait: Option<bool>,
    pub(crate) rollback_on_failure: bool,
    pub(crate) history: Option<usize>,
    pub(crate) description: Option<String>,
    /// Whether it may render kinds that the cluster does not serve yet.
    pub(crate) allows_unknown_kinds: bool,
}

/// What the paths of a run declare.
#[derive(Default)]
pub(crate) struct Declarations {
    /// The releases that the run is about.
    pub(crate) members: Vec<Member>,
    /// The others, which a selector, a condition or a context leaves out, each with what it depends on.
    pub(crate) unselected: Vec<(ReleaseId, Vec<ReleaseId>)>,
    /// The hooks of helmfiles, as against those of their releases.
    pub(crate) hooks: Vec<Hooks>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Member {
    /// A release to uninstall, of which nothing more is known.
    pub(crate) fn new(id: ReleaseId, origin: Origin, depends_on: Vec<ReleaseId>) -> Self {
        let (settings, hooks) = Default::default();
        Self { id, origin, requested: None, package: None, depends_on, stage: (usize::MAX, 0), settings, hooks }
    }

    pub(crate) fn is_wanted(&self) -> bool {
        self.requested.is_some()
    }

    /// What the run allows, and what the release's declaration does.
    pub(crate) fn allow(&self, mut run: Allow) -> Allow {
        let own = self.settings.allow;
        run.adopt |= own.adopt;
        run.recreate |= own.recreate;
        run.delete_data |= own.delete_data && self.is_wanted();
        run.create_namespace |= own.create_namespace && self.is_wanted();
        run
    }

    /// `is_needed` tells that another release of the run depends on this one, which must therefore become ready.
    pub(crate) fn run_options(&self, run: &RunOptions, timeout: Option<Duration>, is_needed: bool) -> RunOptions {
        let (own, mut options) = (&self.settings, run.clone());
        options.timeout = timeout.or(own.timeout).unwrap_or(run.timeout);
        options.wait = (run.wait || is_needed) && own.wait != Some(false);
        options.hooks_wait |= own.wait == Some(true) && options.wait;
        options.rollback_on_failure |= own.rollback_on_failure;
        options.history = own.history.unwrap_or(run.history);
        options
    }
}
