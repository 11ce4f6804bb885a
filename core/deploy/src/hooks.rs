//! Checks and runs a chart's hooks.

use std::time::Duration;

use async_recursion::async_recursion as boxed;
use futures::TryFutureExt;
use pkg_document::{Diagnostic, ErrorKind};
use pkg_plan::{Action, Admission, Guard, Hook, Plan, ReleaseId, SurveyScope};
use tokio::time::{Instant, timeout_at};

use crate::cluster::{Address, Call};
use crate::execute::{Executor, Removals, Writer};
use crate::survey::survey;
use crate::{Cluster, Event, Record, Settings, check, helm_secrets};

/// A hook that used up the run's time still gets this long to be deleted.
const DELETING_A_HOOK: Duration = Duration::from_secs(10);

/// How much of a container's log is read, and how long that may take.
const LOG_BYTES: usize = 4 << 20;
const READING_A_LOG: Duration = Duration::from_secs(30);

/// What a container of a test has printed.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct TestLog {
    /// The Pod's name.
    pub pod: String,
    /// The container's name.
    pub container: String,
    /// The log, without secret values.
    pub text: String,
}

/// Reads the live object that has the hook's name, and asks the guard whether the hook may replace it.
async fn admit(cluster: &Cluster, guard: &Guard, hook: &Hook) -> Result<Admission, Diagnostic> {
    let live = cluster.lookup(&hook.step.api_version, &hook.step.id).await?;
    let (mut helm_releases, mut is_abandoned, mut scope) = (None, false, SurveyScope::default());
    if let Some(live) = &live {
        match ReleaseId::owner_of(live) {
            None => helm_releases = helm_secrets::helm_releases(cluster, &guard.release.namespace).await.ok(),
            Some(owner) if owner == guard.release => {}
            Some(owner) => {
                is_abandoned =
                    Record::load(cluster, &owner).await.is_ok_and(|record| !record.exists() || record.is_uninstalled())
            }
        }
        if hook.delete_before {
            scope.add(live);
        }
        let versions = hook.step.with(Action::Update, live).narrowed_versions();
        scope.narrowed_crds.extend((!versions.is_empty()).then(|| (live.clone(), versions)));
    }
    let survey = survey(cluster, &guard.release, &scope).await?;
    Ok(guard.admit(hook, live.as_ref(), (helm_releases.as_ref(), is_abandoned), &survey))
}

/// Adds to the plan's problems each hook that may not run, or that is invalid. A hook may need what the steps before
/// it make, so no other refusal of the server's counts.
#[boxed]
pub async fn check_hooks(cluster: &Cluster, plan: &mut Plan) -> Result<(), Diagnostic> {
    for index in 0..plan.hooks.len() {
        let Some(address) = cluster.address(&plan.hooks[index].step.id, &plan.hooks[index].step.api_version) else {
            continue;
        };
        let is_redefined = plan.redefines_kind_of_hook(index);
        let (admission, answer) = loop {
            let hook = &plan.hooks[index];
            let as_new = check::as_new(cluster, &address, &hook.step);
            let as_new = as_new.map_err(|error| error.cannot(format_args!("check {}", hook.step.id)));
            let (admission, answer) = tokio::try_join!(admit(cluster, &plan.guard, hook), as_new)?;
            let api_error = answer.err().filter(|it| it.is_invalid() && !is_redefined);
            let dropped = api_error.as_ref().map(|it| plan.hooks[index].step.drop_invalid_fields(it, plan.is_lenient));
            match dropped.filter(|warnings| !warnings.is_empty()) {
                Some(warnings) => plan.warnings.extend(warnings),
                None => break (admission, api_error),
            }
        };
        match admission {
            Admission::Run(_) => {}
            Admission::Skip(warning) => plan.warnings.push(warning),
            Admission::Refuse(problem) => plan.problems.push(problem),
        }
        if let Some(api_error) = answer {
            let step = &plan.hooks[index].step;
            plan.problems.push(api_error.explain(&step.id, &step.desired.clone().unwrap_or_default(), &plan.redactor));
        }
    }
    Ok(())
}

