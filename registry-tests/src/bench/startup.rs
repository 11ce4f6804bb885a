//! The section `start-up`: each program prints its version.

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
    Ok(())
}
