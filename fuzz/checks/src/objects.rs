//! All that is read from Kubernetes objects, by linting and planning them.
//!
//! A document with a `uid` is live, a `Config` is kapp's, and a `Status` is the server's answer to each dry run. The
//! rest are the package's.

#[path = "../../../core/pipeline/src/explain/live.rs"]
mod stored;

use pkg_document::{Diagnostic, HIDDEN, Node, Sources, parse_size, yaml};
use pkg_plan::{
    Action, Allow, ApiError, Check, Discovery, History, HookEvent, Inventory, Kind, Manifest, Observed, Operation,
    Peers, Plan, PlanInput, ReleaseId, Step, Survey, Write, is_stuck,
};
use pkg_resource::{ObjectId, Path, Resource, flatten_lists, is_quantity, split_api_version};
use pkg_spec::SyncPolicy;

use crate::report;

pub fn objects(text: &str) -> bool {
    let sources = Sources::new();
    check(&sources, text).map_err(|error| report(&sources, &error)).is_ok()
}

fn check(sources: &Sources, text: &str) -> Result<(), Diagnostic> {
    let (mut manifest, mut live) = (Manifest::default(), Vec::new());
    let mut refusal: Option<ApiError> = None;
    for document in flatten_lists(yaml::parse(&sources.add("fuzz.yaml", text))?.documents) {
        assert_sizes_are_quantities(&document);
        let (kind, metadata) = (document["kind"].text(), &document["metadata"]);
        assert!(!SyncPolicy::of(kind, &document).interval().is_zero(), "it would be reconciled without a pause");
        if kind == "Status" {
            let code = document["code"].as_i64().and_then(|code| u16::try_from(code).ok()).unwrap_or(422);
            refusal = Some(ApiError::parse(code, document.to_json().as_bytes()));
        } else if kind == "Config" {
            manifest.kapp_config.push(document);
        } else if metadata.get("uid").is_some() {
            live.push(document);
        } else if metadata["annotations"].get("helm.sh/hook").is_some() {
            manifest.hooks.push(Resource::new(document)?);
        } else {
            manifest.objects.push(Resource::new(document)?);
        }
    }
    let findings =
        pkg_lint::lint(sources, &manifest.objects.iter().collect::<Vec<_>>(), &[], pkg_lint::Version::newest());
    findings.iter().take(3).for_each(|finding| _ = report(sources, &finding.diagnostic));

    let (release, mut warnings) = (ReleaseId::new("app", "home")?, Vec::new());
    let mut manifest = manifest.prepare(&release, None, &mut warnings)?;
    manifest.assign_versions(&Inventory::default(), &live)?;
    _ = manifest.hooks_at(HookEvent::Before(Operation::Install));
    live.iter().for_each(|set| live.iter().for_each(|pod| _ = is_stuck(set, pod)));

    let observed = observe(&manifest, live);
    let plan = make_plan(&release, &manifest, &observed, refusal.as_ref())?;
    let again = make_plan(&release, &manifest, &observed, refusal.as_ref()).expect("the second plan fails");
    assert_eq!(actions(&plan), actions(&again), "two plans differ");
    _ = plan.summary(false);
    for step in &plan.steps {
        assert_ne!(step.action, Action::Delete, "{} is deleted, and no inventory lists it", step.id);
        assert_data_is_hidden(&plan, step);
        _ = step.live.as_ref().map(|live| step.readiness(live));
        warnings.extend(refusal.iter().flat_map(|refusal| step.clone().drop_invalid_fields(refusal, true)));
    }
    plan.problems.iter().chain(&plan.warnings).chain(&warnings).take(3).for_each(|it| _ = report(sources, it));
    Ok(())
}

/// A cluster that serves every kind of the package.
fn observe(manifest: &Manifest, live: Vec<Node>) -> Observed {
    let mut catalog = Discovery::default();
    for object in &manifest.objects {
        let (group, version) = split_api_version(object.api_version());
        let (kind, versions) = (object.id().kind.clone(), vec![version.into()]);
        catalog.add(Kind { group: group.into(), kind, versions, has_status: true, ..Kind::default() });
    }
    let live = live.into_iter().map(|object| (ObjectId::of(&object), object)).collect();
    Observed { live, catalog: catalog.into(), ..Observed::default() }
}

fn make_plan(
    release: &ReleaseId,
    manifest: &Manifest,
    observed: &Observed,
    refusal: Option<&ApiError>,
) -> Result<Plan, Diagnostic> {
    let (previous, inventory, peers) = (Manifest::default(), Inventory::default(), Peers::default());
    let input = PlanInput {
        release,
        manifest,
        previous: &previous,
        inventory: &inventory,
        history: History::NONE,
        options: Allow::default(),
        peers: &peers,
        secrets: &[],
        is_lenient: false,
    };
    let mut plan = Plan::draft(&input, observed)?;
    let mut checks = Vec::new();
    for (index, step) in plan.steps.iter().enumerate().filter(|(_, step)| step.needs_check()) {
        let write = step.live.as_ref().map_or_else(|| Write::create(step, None), |live| Write::update(step, live));
        let answer = refusal.cloned().map_or(Ok(write.object), Err);
        checks.push((index, Check { live: None, answer, replacement: None }));
    }
    plan.conclude(checks, &manifest.hooks, &Survey::default());
    Ok(plan)
}

fn actions(plan: &Plan) -> Vec<(&ObjectId, &Action)> {
    plan.steps.iter().map(|step| (&step.id, &step.action)).collect()
}

fn assert_data_is_hidden(plan: &Plan, step: &Step) {
    for secret in step.desired.iter().chain(&step.live).filter(|_| step.id.is_secret()) {
        let shown = plan.redactor.value(&step.id, &Path::default(), secret);
        let is_hidden = shown["data"].fields().all(|(_, value)| value.as_str().is_none_or(|text| text == HIDDEN));
        assert!(is_hidden, "a Secret is shown as {shown:?}");
    }
}

/// The three readers of amounts agree on those that all of them take.
fn assert_sizes_are_quantities(node: &Node) {
    if let Some(text) = node.as_str() {
        let (bytes, is_valid) = (parse_size(text), is_quantity(text));
        let amount = Node::from(bytes.unwrap_or_default() as f64);
        let is_same = stored::is_same(&Path::of_keys(&["limits"]), node, Some(&amount));
        assert!(bytes.is_none() || is_valid && is_same, "{text:?} is a size, and not a quantity of as many bytes");
    }
    node.items().iter().chain(node.fields().map(|(_, child)| child)).for_each(assert_sizes_are_quantities);
}
