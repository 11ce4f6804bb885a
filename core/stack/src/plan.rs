//! Makes the one plan of a stack. Every release is loaded, rendered and checked, and nothing is written.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use futures::{StreamExt, stream};
use pkg_document::{Diagnostic, Sources};
use pkg_plan::{Expected, Peers, ReleaseId};
use pkg_release::{Connector, Draft, Loaded, Planned, Session, SharedPackage, Wanted};
use pkg_report::{Error, Event, Events, Located, Result};
use tokio::sync::OwnedSemaphorePermit;

use crate::graph::Graph;
use crate::member::Member;
use crate::packages::fetch_all;
use crate::read::{Stack, connect, with_stack};
use crate::{CONCURRENCY, StackOptions, overlap, roster};

/// Holds a release's turn to write, which it gives up once it only waits.
pub(crate) type Turn = Arc<Mutex<Option<OwnedSemaphorePermit>>>;

/// What a run would do to each release of a stack, checked by the server as far as it can.
pub struct StackPlan {
    pub(crate) name: Option<String>,
    pub(crate) context: Option<String>,
    pub(crate) members: Vec<Member>,
    /// One for each member. `None` for one that is to be uninstalled and does not exist.
    pub(crate) planned: Vec<Option<Planned>>,
    pub(crate) turns: Vec<Turn>,
    pub(crate) graph: Graph,
    /// The members that the stack no longer declares, and that stay.
    pub(crate) left: Vec<ReleaseId>,
    pub(crate) sources: Arc<Sources>,
}

pub async fn diff_stack(connector: &Connector, options: &StackOptions) -> Result<StackPlan> {
    let session = &connect(connector, options).await?;
    let command = if options.uninstall { "destroy" } else { "diff" };
    with_stack(session, options, command, async |stack| plan_stack(session, stack, options, false).await).await
}

/// Without `for_run`, the plan is only to be shown.
pub(crate) async fn plan_stack(
    session: &Session,
    mut stack: Stack,
    options: &StackOptions,
    for_run: bool,
) -> Result<StackPlan> {
    Graph::of(&stack.members).located(&stack.sources)?;
    let (_, _, former) = futures::try_join!(
        session.cluster.discover(),
        session.version(),
        roster::former_members(session, &stack, options)
    )?;
    let donors: HashSet<ReleaseId> = stack.members.iter().chain(&former).map(|member| member.id.clone()).collect();
    let mut left = Vec::new();
    if options.prune && options.selectors.is_empty() {
        stack.members.extend(former);
    } else {
        left.extend(former.into_iter().map(|member| member.id));
    }
    if options.prune && !left.is_empty() {
        session.fetcher.emit(Event::warning("a run with a selector prunes nothing"));
    }
    roster::check_outside_dependencies(session, &stack).await.located(&stack.sources)?;
    let Stack { members, sources, .. } = stack;
    let mut graph = Graph::of(&members).located(&sources)?;

    let turns: Vec<Turn> = members.iter().map(|_| Turn::default()).collect();
    let session = &mut session.clone();
    let _lists = session.cluster.share_lists(members.iter().map(|member| &member.id));
    let planner = Planner { session, options, members: &members };
    let (loaded, packages) = planner.load(&turns, &sources).await?;
    let former_dependencies: Vec<_> =
        loaded.iter().map(|it| Some(it.as_ref()?.record().stack.clone()?.depends_on)).collect();
    let (drafts, effects) = planner.render(&graph, loaded, packages).await?;
    let wanted = overlap::owners(&members, &drafts)?.into();
    overlap::imply_order(&mut graph, &members, &drafts);

    let shared = Peers { donors: donors.into(), wanted, ..Peers::default() };
    let plans = drafts.into_iter().enumerate().map(|(index, draft)| {
        let peers = Peers {
            donors: shared.donors.clone(),
            wanted: shared.wanted.clone(),
            ..planner.peers(&graph, index, |at| effects[at].as_ref())
        };
        async move { Ok(if let Some(draft) = draft { Some(draft.plan(peers, for_run).await?) } else { None }) }
    });
    let planned = planner.all(stream::iter(plans).buffered(CONCURRENCY).collect().await)?;

    for (member, planned) in members.iter().zip(&planned).filter(|(member, _)| member.is_wanted()) {
        if !options.selectors.is_empty() && planned.as_ref().is_some_and(|it| it.deletions() > 0) {
            let warning = format!(
                "{} deletes objects, also if they are moving to a release that is not selected",
                member.id.to_name()
            );
            let warning = Diagnostic::warning(warning).hint("to move an object, select both releases");
            session.fetcher.warn(&[warning], &sources);
        }
    }

    // An uninstall is held back if a release fails that takes objects from it, or that has depended on it so far.
    let unwanted: HashMap<&ReleaseId, usize> =
        members.iter().enumerate().filter(|(_, it)| !it.is_wanted()).map(|(index, it)| (&it.id, index)).collect();
    for (index, planned) in planned.iter().enumerate().filter(|(index, _)| members[*index].is_wanted()) {
        let ids: HashSet<_> =
            planned.iter().flat_map(Planned::donors).chain(former_dependencies[index].iter().flatten()).collect();
        ids.into_iter().filter_map(|id| unwanted.get(id)).for_each(|later| graph.imply(*later, index, true));
    }
    let (name, context) = (options.name.clone(), session.cluster.context().map(str::to_owned));
    Ok(StackPlan { name, context, members, planned, turns, graph, left, sources })
}

