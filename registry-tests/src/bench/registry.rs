//! The section `registry`: `pkg` and Helm push and pull the same chart archive.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use pkg_registry_tests::{Access, Fault, Proxy, Registry, Result};

use crate::ensure;
use crate::table::{Sample, Table};
use crate::workbench::Workbench;

const TOOLS: [&str; 2] = ["pkg", "helm"];
const FILE_BYTES: usize = 10_000;
const ARCHIVE: &str = "cargo-1.0.0.tgz";

/// A chart of files that hardly compress.
struct Cargo<'a> {
    bench: &'a Workbench,
    files: Vec<String>,
}

pub(crate) fn run(bench: &Workbench) -> Result<()> {
    let mut table = Table::start("Push and pull");
    for (size, count) in [("20 kB", 2), ("4 MB", 400)] {
        let cargo = Cargo::pack(bench, count)?;
        for tool in TOOLS {
            table.row(&format!("push, {size}"), tool, &cargo.pushes(tool)?);
        }
        let registry = Registry::start(Access::Open)?;
        cargo.push("helm", registry.host())?;
        for tool in TOOLS {
            let requests = count_requests(&registry, |host| cargo.pull(tool, host))?;
            let samples = bench.repeat(|| Ok(Sample { requests, ..cargo.pull(tool, registry.host())? }))?;
            table.row(&format!("pull, {size}"), tool, &samples);
        }
    }
    Ok(())
}

/// In a run of its own, because the proxy takes time.
fn count_requests(registry: &Registry, run: impl FnOnce(&str) -> Result<Sample>) -> Result<Option<usize>> {
    let count = Arc::new(AtomicUsize::new(0));
    let counter = count.clone();
    let proxy = Proxy::new(registry.host(), move |_| {
        counter.fetch_add(1, Ordering::Relaxed);
        Fault::Pass
    });
    run(&proxy.host())?;
    Ok(Some(count.load(Ordering::Relaxed)))
}

impl<'a> Cargo<'a> {
    fn pack(bench: &'a Workbench, count: usize) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(1);
        let files: Vec<String> = (0..count).map(|_| (0..FILE_BYTES).map(|_| random.alphanumeric()).collect()).collect();
        bench.remove("cargo")?;
        bench.write("cargo/Chart.yaml", "apiVersion: v2\nname: cargo\nversion: 1.0.0\n")?;
        for (index, content) in files.iter().enumerate() {
            bench.write(&format!("cargo/files/{index}"), content)?;
        }
        bench.run("helm package cargo")?;
        Ok(Self { bench, files })
    }

    /// Each push is to an empty registry, from which Helm must then pull the same files.
    fn pushes(&self, tool: &str) -> Result<Vec<Sample>> {
        let requests = count_requests(&Registry::start(Access::Open)?, |host| self.push(tool, host))?;
        self.bench.repeat(|| {
            let registry = Registry::start(Access::Open)?;
            let sample = self.push(tool, registry.host())?;
            self.pull("helm", registry.host())?;
            Ok(Sample { requests, ..sample })
        })
    }

    fn push(&self, tool: &str, host: &str) -> Result<Sample> {
        self.bench.forget_caches()?;
        Ok(self.bench.run(&format!("{tool} push {ARCHIVE} oci://{host}/bench --plain-http"))?.sample)
    }

    fn pull(&self, tool: &str, host: &str) -> Result<Sample> {
        self.bench.forget_caches()?;
        self.bench.remove("pulled")?;
        let into = if tool == "pkg" { "--destination pulled/cargo" } else { "--untar --untardir pulled" };
        let line = format!("{tool} pull oci://{host}/bench/cargo --version 1.0.0 --plain-http {into}");
        let sample = self.bench.run(&line)?.sample;
        for (index, content) in self.files.iter().enumerate() {
            let pulled = fs::read_to_string(self.bench.path(&format!("pulled/cargo/files/{index}")));
            ensure(pulled.is_ok_and(|pulled| pulled == *content), || format!("`{line}` did not give file {index}"))?;
        }
        Ok(sample)
    }
}