/// Reads the logs of a hook that is a Pod. A log that cannot be read gives a warning.
async fn logs_of(cluster: &Cluster, hook: &Hook) -> Vec<TestLog> {
    let id = &hook.step.id;
    let Some(pod) = hook.step.desired.as_ref().filter(|_| id.is("", "Pod")) else { return Vec::new() };
    let path = format!("{}/log", Address::new("v1", "Pod", "pods", &id.namespace).path_of(&id.name));
    let mut logs = Vec::new();
    for container in [pod["spec"]["initContainers"].items(), pod["spec"]["containers"].items()].concat() {
        let container = container["name"].text().to_owned();
        let call = Call::get(path.clone()).query("container", &container).query("limitBytes", &LOG_BYTES.to_string());
        let read = timeout_at(Instant::now() + READING_A_LOG, cluster.bytes(&call.accept("*/*").once())).await;
        let what = format!("read the log of `{container}` in {id}");
        match read {
            Ok(Ok(bytes)) => {
                if bytes.len() >= LOG_BYTES {
                    cluster.warn(&format!("the log of `{container}` in {id} is cut at {} MiB", LOG_BYTES >> 20));
                }
                // Control characters are removed, so that a log cannot send escape sequences to the terminal.
                let steers = |it: char| it.is_control() && !matches!(it, '\n' | '\t');
                let text = cluster.redactor().text(&String::from_utf8_lossy(&bytes)).replace(steers, " ");
                logs.push(TestLog { pod: id.name.to_string(), container, text });
            }
            Ok(Err(error)) => cluster.warn(error.cannot(&what).message()),
            Err(_) => cluster.warn(&format!("cannot {what} in time")),
        }
    }
    logs
}

pub(crate) async fn run_hooks(executor: Executor<'_>, hooks: &[Hook]) -> Result<(), Diagnostic> {
    run_hooks_with_logs(executor, hooks, None).await
}

/// The logs are read before a delete policy takes their Pods away.
pub(crate) async fn run_hooks_with_logs(
    executor: Executor<'_>,
    hooks: &[Hook],
    mut logs: Option<&mut Vec<TestLog>>,
) -> Result<(), Diagnostic> {
    let settings = &Settings { wait: true, ..executor.settings.clone() };
    let (cluster, guard) = (executor.writer.cluster, executor.writer.removals.guard());
    let mut outcome = Ok(());
    let mut finished = Vec::new();
    for hook in hooks {
        let step = match admit(cluster, guard, hook).await? {
            Admission::Run(step) => [*step],
            Admission::Skip(_) => continue,
            Admission::Refuse(problem) => return Err(problem),
        };
        executor.deadline.restart();
        cluster.emit(Event::Hook { object: pkg_report::ObjectName::of(&hook.step.id), hook: hook.event.to_string() });
        let writer = Writer { removals: &Removals::of(guard, &step), ..executor.writer };
        let ran = Executor { settings, writer, ..executor }.run_unordered(&step, &mut |_, _| {}).await;
        if let Some(logs) = &mut logs {
            logs.extend(Box::pin(logs_of(cluster, hook)).await);
        }
        finished.extend(if ran.is_ok() { hook.delete_on_success } else { hook.delete_on_failure }.then_some(hook));
        if let Err(error) = ran {
            outcome = Err(error.context(format_args!("{} hook", hook.event)).of_kind(ErrorKind::Hook));
            break;
        }
        executor.deadline.restart();
    }
    // A later hook may need an earlier hook's object, so none is deleted until all have run.
    for hook in finished.into_iter().rev() {
        let deleted = delete_hook(executor, hook).await;
        outcome = outcome.and(deleted);
    }
    outcome
}

async fn delete_hook(executor: Executor<'_>, hook: &Hook) -> Result<(), Diagnostic> {
    let (writer, id) = (executor.writer, &hook.step.id);
    // If the hook could not be written, the object with its name belongs to someone else and must stay.
    let live = writer.cluster.lookup(&hook.step.api_version, id).await?;
    let Some(live) = live.filter(|live| writer.release.owns(live)) else { return Ok(()) };
    let step = [hook.step.with(Action::Delete, &live)];
    let writer = Writer { removals: &Removals::of(writer.removals.guard(), &step), ..writer };
    match timeout_at(executor.deadline.end().max(Instant::now() + DELETING_A_HOOK), writer.clear(&step[0], &live)).await
    {
        Ok(Ok(None)) => Ok(()),
        Ok(Ok(Some(reason))) => {
            writer.cluster.warn(&format!("the hook {id} is not deleted: {reason}"));
            Ok(())
        }
        Ok(Err(error)) => Err(error.cannot(format_args!("delete the hook {id}"))),
        Err(_) => Err(Diagnostic::error(format!("timed out waiting for the hook {id} to be deleted"))),
    }
}
