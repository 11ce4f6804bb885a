//! The section `round-trips`: how many times a run waits for a cluster that is far away.
//!
//! Each step is timed over a link without a delay and over one with. The difference, divided by the delay, is the number.

use std::time::Duration;

use pkg_registry_tests::{Result, Sandbox};

use crate::app::App;
use crate::deploy::{STEPS, Step, Tool, Trial};
use crate::table;
use crate::workbench::Workbench;

const ROUND_TRIP: Duration = Duration::from_millis(100);
const MANY: usize = 300;

pub(crate) fn run(bench: &Workbench) -> Result<()> {
    let sandbox = Sandbox::start()?;
    println!("\n### Round trips of {}\n", table::time(ROUND_TRIP));
    println!("| Case | Tool | Time | Without the delay | Round trips |\n|---|---|--:|--:|--:|");
    for (size, steps) in [(10, &STEPS[..]), (MANY, &STEPS[..1])] {
        for (tool, name) in [(Tool::Pkg, "pkg"), (Tool::Helm, "helm")] {
            let steps: Vec<_> = steps.iter().filter(|(step, _)| (tool, *step) != (Tool::Helm, Step::Diff)).collect();
            let times = |round_trip| -> Result<Vec<Duration>> {
                let namespace = sandbox.namespace();
                let link = namespace.link(round_trip);
                let trial = Trial::new(bench, &namespace, 1, tool, App::of_size(size))?.through(link.kubeconfig());
                steps.iter().map(|(step, _)| Ok(trial.measure(*step)?.time)).collect()
            };
            let (near, far) = (times(Duration::ZERO)?, times(ROUND_TRIP)?);
            for (((_, case), near), far) in steps.iter().zip(near).zip(far) {
                let trips = far.saturating_sub(near).div_duration_f64(ROUND_TRIP);
                println!(
                    "| {case}, {size} objects | {name} | {} | {} | {trips:.0} |",
                    table::time(far),
                    table::time(near)
                );
            }
        }
    }
    Ok(())
}
