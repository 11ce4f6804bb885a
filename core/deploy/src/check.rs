//! Asks the server what each step would do, by dry runs.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use pkg_document::{Diagnostic, Node};
use pkg_net::jitter;
use pkg_plan::{Action, ApiError, Check, Discovery, Plan, Step, Write, is_built_in};
use tokio::time::sleep;

use crate::Cluster;
use crate::cluster::{Address, Call, Error};

/// How often to start over when the live object moves between reading it and the dry run.
const ATTEMPTS: usize = 4;
const SCHEMA_ATTEMPTS: usize = 15;

/// Checks the steps at `indices`. A step that [drops invalid fields](Step::drop_invalid_fields) is checked again.
/// `redefined` are the kinds whose CRD is about to change. Their fields are never dropped, as they may become valid.
pub(crate) async fn check_all(
    cluster: &Cluster,
    plan: &mut Plan,
    mut indices: Vec<usize>,
    redefined: &Discovery,
) -> Result<Vec<(usize, Check)>, Diagnostic> {
    let mut settled = Vec::new();
    while !indices.is_empty() {
        let mut heirs = None;
        for (index, mut check) in check_once(cluster, &plan.steps, std::mem::take(&mut indices)).await? {
            if check.answer.as_ref().is_err_and(ApiError::is_conflict_with_existing)
                && let Some(step) = heirs.get_or_insert_with(|| plan.without_inherited()).remove(&index)
                && let Some((_, rest)) = check_once(cluster, &[step], vec![0]).await?.pop()
            {
                if rest.answer.is_ok() {
                    plan.steps[index].unverified = Some("another object first gives up its port or address".into());
                    continue;
                }
                check = rest;
            }
            let api_error = check.answer.as_ref().err().filter(|_| redefined.kind_of(&plan.steps[index].id).is_none());
            let dropped =
                api_error.map(|it| plan.steps[index].drop_invalid_fields(it, plan.is_lenient)).unwrap_or_default();
            if dropped.is_empty() {
                settled.push((index, check))
            } else {
                indices.push(index)
            }
            plan.warnings.extend(dropped);
        }
    }
    Ok(settled)
}

/// Leaves out any step whose kind is not served.
async fn check_once(cluster: &Cluster, steps: &[Step], indices: Vec<usize>) -> Result<Vec<(usize, Check)>, Diagnostic> {
    let one = |index: usize| async move {
        let step = &steps[index];
        let Some(address) = cluster.address(&step.id, &step.api_version) else { return Ok(None) };
        let checked = check(cluster, &address, step).await;
        checked.map(|check| Some((index, check))).map_err(|error| error.cannot(format_args!("check {}", step.id)))
    };
    let checks: Vec<_> = stream::iter(indices).map(one).buffer_unordered(cluster.concurrency()).try_collect().await?;
    Ok(checks.into_iter().flatten().collect())
}

/// The inner error is the server's rejection. The outer one means that the server gave no verdict.
async fn dry_run(cluster: &Cluster, call: Call) -> Result<Result<Node, ApiError>, Error> {
    match cluster.call(call.dry_run()).await {
        Ok(stored) => Ok(Ok(stored)),
        Err(Error::Api(api_error)) if api_error.code != 401 => Ok(Err(api_error)),
        Err(error) => Err(error),
    }
}

async fn check(cluster: &Cluster, address: &Address, step: &Step) -> Result<Check, Error> {
    let answered = |answer| Check { live: None, answer, replacement: None };
    let live = match (&step.action, &step.live) {
        (Action::Create, None) => {
            // The response is dropped to save memory: nothing reads it, and a large release has thousands.
            let answer = dry_run(cluster, address.apply(&Write::create(step, None).object)).await?;
            return Ok(answered(answer.map(|_| Node::default())));
        }
        (Action::Update, Some(live)) => live,
        _ => return Ok(answered(as_new(cluster, address, step).await?.map(|()| Node::default()))),
    };

    let mut newer: Option<Node> = None;
    let mut attempt = 1;
    let answer = loop {
        let live = newer.as_ref().unwrap_or(live);
        let write = Write::update(step, live);
        let probed = match dry_run(cluster, address.apply(&write.probe())).await? {
            Ok(probed) => probed,
            refused => break refused,
        };
        let moved = probed["metadata"]["resourceVersion"] != live["metadata"]["resourceVersion"];
        if moved
            && attempt < ATTEMPTS
            && let Some(current) = cluster.find(address.get(&step.id.name)).await?
        {
            (newer, attempt) = (Some(current), attempt + 1);
            continue;
        }
        let Some(predicted) = write.after_claim(&probed) else { break Ok(probed) };
        // Replacing the object with the prediction has the server default and validate it.
        break match dry_run(cluster, address.replace(&predicted)).await? {
            Err(api_error) if api_error.code != 422 => Ok(predicted),
            answer => answer,
        };
    };
    let replacement = match step.needs_replacement_check(&answer) {
        true => Some(as_new(cluster, address, step).await?),
        false => None,
    };
    Ok(Check { live: newer, answer, replacement })
}

