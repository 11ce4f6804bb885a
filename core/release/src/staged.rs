//! A run of one release in stages, so that a stack can take all its releases through each stage before the next.
//!
//! A release is [loaded](Loaded), [rendered](Draft), [planned](Planned) and carried out. Only the last stage writes.

use std::collections::HashSet;
use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_deploy::{Membership, Record};
use pkg_document::{Diagnostic, Remedy, Sources, some_of};
use pkg_plan::{Action, Allow, Expected, Manifest, Operation, Peers, ReleaseId, Step};
use pkg_report::{Error, Event, Located, Result};
use pkg_resource::ObjectId;
use pkg_spec::Requested;

use crate::adopt::{adopt, preview_record};
use crate::current::{CurrentRelease, has_remains, load_despite_damage, of_record};
use crate::deploy::{carry_out, is_at_rest, plan_run};
use crate::desired::declared_revision;
use crate::intent::{InStack, Intent, IntentKind, SharedPackage};
use crate::managed::refuse_managed;
use crate::plan::{Plan, plan_revision};
use crate::revision::DesiredRevision;
use crate::session::Session;
use crate::stored_revision::stored_revision;
use crate::{Outcome, RunOptions};

/// What a stack wants of one release.
pub struct Wanted {
    /// `None` if it is to be uninstalled.
    pub requested: Option<Requested>,
    /// Without one, the release fetches its own.
    pub package: Option<Arc<SharedPackage>>,
    pub allow: Allow,
    pub adopt_from: Vec<String>,
    pub regenerate: bool,
    pub membership: Option<Membership>,
    pub description: Option<String>,
}

pub struct Loaded {
    session: Session,
    current: CurrentRelease,
    /// Whether the release is Helm's, and `current` shows it as it is once it has been taken over.
    is_helms: bool,
}

pub struct Draft {
    loaded: Loaded,
    intent: Intent,
    sources: Arc<Sources>,
    desired: DesiredRevision,
}

pub struct Planned {
    session: Session,
    intent: Intent,
    plan: Plan,
    is_helms: bool,
    is_at_rest: bool,
}

impl Loaded {
    /// `session` is the release's own, and the cluster's APIs must have been discovered. Helm is asked for the release
    /// if `pkg` does not have it, and with `adopts` in any case, because an adoption may have been cut short.
    #[boxed]
    pub async fn load(session: Session, release: &ReleaseId, adopts: bool) -> Result<Self> {
        let mut current = load_despite_damage(&session.cluster, release).await?;
        let mut imported = None;
        if adopts || current.record.latest().is_none() {
            imported = preview_record(&session, release).await?;
        }
        let is_helms = imported.is_some();
        if let Some(record) = imported {
            current = of_record(&session.cluster, record).await?;
        }
        Ok(Self { session, current, is_helms })
    }

    pub fn record(&self) -> &Record {
        &self.current.record
    }

    /// An error if Helm has the release.
    pub fn refuse_helms(&self) -> Result<()> {
        if !self.is_helms {
            return Ok(());
        }
        let error = Diagnostic::error(format!("Helm has installed {}", self.current.record.release));
        let hint = "pass --adopt to take it over, with its history; that restarts nothing";
        Err(error.remedy(Remedy::Adopt, hint).into())
    }

    /// Whether an uninstall has anything to do.
    #[boxed]
    pub async fn has_remains(&self, with_data: bool) -> Result<bool> {
        let record = &self.current.record;
        let exists = self.is_helms || record.exists() && !record.is_uninstalled();
        Ok(exists || has_remains(&self.session.cluster, &record.release, with_data).await?)
    }

    /// Of `peers`, only what is expected counts here.
    #[boxed]
    pub async fn render(self, wanted: Wanted, peers: &Peers) -> Result<Draft> {
        let Wanted { requested, package, allow, adopt_from, regenerate, membership, description } = wanted;
        let name = self.current.record.release.name.clone();
        let kind = requested.map_or(IntentKind::Uninstall { name }, IntentKind::Apply);
        let in_stack = InStack { peers: peers.clone(), first_peers: peers.clone(), package, membership, description };
        let intent = Intent { kind, allow, adopt_from, regenerate, in_stack };
        let (session, sources, amendment) =
            (&self.session.expecting(peers), intent.new_sources(), intent.read_inputs()?);
        let desired = match &intent.kind {
            IntentKind::Apply(requested) => {
                Box::pin(declared_revision(session, &sources, &intent, requested, &self.current, &amendment)).await
            }
            kind => stored_revision(session, &sources, kind, &self.current, allow.delete_data).await,
        };
        Ok(Draft { desired: desired.located(&sources)?, loaded: self, intent, sources })
    }
}

impl Draft {
    /// The objects that the release is to have, or those that an uninstall removes.
    pub fn manifest(&self) -> &Manifest {
        &self.desired.content.manifest
    }

