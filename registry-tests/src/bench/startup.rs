//! The section `start-up`: each program prints its version, and its help.

use pkg_registry_tests::Result;

use crate::ensure;
use crate::table::Table;
use crate::workbench::Workbench;

pub(crate) fn run(bench: &Workbench) -> Result<()> {
    let mut table = Table::start("Start-up");
    for (tool, arguments) in
        [("pkg", "--version"), ("helm", "version"), ("kustomize", "version"), ("kubectl", "version --client")]
    {
        let samples = bench.repeat(|| {
            let ran = bench.run(&format!("{tool} {arguments}"))?;
            ensure(ran.stdout.contains(|c: char| c.is_ascii_digit()), || format!("{tool} printed no version"))?;
            Ok(ran.sample)
        })?;
        table.row("version", tool, &samples);
    }
    // Unlike the version, this needs every command to be described.
    for tool in ["pkg", "helm", "kustomize", "kubectl"] {
        let samples = bench.repeat(|| {
            let ran = bench.run(&format!("{tool} --help"))?;
            ensure(ran.stdout.contains("Usage"), || format!("{tool} printed no help"))?;
            Ok(ran.sample)
        })?;
        table.row("help", tool, &samples);
    }
    Ok(())
}
