//! Checks a whole tree: each unit's objects, and what the units say of each other.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pkg_author::{Lint, LintOptions, read_crds};
use pkg_document::{Diagnostic, Node, Severity};
use pkg_fetch::Fetcher;
use pkg_lint::{Rule, Version};
use pkg_pipeline::{mask_names, offline_redactor, secret_values_in};
use pkg_report::{Located, Result};
use pkg_resource::{ObjectId, Resource};
use pkg_worker::compute;

use crate::TreeOptions;
use crate::fields::given;
use crate::files::Replacements;
use crate::follow::Side;
use crate::repository::Repository;
use crate::unit::{Unit, placed};

pub async fn lint_tree(fetcher: &Fetcher, options: &TreeOptions, lint: &LintOptions) -> Result<Lint> {
    let repository = Arc::new(Repository::open(fetcher, options)?);
    let version = Version::parse(&lint.kube_version.clone().unwrap_or_else(|| format!("{}.0", Version::newest())))?;
    let mut crds = Vec::new();
    for path in &lint.crd_files {
        crds.extend(read_crds(&repository.sources, path).located(&repository.sources)?);
    }
    let mut side = Side::new(&repository, Replacements::new());
    // The sources note which values templates read, and cannot tell two renders apart.
    side.concurrency = 1;
    let units = side.follow().await.located(&repository.sources)?;
    Ok(compute(move || check(&repository, &units, &crds, version)).await?)
}

fn check(repository: &Repository, units: &[Unit], crds: &[Node], version: Version) -> Result<Lint, Diagnostic> {
    let (sources, mut found) = (&repository.sources, Vec::new());
    for unit in units {
        found.extend(unit.error().map(|error| (Rule::Render, error)));
        let warnings = [&unit.used.caveats, &unit.used.findings].map(|list| list.borrow().clone()).concat();
        found.extend(warnings.into_iter().map(|warning| (Rule::Render, warning.context(&unit.declared.name))));
    }
    found.extend(missing_dependencies(units).into_iter().map(|error| (Rule::Reference, error)));

    // Each object is checked once, in the namespace that it ends up in, beside all others of its cluster.
    let mut owners: HashMap<_, &Unit> = HashMap::new();
    let mut clusters: Vec<(&str, Vec<Resource>)> = Vec::new();
    for (unit, object) in units.iter().rev().flat_map(|unit| unit.objects().iter().map(move |object| (unit, object))) {
        let (cluster, id) = unit.identify(object);
        match owners.insert((cluster, id.clone()), unit) {
            Some(other) if !unit.is_top() && !std::ptr::eq(other, unit) => {
                found.push((Rule::Duplicate, claimed_twice(&id, object, [unit, other])))
            }
            Some(_) => {}
            None => {
                if clusters.iter().all(|(known, _)| *known != cluster) {
                    clusters.push((cluster, Vec::new()));
                }
                let all = clusters.iter_mut().filter(|(known, _)| *known == cluster).map(|(_, all)| all);
                match Resource::new(placed(object, &id)) {
                    Ok(resource) => all.for_each(|all| all.push(resource.clone())),
                    Err(error) => found.push((Rule::Render, error.context(&unit.declared.name))),
                }
            }
        }
    }
    let given: Vec<Resource> =
        repository.given.iter().filter_map(|object| Resource::new(object.clone()).ok()).collect();
    // The kinds that a tree is made of come with their controllers, and are checked by being followed.
    let defined = pkg_plan::Discovery::defined_by(units.iter().flat_map(Unit::objects).chain(crds));
    let is_of_tool = |id: &ObjectId| {
        id.group.ends_with(".fluxcd.io") || matches!(id.group.as_str(), "packaging.pkg" | "argoproj.io")
    };
    for (_, objects) in &mut clusters {
        objects.retain(|object| !is_of_tool(object.id()) || defined.kind_of(object.id()).is_some());
        let findings = pkg_lint::lint(sources, &objects.iter().rev().chain(&given).collect::<Vec<_>>(), crds, version);
        found.extend(findings.into_iter().map(|finding| (finding.rule, finding.diagnostic)));
    }

    let (secrets, mut seen) = (secret_values_in(sources, units.iter().flat_map(Unit::objects)), HashSet::new());
    let all: Vec<&Node> = units.iter().flat_map(Unit::objects).chain(&repository.given).collect();
    let redactor = offline_redactor(sources, &all)?;
    let reports = found.into_iter().map(|(rule, diagnostic)| {
        let mut report = mask_names(diagnostic.report(sources), &secrets);
        for text in [&mut report.message].into_iter().chain(&mut report.notes).chain(&mut report.hints) {
            *text = redactor.text(text);
        }
        (rule, report)
    });
    let distinct = reports.filter(|(_, report)| seen.insert(format!("{:?}{}", report.location, report.message)));
    Ok(Lint::new(version, owners.len(), distinct))
}

/// Charts share CRDs by design, and Namespaces are often declared beside each of their users, so those only warn.
fn claimed_twice(id: &ObjectId, object: &Node, units: [&Unit; 2]) -> Diagnostic {
    let [one, other] = units.map(|unit| &unit.declared.name);
    let error = Diagnostic::error(format!("{}/{} is claimed by both {one} and {other}", id.kind, id.name));
    let severity = if id.is_crd() || id.is("", "Namespace") { Severity::Warning } else { Severity::Error };
    error
        .with_severity(severity)
        .at(object["kind"].origin)
        .without_excerpt()
        .hint("an object has one owner: rename it or leave it out in one")
}

fn missing_dependencies(units: &[Unit]) -> Vec<Diagnostic> {
    let names: HashSet<&str> = units.iter().map(|unit| unit.declared.name.as_str()).collect();
    let mut missing = Vec::new();
    for declared in units.iter().map(|unit| &unit.declared) {
        for entry in declared.object["spec"]["dependsOn"].items() {
            let namespace = given(&entry["namespace"]).unwrap_or(&declared.namespace);
            let name = format!("{} {namespace}/{}", declared.object["kind"].text(), entry["name"].text());
            if !names.contains(name.as_str()) {
                let error =
                    Diagnostic::error(format!("{} depends on {name}, which the tree does not have", declared.name));
                missing.push(error.at(entry["name"].origin).suggest(&name, &names));
            }
        }
    }
    missing
}
