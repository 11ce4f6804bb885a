//! A plan that was reviewed, to be carried out exactly or not at all.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use pkg_deploy::{Revision, State};
use pkg_document::{Diagnostic, FileSet, Sources, some_of};
use pkg_plan::{Action, Allow, Peers, ReleaseId};
use pkg_report::Result;
use serde::{Deserialize, Serialize};

use crate::current::load_despite_damage;
use crate::plan::{Plan, plan_revision};
use crate::revision::DesiredRevision;
use crate::session::Session;

const FORMAT: u32 = 1;
/// How many objects an error names.
const NAMED: usize = 10;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Saved {
    format: u32,
    server: String,
    release: ReleaseId,
    /// The latest revision when the plan was made.
    base: Option<Revision>,
    options: Allow,
    /// The releases from which objects move to this one.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    adopt_from: BTreeSet<ReleaseId>,
    #[serde(skip)]
    peers: Option<Peers>,
    fingerprints: BTreeMap<String, String>,
    #[serde(rename = "goal")]
    desired: DesiredRevision,
}

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

impl Saved {
    pub(crate) fn of(plan: &Plan) -> Self {
        let record = &plan.current.record;
        Self {
            format: FORMAT,
            server: plan.server.clone(),
            release: record.release.clone(),
            base: record.latest().cloned(),
            options: plan.options,
            adopt_from: plan.steps.steps.iter().filter_map(|step| step.moved_from.clone()).collect(),
            peers: Some(plan.steps.peers.clone()),
            fingerprints: plan.steps.fingerprints(),
            desired: plan.desired.clone(),
        }
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Diagnostic> {
        let bytes = FileSet::read_file(path)?;
        // The parser's own message would quote the file, which holds secrets.
        let not_a_plan = |_| {
            Diagnostic::error(format!("{} is not a saved plan", path.display()))
                .hint("make one with `pkg diff --save-plan`")
        };
        let Versioned { format } = serde_json::from_slice(&bytes).map_err(not_a_plan)?;
        if format > FORMAT {
            return Err(Diagnostic::error(format!(
                "{} has format {format}; this pkg reads up to {FORMAT}",
                path.display()
            )));
        }
        serde_json::from_slice(&bytes).map_err(not_a_plan)
    }
}

impl Plan {
    /// Writes the plan to a file that only its owner can read, since it holds the release's secrets.
    pub fn save(&self, path: &Path) -> Result<()> {
        let json = serde_json::to_vec(&Saved::of(self)).map_err(|error| Diagnostic::error(error.to_string()))?;
        Ok(pkg_bundle::write_with_mode(path, &json, 0o600)?)
    }
}

/// Plans the saved revision again, and refuses unless the same would happen.
pub(crate) async fn plan_saved(
    session: &Session,
    sources: &Arc<Sources>,
    saved: Saved,
    name: &str,
) -> Result<Plan, Diagnostic> {
    let Saved { server, release, base, options, adopt_from, peers, fingerprints, desired, .. } = saved;
    let here = session.cluster.server();
    if release.name != name
        || session.given_namespace.as_ref().is_some_and(|given| *given != release.namespace)
        || server != here
    {
        return Err(Diagnostic::error(format!("the plan is for {release} at {server}")));
    }
    let stale = |what: String| {
        Diagnostic::error(format!("{what} since the plan was made")).hint("make a new plan, and review it")
    };
    let current = load_despite_damage(&session.cluster, &release).await?;
    let (latest, number) = (current.record.latest(), base.as_ref().map_or(0, |base| base.number));
    let is_begun = latest != base.as_ref()
        && latest.is_some_and(|it| it.number <= number + 1 && it.state != State::Uninstalling)
        && current.damage.is_none()
        && current.content == desired.content;
    let is_done = is_begun && latest.is_some_and(|it| it.state == State::Deployed);
    if latest != base.as_ref() && !is_begun {
        let names: Vec<String> = fingerprints.into_keys().collect();
        return Err(stale(format!("{release} has had another run"))
            .note(format!("the plan concerns {}", some_of(&names, NAMED))));
    }
    let peers =
        peers.unwrap_or_else(|| Peers { donors: Arc::new(adopt_from.into_iter().collect()), ..Peers::default() });
    let plan = plan_revision(session, sources, current, desired, options, &peers).await?;
    let now = plan.steps.fingerprints();
    let mut moved: BTreeSet<&String> =
        now.keys().chain(fingerprints.keys()).filter(|name| now.get(*name) != fingerprints.get(*name)).collect();
    if is_begun {
        // An earlier try has done some steps, or half of one. What someone else has changed since is not reviewed.
        let is_edited = |change: &pkg_plan::Change| change.drift.as_ref().is_some_and(|by| !by.is_empty());
        let rest = plan.steps.steps.iter().filter(|step| match step.action {
            Action::Create | Action::Update => !is_done && !step.changes.iter().any(is_edited),
            _ => false,
        });
        let rest: BTreeSet<String> = rest.map(|step| plan.steps.fingerprint_key(step)).collect();
        moved.retain(|name| now.contains_key(*name) && !(fingerprints.contains_key(*name) && rest.contains(*name)));
    }
    if moved.is_empty() {
        return Ok(plan);
    }
    let moved: Vec<String> = moved.into_iter().cloned().collect();
    Err(stale(format!("{} changed in the cluster", some_of(&moved, NAMED))))
}
