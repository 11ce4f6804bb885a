//! The hardware and the programs that a run's figures belong to.

use std::fs;

use pkg_registry_tests::Result;

use crate::workbench::Workbench;

pub(crate) fn describe(bench: &Workbench) -> Result<()> {
    let cores = std::thread::available_parallelism()?;
    let model = field("/proc/cpuinfo", "model name").unwrap_or_else(|_| std::env::consts::ARCH.to_owned());
    let memory = bytes("/proc/meminfo", "MemTotal")? as f64 / f64::from(1 << 30);
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let load = fs::read_to_string("/proc/loadavg")?;
    println!("### Machine and programs\n\n| | |\n|---|---|");
    println!("| Hardware | {cores} cores of {model}, {memory:.1} GiB, Linux {} |", kernel.trim());
    println!("| Load average at the start | {} |", load.split(' ').next().unwrap_or_default());
    println!("| Build of the benchmark | {} |", if cfg!(debug_assertions) { "debug" } else { "release" });
    for line in [
        "pkg --version",
        "helm version --short",
        "kustomize version",
        "kubectl version --client",
        "kube-apiserver --version",
        "etcd --version",
    ] {
        println!("| `{line}` | {} |", bench.run(line)?.stdout.lines().next().unwrap_or_default());
    }
    Ok(())
}

/// A size in a file of `/proc`, which gives it in KiB.
pub(crate) fn bytes(file: &str, name: &str) -> Result<u64> {
    Ok(field(file, name)?.trim_end_matches(" kB").parse::<u64>()? * 1024)
}

fn field(file: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(file)?;
    let found = text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name);
    Ok(found.ok_or_else(|| format!("{file} has no {name}"))?.1.trim().to_owned())
}
