//! `helmCharts`: works out each chart's place and values, and has the host render it.

use pkg_document::{Diagnostic, Map, Node};

use crate::context::Context;
use crate::directory::Directory;
use crate::resource::Resource;
use crate::set::ResourceSet;
use crate::shape::{choice, given, is_on};
use crate::{EntryKind, HelmChart, Result, generate, merge};

/// The fields of `helmChartInflationGenerator` that Kustomize still reads, and their present names.
const OLD_FIELDS: [(&str, &str); 8] = [
    ("chartName", "name"),
    ("chartVersion", "version"),
    ("chartRepoUrl", "repo"),
    ("chartHome", "chartHome"),
    ("values", "valuesFile"),
    ("valuesLocal", "valuesInline"),
    ("valuesMerge", "valuesMerge"),
    ("releaseName", "releaseName"),
];

/// A kustomization's charts in the present form, each with its `chartHome` and namespace filled in.
pub(crate) fn entries(cx: &Context, kustomization: &Node, namespace: &str) -> Vec<Node> {
    let mut entries = kustomization["helmCharts"].items().to_vec();
    for old in kustomization["helmChartInflationGenerator"].items() {
        let mut entry = Node::new(Map::new(), old.origin);
        for (key, value) in old.fields() {
            match OLD_FIELDS.iter().find(|(old, _)| *old == key) {
                Some((_, new)) => entry.set(&[*new], value.clone()),
                None => cx.warn(Diagnostic::warning(format!("`{key}` has no effect")).at(value.origin)),
            }
        }
        entries.push(entry);
    }
    let old_home = entries.iter().rev().find_map(|entry| entry.get("chartHome")).cloned().unwrap_or_default();
    let home = kustomization.get("helmGlobals").map_or(old_home, |globals| globals["chartHome"].clone());
    for entry in &mut entries {
        entry.set(&["chartHome"], home.clone());
        if given(&entry["namespace"]).is_none() {
            entry.set(&["namespace"], namespace);
        }
    }
    entries
}

pub(crate) fn inflate(
    cx: &Context,
    directory: &Directory,
    set: &mut ResourceSet,
    entry: &Node,
    source: Option<Node>,
) -> Result<()> {
    let rendered = chart(cx, directory, entry).and_then(|chart| cx.host.helm(&chart));
    for mut resource in Resource::all(cx, rendered.map_err(|error| error.or_at(entry.origin))?)? {
        cx.schemas.borrow_mut().add_crds([&resource.node]);
        resource.history.from_helm = true;
        resource.history.source = source.clone();
        generate::absorb(cx, set, resource, "create")?;
    }
    Ok(())
}

fn chart(cx: &Context, directory: &Directory, entry: &Node) -> Result<HelmChart> {
    let text = |key: &str| given(&entry[key]).map(str::to_owned);
    let name = text("name").ok_or_else(|| Diagnostic::error("a chart needs a `name`"))?;
    let home = given(&entry["chartHome"]).unwrap_or("charts");
    let relative = match (text("repo"), text("version")) {
        (Some(_), Some(version)) => format!("{home}/{name}-{version}/{name}"),
        _ => format!("{home}/{name}"),
    };
    let path = directory.resolve(&relative)?;
    let is_local = cx.host.kind(&path) == Some(EntryKind::Directory);
    if !is_local && text("repo").is_none() {
        let error = Diagnostic::error(format!("there is no chart at `{relative}`"));
        return Err(error.hint("put it there, or say where it is with `helmGlobals.chartHome` or `repo`"));
    }
    let own_values = Node::new(format!("{relative}/values.yaml"), entry.origin);
    let values_file = entry.get("valuesFile").filter(|file| given(file).is_some()).or(is_local.then_some(&own_values));
    Ok(HelmChart {
        name,
        directory: path,
        repository: text("repo"),
        version: text("version"),
        devel: is_on(&entry["devel"]),
        release_name: text("releaseName"),
        name_template: text("nameTemplate"),
        namespace: text("namespace"),
        values: values(cx, directory, entry, values_file)?,
        api_versions: entry["apiVersions"].items().iter().map(|version| version.text().to_owned()).collect(),
        kube_version: text("kubeVersion"),
        include_crds: is_on(&entry["includeCRDs"]),
        skip_hooks: is_on(&entry["skipHooks"]),
        skip_tests: is_on(&entry["skipTests"]),
        origin: entry.origin,
    })
}

fn values(cx: &Context, directory: &Directory, entry: &Node, file: Option<&Node>) -> Result<Node> {
    let read = |file: &Node| -> Result<Node> {
        let values = directory.settings(cx, file)?;
        if !values.is_null() && values.as_map().is_none() {
            return Err(Diagnostic::error("a values file must hold a map").at(file.origin));
        }
        Ok(if values.is_null() { Node::empty_map() } else { values })
    };
    let inline = &entry["valuesInline"];
    let mode = choice(&entry["valuesMerge"], "valuesMerge", &["override", "merge", "replace"])?;
    let mut values = match (file, mode) {
        (None, _) if inline.fields().next().is_none() => Node::empty_map(),
        (Some(file), _) if inline.fields().next().is_none() => read(file)?,
        (Some(file), "override") => merge::patch_values(cx, read(file)?, inline)?,
        (Some(file), "merge") => merge::patch_values(cx, inline.clone(), &read(file)?)?,
        (None, "merge") => {
            return Err(Diagnostic::error(
                "`valuesMerge: merge` is not supported for a chart's own values in a `repo`",
            )
            .at(entry["valuesMerge"].origin)
            .hint("give a `valuesFile`, or keep the chart under `chartHome`"));
        }
        _ => inline.clone(),
    };
    for file in entry["additionalValuesFiles"].items() {
        layer(&mut values, &read(file)?);
    }
    Ok(values)
}

/// Lays one values file over another as Helm does, which keeps a null for the chart's defaults to meet.
fn layer(below: &mut Node, above: &Node) {
    for (key, value) in above.fields() {
        match below.get_mut(key).filter(|old| old.as_map().is_some() && value.as_map().is_some()) {
            Some(old) => layer(old, value),
            None => below.set(&[key], value.clone()),
        }
    }
}
