//! A host that serves files from memory and records what it is asked for.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use pkg_document::{Diagnostic, Node, Sources, yaml};
use pkg_kustomize::{EntryKind, HelmChart, Host, Options, Output, Remote, build};

#[derive(Default)]
pub(crate) struct Memory {
    files: BTreeMap<String, String>,
    pub(crate) sources: Sources,
    pub(crate) fetched: RefCell<Vec<Remote>>,
    pub(crate) charts: RefCell<Vec<HelmChart>>,
}

impl Memory {
    /// A line `-- path` starts each file.
    pub(crate) fn new(archive: &str) -> Self {
        let mut memory = Self::default();
        let mut path = "kustomization.yaml";
        for line in archive.split_inclusive('\n') {
            match line.strip_prefix("-- ") {
                Some(next) => path = next.trim(),
                None => memory.files.entry(path.to_owned()).or_default().push_str(line),
            }
        }
        memory
    }

    pub(crate) fn build_with(&self, options: Options) -> Output {
        build(&self.sources, self, &options).unwrap_or_else(|error| panic!("{}", self.show(&error)))
    }

    pub(crate) fn build(&self) -> Output {
        self.build_with(Options::default())
    }

    pub(crate) fn error(&self) -> String {
        self.show(&build(&self.sources, self, &Options::default()).expect_err("the build should fail"))
    }

    pub(crate) fn warnings(&self) -> String {
        self.build().warnings.iter().map(|warning| self.show(warning)).collect()
    }

    fn show(&self, diagnostic: &Diagnostic) -> String {
        diagnostic.report(&self.sources).render(false)
    }
}

pub(crate) fn documents(text: &str) -> Vec<Node> {
    yaml::parse(&Sources::new().add("expected", text)).unwrap().documents
}

impl Host for Memory {
    fn kind(&self, path: &str) -> Option<EntryKind> {
        if self.files.contains_key(path) {
            return Some(EntryKind::File);
        }
        let prefix = format!("{path}/");
        self.files.keys().any(|file| file.starts_with(&prefix)).then_some(EntryKind::Directory)
    }

    fn read(&self, path: &str, _within: &str) -> Result<(String, Arc<[u8]>), Diagnostic> {
        let text = self.files.get(path).ok_or_else(|| Diagnostic::error(format!("no file {path}")))?;
        Ok((path.to_owned(), text.as_bytes().into()))
    }

    fn fetch(&self, remote: &Remote) -> Result<String, Diagnostic> {
        self.fetched.borrow_mut().push(remote.clone());
        match remote {
            Remote::Git { .. } => Ok("repository".to_owned()),
            Remote::File { url } if url.ends_with(".yaml") => Ok("download".to_owned()),
            Remote::File { .. } => Err(Diagnostic::error("not found")),
        }
    }

    fn helm(&self, chart: &HelmChart) -> Result<Vec<Node>, Diagnostic> {
        self.charts.borrow_mut().push(chart.clone());
        Ok(documents("{apiVersion: v1, kind: ConfigMap, metadata: {name: from-chart}}"))
    }
}
