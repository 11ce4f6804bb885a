//! The section `render`: a chart, a kustomization and a ytt package, each beside a peer that gives the same objects.

use pkg_document::{Sources, yaml};
use pkg_registry_tests::Result;
use serde_json::Value;

use crate::app::App;
use crate::table::Table;
use crate::workbench::Workbench;
use crate::{MOST_FOR_PEERS, ensure};

const OBJECTS_IN_A_SERVICE: usize = 5;

pub(crate) fn run(bench: &Workbench, sizes: &[usize]) -> Result<()> {
    let mut table = Table::start("Render");
    bench.write("prod/kustomization.yaml", include_str!("packages/kustomization.yaml"))?;
    for &size in sizes.iter().filter(|size| **size <= MOST_FOR_PEERS) {
        let services = size / OBJECTS_IN_A_SERVICE;
        let (count, chart) = (services * OBJECTS_IN_A_SERVICE, format!("app ./services --set services={services}"));
        let base = compare(bench, &mut table, "chart", count, &chart, &format!("helm template {chart}"))?;
        bench.write("prod/base.yaml", &base)?;
        compare(bench, &mut table, "kustomization", count, "./prod", "kustomize build prod")?;

        let values = App::of_size(size).values();
        let (ytt, twin) = (format!("app ./app-ytt {values}"), format!("helm template app ./app-chart {values}"));
        compare(bench, &mut table, "ytt, or the same as a chart", size, &ytt, &twin)?;
    }
    Ok(())
}

/// Measures `pkg render` with these arguments and the peer's command, and returns what the peer printed.
fn compare(
    bench: &Workbench,
    table: &mut Table,
    kind: &str,
    count: usize,
    arguments: &str,
    peer: &str,
) -> Result<String> {
    let (mut outputs, ours) = (Vec::new(), format!("pkg render --raw {arguments}"));
    let mut measure = |line: &str| {
        bench.repeat(|| {
            let ran = bench.run(line)?;
            outputs.push(ran.stdout);
            Ok(ran.sample)
        })
    };
    let (our_samples, their_samples) = (measure(&ours)?, measure(peer)?);

    outputs.dedup();
    let theirs = outputs.pop().unwrap_or_default();
    let expected = objects(&theirs)?;
    ensure(expected.len() == count, || format!("`{peer}` gave {} objects, not {count}", expected.len()))?;
    for output in outputs {
        ensure(objects(&output)? == expected, || format!("`{ours}` and `{peer}` gave different objects"))?;
    }
    let case = format!("{kind}, {count} objects");
    table.row(&case, "pkg", &our_samples);
    table.row(&case, peer.split(' ').next().unwrap_or_default(), &their_samples);
    Ok(theirs)
}

/// The objects in a stream of YAML, by kind and name.
pub(crate) fn objects(text: &str) -> Result<Vec<Value>> {
    let sources = Sources::new();
    let parsed = yaml::parse(&sources.add("the output", text)).map_err(|error| error.report(&sources).to_string())?;
    let mut objects = Vec::<Value>::new();
    for document in parsed.documents.iter().filter(|document| !document.is_null()) {
        objects.push(document.to_serde()?);
    }
    objects.sort_by_cached_key(|object| format!("{} {}", object["kind"], object["metadata"]["name"]));
    Ok(objects)
}
