//! The section `overlays`: a package with as many overlay files as objects, each for one object.

use pkg_registry_tests::Result;

use crate::ensure;
use crate::render::objects;
use crate::table::Table;
use crate::workbench::Workbench;

/// `NAME` stands for the object's name.
const FORMS: [(&str, &str); 3] = [
    ("strategic merge", "{kind: ConfigMap, metadata: {name: NAME}, data: {word: overlaid}}"),
    (
        "JSON patch",
        "{target: {kind: ConfigMap, name: NAME}, patch: [{op: replace, path: /data/word, value: overlaid}]}",
    ),
    (
        "ytt",
        "#@ load('@ytt:overlay', 'overlay')\n\
         #@overlay/match by=overlay.subset({'kind': 'ConfigMap', 'metadata': {'name': 'NAME'}})\n\
         ---\ndata: {word: overlaid}",
    ),
];

pub(crate) fn run(bench: &Workbench, sizes: &[usize]) -> Result<()> {
    let mut table = Table::start("Overlays");
    for (form, text) in FORMS {
        for &size in sizes {
            write_package(bench, size, text)?;
            let samples = bench.repeat(|| {
                let ran = bench.run("pkg render ./overlaid")?;
                let changed = objects(&ran.stdout)?.iter().filter(|it| it["data"]["word"] == "overlaid").count();
                ensure(changed == size, || format!("{changed} objects are changed, not {size}"))?;
                Ok(ran.sample)
            })?;
            table.row(&format!("{form}, {size} of each"), "pkg", &samples);
        }
    }
    Ok(())
}

fn write_package(bench: &Workbench, size: usize, overlay: &str) -> Result<()> {
    bench.remove("overlaid")?;
    bench.write("overlaid/package.yaml", "{apiVersion: packaging.pkg/v1, kind: Package, name: app, version: 1.0.0}")?;
    let mut templates = String::new();
    for name in (0..size).map(|index| format!("map-{index}")) {
        templates +=
            &format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  word: plain\n");
        bench.write(&format!("overlaid/overlays/{name}.yaml"), &overlay.replace("NAME", &name))?;
    }
    bench.write("overlaid/templates/all.yaml", &templates)
}