/// What a release will have done by the time that those which depend on it start.
struct Effect {
    objects: Arc<Expected>,
    /// Whether it starts a program that may define kinds.
    may_define_kinds: bool,
}

#[derive(Clone, Copy)]
struct Planner<'a> {
    session: &'a Session,
    options: &'a StackOptions,
    members: &'a [Member],
}

type Packages = Vec<Option<Arc<SharedPackage>>>;

impl Planner<'_> {
    /// The results, or the errors of all that failed.
    fn all<T>(self, results: Vec<Result<T>>) -> Result<Vec<T>> {
        let errors =
            self.members.iter().zip(&results).filter_map(|(member, it)| Some((member, it.as_ref().err()?.clone())));
        join_errors(self.members, errors).map_or_else(|| results.into_iter().collect(), Err)
    }

    async fn load(self, turns: &[Turn], declared_in: &Sources) -> Result<(Vec<Option<Loaded>>, Packages)> {
        let loads = self.members.iter().zip(turns).map(|(member, turn)| Box::pin(self.load_one(member, turn.clone())));
        let sources: Vec<_> = self.members.iter().map(|member| member.package.as_ref()).collect();
        let (loaded, packages) = futures::join!(
            stream::iter(loads).buffered(CONCURRENCY).collect::<Vec<_>>(),
            fetch_all(&self.session.fetcher, &sources, false)
        );
        let both = loaded.into_iter().zip(packages).zip(self.members).map(|((loaded, package), member)| {
            let note = declared_in
                .locate(member.origin)
                .map(|place| format!("{place}: the release is declared here, and a path starts from this file"));
            Ok((loaded?, package.map_err(|error| note.into_iter().fold(error, Error::note))?))
        });
        Ok(self.all(both.collect())?.into_iter().unzip())
    }

    async fn load_one(self, member: &Member, turn: Turn) -> Result<Option<Loaded>> {
        let (adopts, allow) = (self.options.allow.adopt, member.allow(self.options.allow));
        let session = self.session.for_release(&member.id, events_of(&self.session.fetcher.events, &member.id, turn));
        let loaded = Loaded::load(session, &member.id, adopts).await?;
        if !adopts {
            loaded.refuse_helms()?;
        }
        roster::refuse_other_stack(loaded.record(), self.options)?;
        Ok((member.is_wanted() || loaded.has_remains(allow.delete_data).await?).then_some(loaded))
    }

    /// A release whose dependency does not render is passed over, since its errors would only follow from that.
    async fn render(
        self,
        graph: &Graph,
        mut loaded: Vec<Option<Loaded>>,
        packages: Packages,
    ) -> Result<(Vec<Option<Draft>>, Vec<Option<Effect>>)> {
        type Rendered = Result<(Option<Draft>, Option<Effect>)>;
        let start = |index: usize, done: &[Option<Rendered>]| {
            let member = &self.members[index];
            let effect_of = |at: usize| done[at].as_ref()?.as_ref().ok()?.1.as_ref();
            let is_blocked = member.is_wanted() && graph.needs(index).iter().any(|at| effect_of(*at).is_none());
            let (loaded, peers) = (loaded[index].take().filter(|_| !is_blocked), self.peers(graph, index, effect_of));
            let wanted = Wanted {
                requested: member.requested.clone(),
                package: packages[index].clone(),
                allow: member.allow(self.options.allow),
                adopt_from: self.options.adopt_from.clone(),
                regenerate: self.options.regenerate,
                membership: roster::membership(self.session, member, self.options),
                description: member.settings.description.clone(),
            };
            async move {
                let Some(loaded) = loaded else { return Ok((None, None)) };
                let draft = loaded.render(wanted, &peers).await?;
                let effect = member.is_wanted().then(|| Effect {
                    objects: draft.expected().into(),
                    may_define_kinds: draft.differs() && draft.manifest().runs_pods() || !member.hooks.is_empty(),
                });
                Ok((Some(draft), effect))
            }
        };
        Ok(self.all(graph.run(CONCURRENCY, start).await)?.into_iter().unzip())
    }

    /// What a release may expect of those that it needs.
    fn peers<'e>(self, graph: &Graph, index: usize, effect_of: impl Fn(usize) -> Option<&'e Effect>) -> Peers {
        let member = &self.members[index];
        if !member.is_wanted() {
            return Peers { follows_uninstalls: !graph.needs(index).is_empty(), ..Peers::default() };
        }
        let effects: Vec<&Effect> = graph.ancestors(index).into_iter().filter_map(effect_of).collect();
        Peers {
            checks_elsewhere: self.members.len() > 1,
            expected: effects.iter().map(|effect| effect.objects.clone()).collect(),
            expects_more_kinds: member.settings.allows_unknown_kinds
                || !member.hooks.is_empty()
                || effects.iter().any(|effect| effect.may_define_kinds),
            ..Peers::default()
        }
    }
}

