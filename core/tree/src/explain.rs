//! Says why a field of one of a tree's objects has its value.

use std::collections::HashSet;
use std::sync::Arc;

use pkg_document::Severity;
use pkg_fetch::Fetcher;
use pkg_pipeline::{ExplainOptions, Explanation, explain_among};
use pkg_report::{Located, Result};
use pkg_resource::Resource;

use crate::TreeOptions;
use crate::files::Replacements;
use crate::follow::Side;
use crate::repository::Repository;
use crate::unit::{Unit, placed};

pub async fn explain_tree(
    fetcher: &Fetcher,
    tree: &TreeOptions,
    object: &str,
    field: Option<&str>,
    options: &ExplainOptions,
) -> Result<Explanation> {
    let repository = &Arc::new(Repository::open(fetcher, tree)?);
    let sources = &repository.sources;
    let units = Side::new(repository, Replacements::new()).follow().await.located(sources)?;
    // The path's own files come last, since a Kustomization that applies them may change them.
    let (mut seen, mut objects) = (HashSet::new(), (Vec::new(), Vec::new()));
    for unit in units.iter().rev() {
        for object in unit.objects() {
            let (cluster, id) = unit.identify(object);
            if seen.insert((cluster, id.clone())) {
                objects.extend(Resource::new(placed(object, &id)).map(|it| (unit.declared.name.as_str(), it)));
            }
        }
    }
    let namespace = repository.settings().cluster.namespace();
    let explained = explain_among(sources, objects, &namespace, (object, field), options);
    // The object may be of a release that could not be followed.
    if explained.is_err() {
        fetcher.warn(
            &units.iter().filter_map(Unit::error).map(|it| it.with_severity(Severity::Warning)).collect::<Vec<_>>(),
            sources,
        );
    }
    explained.located(sources)
}