    /// What the releases after this one may expect of it.
    pub fn expected(&self) -> Expected {
        let secrets = self.desired.content.details["secrets"].as_array().into_iter().flatten();
        Expected::of(self.manifest(), secrets.filter_map(|secret| Some(secret.as_str()?.to_owned())).collect())
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// Whether its objects are others than those that were last deployed.
    pub fn differs(&self) -> bool {
        !self.loaded.current.has_manifest(self.desired.operation, &self.desired.content)
    }

    /// With `for_run`, a release that the controller manages is refused.
    #[boxed]
    pub async fn plan(self, peers: Peers, for_run: bool) -> Result<Planned> {
        let Self { loaded: Loaded { session, current, is_helms }, mut intent, sources, desired } = self;
        if for_run {
            refuse_managed(&session, &current).await?;
        }
        intent.in_stack.peers = peers;
        let peers = Peers { is_importing: is_helms, ..intent.peers(&current.record.release.namespace)? };
        let plan = Box::pin(plan_revision(&session, &sources, current, desired, intent.allow, &peers));
        let plan = plan.await.located(&sources)?;
        let is_at_rest = for_run && !is_helms && is_at_rest(&session.cluster, &intent, &plan).await;
        // By the time that the release is planned again, what was expected is in the cluster.
        let Peers { donors, wanted, .. } = intent.in_stack.peers;
        intent.in_stack.peers = Peers { donors, wanted, ..Peers::default() };
        Ok(Planned { session, intent, plan, is_helms, is_at_rest })
    }
}

impl Planned {
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn is_helms(&self) -> bool {
        self.is_helms
    }

    /// Whether the release is what is wanted, in the cluster and in its record.
    pub fn is_idle(&self) -> bool {
        self.plan.is_idle() && !self.is_helms
    }

    /// Whether a run would install, uninstall or take over the release, or change what it has in the cluster.
    pub fn has_changes(&self) -> bool {
        self.is_helms
            || self.plan.has_changes()
            || !self.plan.is_idle() && self.plan.desired.operation != Operation::Upgrade
    }

    /// How many objects it deletes.
    pub fn deletions(&self) -> usize {
        self.plan.steps.steps.iter().filter(|step| step.action == Action::Delete).count()
    }

    /// The releases from which objects move to this one.
    pub fn donors(&self) -> impl Iterator<Item = &ReleaseId> {
        self.plan.steps.steps.iter().filter_map(|step| step.moved_from.as_ref())
    }

    /// With `is_stale`, something that the plan rests on has changed since, so it is made again. The new plan never
    /// deletes or recreates more than was shown, and if a person has agreed to the old one it changes nothing more.
    #[boxed]
    pub async fn carry_out(self, is_stale: bool, options: &RunOptions) -> Result<Outcome> {
        let Self { session, intent, mut plan, is_helms, is_at_rest: mut at_rest } = self;
        let (shown, amendment) = (Shown::of(&plan), intent.read_inputs()?);
        let mut own_options = options.clone();
        own_options.interactive &= !is_stale && !is_helms;
        if is_helms {
            adopt(&session, &plan.current.record.release.name, &own_options, |_| true).await?;
        }
        if is_stale || is_helms {
            (plan, at_rest) = options.unless_interrupted(plan_run(&session, &intent, &amendment)).await?;
        }
        let mut refusal = None;
        let mut review = |plan: &Plan| {
            let (losses, others) = shown.lacks(plan);
            let unseen = if options.interactive { [losses, others.clone()].concat() } else { losses };
            if !unseen.is_empty() && plan.obstacles().is_none() {
                let error = format!("the plan has changed since it was shown, and would also {}", some_of(&unseen, 10));
                refusal = Some(Diagnostic::error(error).hint("run the command again to see the new plan"));
            } else if !others.is_empty() {
                let warning =
                    format!("the plan has changed since it was shown, and will also {}", some_of(&others, 10));
                session.fetcher.emit(Event::warning(warning));
            }
            refusal.is_none()
        };
        let outcome =
            Box::pin(carry_out(&session, (&intent, &amendment), plan, at_rest, &own_options, &mut review)).await;
        outcome.map_err(|error| refusal.map_or(error, Error::from))
    }
}

/// The objects that a plan said it would change.
struct Shown {
    changed: HashSet<ObjectId>,
    /// Those of them that it would delete or recreate.
    lost: HashSet<ObjectId>,
}

fn is_loss(step: &Step) -> bool {
    matches!(step.action, Action::Delete | Action::Recreate)
}

impl Shown {
    fn of(Plan { steps: plan, .. }: &Plan) -> Self {
        let ids = |is_meant: &dyn Fn(&Step) -> bool| {
            plan.steps.iter().filter(|it| is_meant(it)).map(|it| it.id.clone()).collect()
        };
        Self { changed: ids(&|it| it.action.is_change()), lost: ids(&|it| is_loss(it) || plan.may_yet_delete(it)) }
    }

    /// The steps of `plan` that were not shown, in words: those that lose an object, and the others.
    fn lacks(&self, Plan { steps: plan, .. }: &Plan) -> (Vec<String>, Vec<String>) {
        let (mut losses, mut others) = (Vec::new(), Vec::new());
        for step in &plan.steps {
            let (verb, list, shown) = match step.action {
                Action::Delete => ("delete", &mut losses, &self.lost),
                Action::Recreate => ("recreate", &mut losses, &self.lost),
                Action::Create => ("create", &mut others, &self.changed),
                Action::Update => ("update", &mut others, &self.changed),
                _ => continue,
            };
            list.extend(
                (!shown.contains(&step.id)).then(|| format!("{verb} {}", step.id.seen_from(&plan.release.namespace))),
            );
        }
        (losses, others)
    }
}
