//! Stops or points out the large changes that a run could make by accident.

use std::collections::HashSet;

use pkg_bundle::Selector;
use pkg_deploy::{Record, Revision};
use pkg_document::{Diagnostic, Sources};
use pkg_plan::{Manifest, Operation};
use pkg_report::PackageVersion;
use pkg_resource::Resource;
use pkg_versions::Version;

/// An error if a range that admits the deployed version now gives a lower one, because that version has left its source.
pub(crate) fn refuse_downgrade(
    record: &Record,
    asked: Option<&Selector>,
    next: &PackageVersion,
) -> Result<(), Diagnostic> {
    let good = record.last_good().filter(|revision| !revision.is_from_disk());
    let deployed = good.map(|revision| &revision.package).filter(|it| it.name == next.name);
    let (Some(Ok(old)), Ok(new)) = (deployed.map(|it| Version::parse(&it.version)), Version::parse(&next.version))
    else {
        return Ok(());
    };
    let admits_deployed = match asked {
        Some(Selector::Stable) => !old.is_prerelease(),
        Some(Selector::Range(range)) => range.matches(&old),
        _ => false,
    };
    if !admits_deployed || new >= old {
        return Ok(());
    }
    Err(Diagnostic::error(format!("{} would go down from {old} to {new}: its source no longer has {old}", next.name))
        .hint(format!("publish {old} or a later version again"))
        .hint(format!("to go down, ask for that very version, as in `{}@{new}`", record.release.name)))
}

/// An error if the manifest would prune all that the release has, but for hooks and a chart's `crds/`.
pub(crate) fn refuse_empty(record: &Record, manifest: &Manifest, sources: &Sources) -> Result<(), Diagnostic> {
    let is_of_crds = |object: &Resource| {
        let file = sources.resolve(object.origin()).map(|(source, _)| source.name().to_owned()).unwrap_or_default();
        object.annotation("pkg/shared").is_some() || file.contains("/crds/") && !file.contains("/templates/")
    };
    let rendered: HashSet<_> = manifest.objects.iter().map(|object| object.id()).collect();
    let prunes = record
        .inventory
        .entries()
        .any(|it| !rendered.contains(&it.id) && (!it.id.is_crd() || manifest.objects.is_empty()));
    let is_empty = manifest.objects.is_empty() && manifest.hooks.is_empty();
    let leaves_only_crds = prunes && manifest.objects.iter().all(is_of_crds);
    if !leaves_only_crds {
        return Ok(());
    }
    let but = if is_empty { "" } else { " besides hooks and a chart's crds/" };
    Err(Diagnostic::error(format!("the package renders no objects{but}"))
        .hint("look for a slip in the values; to remove a release, use `pkg uninstall`"))
}

/// Whether a run would put a package in the place of another: one of another name, or with none of its objects.
pub(crate) fn is_another_package(record: &Record, next: &PackageVersion, manifest: &Manifest) -> bool {
    let shares_objects = record.inventory.entries().next().is_none()
        || manifest.objects.iter().any(|it| record.inventory.get(it.id()).is_some());
    record.latest().is_some_and(|latest| latest.package.name != next.name || !shares_objects)
}

/// A warning if the version is one that a rollback has left behind.
pub(crate) fn rolled_back_from(record: &Record, next: &PackageVersion) -> Option<Diagnostic> {
    let is_next = |revision: &Revision| revision.package.name == next.name && revision.package.version == next.version;
    let since_then = record.revisions.iter().rposition(is_next)?;
    let rollback = record.revisions.get(since_then + 1).filter(|revision| revision.operation == Operation::Rollback)?;
    let warning = Diagnostic::warning(format!(
        "version {} is the one that revision {} rolled back",
        next.version, rollback.number
    ));
    Some(warning.hint(format!("to stay where you are, pass `{}@{}`", record.release.name, rollback.package.version)))
}
