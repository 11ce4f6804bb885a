//! Carries a stack's plan out: each release once those that it needs have succeeded, and the others at once.

use std::collections::HashSet;
use std::sync::{Arc, PoisonError};

use pkg_document::Diagnostic;
use pkg_helmfile::Event as HookEvent;
use pkg_release::{Connector, Outcome, Planned, RunOptions, Session};
use pkg_report::{Error, Event, ReleaseResult, Result};
use tokio::sync::Semaphore;

use crate::hooks::HookRunner;
use crate::member::Member;
use crate::plan::{join_errors, plan_stack};
use crate::read::{connect, with_stack};
use crate::summary::hook_events;
use crate::{CONCURRENCY, MemberOutcome, StackOptions, StackOutcome, StackPlan};

/// How many releases may be under way at once, counting those that only wait. Each holds a few connections.
const UNDER_WAY: usize = 128;

pub async fn deploy_stack(
    connector: &Connector,
    stack: &StackOptions,
    options: &RunOptions,
    review: impl FnOnce(&StackPlan) -> bool + Send,
) -> Result<StackOutcome> {
    let session = &connect(connector, stack).await?;
    let command = if stack.uninstall { "destroy" } else { "apply" };
    with_stack(session, stack, command, async |read| {
        let plan = options.unless_interrupted(Box::pin(plan_stack(session, read, stack, true))).await?;
        let is_approved = review(&plan);
        match plan.obstacles() {
            Some(obstacles) => Err(obstacles.note("nothing was changed".into())),
            None if is_approved => carry_out(session, plan, stack, options).await,
            None => Err(Diagnostic::error("declined; nothing was changed").into()),
        }
    })
    .await
}

enum End {
    /// There is no outcome for a release that was to be uninstalled and did not exist.
    Succeeded(Option<Box<Outcome>>),
    Failed(Error),
    /// The index is that of the release which failed.
    HeldBack(usize),
    Interrupted,
}

struct Ended {
    end: End,
    /// Whether it, or a release before it, may have changed the cluster since the plan was made.
    has_changed: bool,
}

async fn carry_out(
    session: &Session,
    plan: StackPlan,
    stack: &StackOptions,
    options: &RunOptions,
) -> Result<StackOutcome> {
    let StackPlan { name, members, mut planned, turns, graph, left, sources, .. } = plan;
    let (hooks, order) = (HookRunner { fetcher: &session.fetcher, sources: &sources }, graph.sorted());
    let mut has_hook_run = false;
    for member in order.iter().map(|index| &members[*index]).filter(|member| member.is_wanted()) {
        has_hook_run |= hooks.run(&member.hooks, HookEvent::PreApply, None).await?;
    }
    let needed: HashSet<_> = members.iter().filter(|it| it.is_wanted()).flat_map(|member| &member.depends_on).collect();
    let writers = &Arc::new(Semaphore::new(CONCURRENCY));
    session.fetcher.emit(Event::StackStarted { releases: members.len() });
    let start = |index: usize, done: &[Option<Ended>]| {
        let (member, planned, turn) = (&members[index], planned[index].take(), &turns[index]);
        let is_stale = has_hook_run || graph.before(index).any(|at| done[at].as_ref().is_some_and(|it| it.has_changed));
        let blocker = graph.needs(index).iter().find_map(|&at| match done[at].as_ref()?.end {
            End::Failed(_) => Some(at),
            End::HeldBack(failed) => Some(failed),
            End::Succeeded(_) | End::Interrupted => None,
        });
        let options = member.run_options(options, stack.timeout, needed.contains(&member.id));
        async move {
            let permit = writers.clone().acquire_owned().await.ok();
            let hold = |permit| *turn.lock().unwrap_or_else(PoisonError::into_inner) = permit;
            hold(permit);
            let has_changed = is_stale || planned.as_ref().is_some_and(|it| !it.is_idle());
            let end = match (planned, blocker) {
                (None, None) => End::Succeeded(None),
                _ if options.is_interrupted() => End::Interrupted,
                (_, Some(failed)) => End::HeldBack(failed),
                (Some(planned), None) => match run_release(member, planned, is_stale, &options, hooks).await {
                    Ok(outcome) => End::Succeeded(Some(outcome.into())),
                    Err(error) => End::Failed(error),
                },
            };
            hold(None);
            session.fetcher.emit(Event::ReleaseEnded { release: member.id.to_name(), result: end.result() });
            Ended { end, has_changed }
        }
    };
    let ends: Vec<End> = graph.run(UNDER_WAY, start).await.into_iter().map(|ended| ended.end).collect();

    let failures = order
        .iter()
        .filter_map(|&at| if let End::Failed(error) = &ends[at] { Some((&members[at], error.clone())) } else { None });
    let is_interrupted = ends.iter().any(|end| matches!(end, End::Interrupted));
    let error = join_errors(&members, failures).or_else(|| is_interrupted.then(|| Diagnostic::interrupted().into()));
    let releases = order.iter().map(|&index| ends[index].describe(&members, index)).collect();
    Ok(StackOutcome { stack: name, releases, left: left.iter().map(|id| id.to_name()).collect(), error })
}

async fn run_release(
    member: &Member,
    planned: Planned,
    mut is_stale: bool,
    options: &RunOptions,
    hooks: HookRunner<'_>,
) -> Result<Outcome> {
    let (before, after) = hook_events(member, planned.is_idle());
    let run = async {
        for event in before {
            is_stale |= hooks.run(&member.hooks, *event, None).await?;
        }
        planned.carry_out(is_stale, options).await
    };
    let mut outcome = run.await;
    for &event in after {
        let failure = outcome.as_ref().err().map(|error| error.reports()[0].message.clone());
        if event == HookEvent::PostSync || failure.is_none() {
            let ran = hooks.run(&member.hooks, event, failure).await;
            outcome = outcome.and_then(|outcome| ran.map(|_| outcome));
        }
    }
    outcome
}

impl End {
    fn result(&self) -> ReleaseResult {
        match self {
            Self::Succeeded(Some(outcome)) if outcome.plan.to.is_none() => ReleaseResult::Uninstalled,
            Self::Succeeded(Some(outcome)) if outcome.recorded => match outcome.plan.operation.as_str() {
                "install" => ReleaseResult::Installed,
                _ => ReleaseResult::Upgraded,
            },
            Self::Succeeded(_) => ReleaseResult::Unchanged,
            Self::Failed(_) => ReleaseResult::Failed,
            Self::HeldBack(_) | Self::Interrupted => ReleaseResult::Skipped,
        }
    }

    fn describe(&self, members: &[Member], index: usize) -> MemberOutcome {
        let reason = match self {
            Self::Succeeded(Some(_)) => None,
            Self::Succeeded(None) => Some("it is not installed".to_owned()),
            Self::Failed(error) => error.reports()[0].message.lines().next().map(str::to_owned),
            Self::HeldBack(failed) => Some(format!("it waits for {}, which failed", members[*failed].id.to_name())),
            Self::Interrupted => Some("the run was interrupted".to_owned()),
        };
        let outcome = if let Self::Succeeded(outcome) = self { outcome.as_deref().cloned() } else { None };
        MemberOutcome { release: members[index].id.to_name(), result: self.result(), reason, outcome }
    }
}
