//! Markdown tables of measurements, printed a row at a time.

use std::collections::HashMap;
use std::time::Duration;

/// One measurement.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub(crate) time: Duration,
    /// The peak, in bytes.
    pub(crate) memory: Option<u64>,
    pub(crate) requests: Option<usize>,
}

pub(crate) struct Table {
    /// For each case, what `pkg` took.
    ours: HashMap<String, Sample>,
}

impl Table {
    pub(crate) fn start(title: &str) -> Self {
        println!("\n### {title}\n");
        println!("| Case | Tool | Runs | Time | Peak memory | Requests | Time, pkg ÷ tool | Memory, pkg ÷ tool |");
        println!("|---|---|--:|--:|--:|--:|--:|--:|");
        Self { ours: HashMap::new() }
    }

    /// Prints the run with the median time. A case's row for `pkg` must come before its others.
    pub(crate) fn row(&mut self, case: &str, tool: &str, samples: &[Sample]) {
        let mut sorted = samples.to_vec();
        sorted.sort_by_key(|sample| sample.time);
        let median = sorted[sorted.len() / 2];
        let ours = self.ours.get(case);
        let cells = [
            Some(samples.len().to_string()),
            Some(time(median.time)),
            median.memory.map(|bytes| format!("{:.0} MiB", bytes as f64 / f64::from(1 << 20))),
            median.requests.map(|requests| requests.to_string()),
            ours.map(|ours| figure(ours.time.div_duration_f64(median.time))),
            ours.and_then(|ours| Some(figure(ours.memory? as f64 / median.memory? as f64))),
        ];
        println!("| {case} | {tool} | {} |", cells.map(Option::unwrap_or_default).join(" | "));
        if tool == "pkg" {
            self.ours.insert(case.to_owned(), median);
        }
    }
}

pub(crate) fn time(time: Duration) -> String {
    let seconds = time.as_secs_f64();
    if seconds < 1.0 { format!("{} ms", figure(seconds * 1000.0)) } else { format!("{} s", figure(seconds)) }
}

/// With three significant digits.
fn figure(number: f64) -> String {
    let decimals = (2.0 - number.log10().floor()).clamp(0.0, 5.0) as usize;
    format!("{number:.decimals$}")
}