/// Whether the object would be valid once the present one is gone. The server validates before it looks for a clash.
pub(crate) async fn as_new(cluster: &Cluster, address: &Address, step: &Step) -> Result<Result<(), ApiError>, Error> {
    let call = address.create(&Write::create(step, step.live.as_ref()).object).query("fieldValidation", "Strict");
    Ok(match dry_run(cluster, call).await? {
        Err(api_error) if !api_error.is_conflict_with_existing() => Err(api_error),
        _ => Ok(()),
    })
}

/// Checks in the namespace `default` the new objects whose own does not exist yet. Only a refusal of their fields counts,
/// since rights, quotas and policies there say nothing of the other namespace.
pub(crate) async fn check_elsewhere(cluster: &Cluster, plan: &mut Plan) -> Result<(), Diagnostic> {
    let is_unchecked = |step: &&Step| {
        step.unverified.is_some() && step.live.is_none() && step.action == Action::Create && is_built_in(&step.id.group)
    };
    let mut steps: Vec<Step> =
        plan.steps.iter().filter(is_unchecked).filter(|it| !it.id.namespace.is_empty()).cloned().collect();
    for step in &mut steps {
        step.id.namespace = "default".into();
        step.desired.iter_mut().for_each(|object| object.set(&["metadata", "namespace"], "default"));
    }
    let is_lenient = plan.is_lenient;
    let refusal = |mut step: Step| async move {
        let Some(address) = cluster.address(&step.id, &step.api_version) else { return Ok(None) };
        let answer =
            as_new(cluster, &address, &step).await.map_err(|error| error.cannot(format_args!("check {}", step.id)))?;
        let is_of_fields = |it: &ApiError| match it.code {
            422 => !it.causes.is_empty() && it.causes.iter().all(|cause| !cause.field.is_empty()),
            _ => it.is_invalid(),
        };
        let api_error =
            answer.err().filter(|it| is_of_fields(it) && step.drop_invalid_fields(it, is_lenient).is_empty());
        step.id.namespace = "".into();
        let desired = step.desired.unwrap_or_default();
        Ok::<_, Diagnostic>(api_error.map(|it| it.explain(&step.id, &desired, &cluster.redactor())))
    };
    let problems: Vec<_> = stream::iter(steps).map(refusal).buffered(cluster.concurrency()).try_collect().await?;
    plan.problems.extend(problems.into_iter().flatten());
    Ok(())
}

/// Checks the steps that could not be checked when the plan was made, and fails if one is invalid.
pub(crate) async fn check_again(cluster: &Cluster, plan: &mut Plan) -> Result<(), Diagnostic> {
    let unchecked = |step: &Step| step.unverified.is_some() && matches!(step.action, Action::Create | Action::Update);
    let indices: Vec<usize> = (0..plan.steps.len()).filter(|&index| unchecked(&plan.steps[index])).collect();
    // The server takes a moment to start using a CRD that has just changed.
    let mut refused = indices;
    for _ in 0..SCHEMA_ATTEMPTS {
        let checks = check_once(cluster, &plan.steps, refused).await?.into_iter();
        refused =
            checks.filter(|(_, it)| it.answer.as_ref().is_err_and(ApiError::is_invalid)).map(|(at, _)| at).collect();
        if refused.iter().all(|&at| is_built_in(&plan.steps[at].id.group)) {
            break;
        }
        sleep(jitter(Duration::from_millis(200))).await;
    }
    let known = plan.warnings.len();
    let mut checks = check_all(cluster, plan, refused, &Discovery::default()).await?;
    plan.warnings[known..].iter().for_each(|warning| cluster.warn(warning.message()));
    checks.sort_by_key(|(index, _)| *index);
    for (index, check) in checks.into_iter().filter(|(_, check)| !check.is_blocked_by_stale_fields()) {
        if let Some(api_error) = check.answer.err().filter(|it| it.is_invalid() && !it.is_conflict_with_existing()) {
            let step = &plan.steps[index];
            return Err(api_error.explain(&step.id, &step.desired.clone().unwrap_or_default(), &cluster.redactor()));
        }
    }
    Ok(())
}