/// Says of each error which release it is of, unless the stack has only one.
pub(crate) fn join_errors<'a>(members: &[Member], errors: impl Iterator<Item = (&'a Member, Error)>) -> Option<Error> {
    Error::join(
        errors.map(|(member, error)| if members.len() > 1 { error.context(member.id.to_name()) } else { error }),
    )
}

fn events_of(parent: &Events, release: &ReleaseId, turn: Turn) -> Events {
    let (parent, release) = (parent.clone(), release.to_name());
    Arc::new(move |event| {
        if matches!(event, Event::Waiting { .. } | Event::LockHeld { .. }) {
            turn.lock().unwrap_or_else(PoisonError::into_inner).take();
        }
        match event {
            Event::Request { .. } => parent(event),
            event => parent(Event::InRelease { release: release.clone(), detail: event.into() }),
        }
    })
}

impl StackPlan {
    pub(crate) fn releases(&self) -> impl Iterator<Item = (&Member, &Planned)> {
        self.graph.sorted().into_iter().filter_map(|index| Some((&self.members[index], self.planned[index].as_ref()?)))
    }

    /// Whether the run would install, uninstall or take over a release, change an object, or run a new hook.
    pub fn has_changes(&self) -> bool {
        self.releases().any(|(_, planned)| planned.has_changes())
    }

    /// Why the plan cannot be carried out, whoever tries.
    pub fn problems(&self) -> Option<Error> {
        join_errors(&self.members, self.releases().filter_map(|(member, it)| Some((member, it.plan().problems()?))))
    }

    /// Why this user cannot carry it out: its problems, and the rights that are lacking.
    pub fn obstacles(&self) -> Option<Error> {
        join_errors(&self.members, self.releases().filter_map(|(member, it)| Some((member, it.plan().obstacles()?))))
    }
}
