//! Checks packages without a cluster: renders each with every profile, and lints what would be sent.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_bundle::Reference;
use pkg_document::{Diagnostic, FileSet, Node, Report, Severity, Sources, yaml};
use pkg_fetch::{Fetched, Fetcher, fetch};
use pkg_lint::{Finding, Rule, Version};
use pkg_pipeline::{manifest_of, mask_names, render_inputs, secret_values};
use pkg_plan::{Manifest, ReleaseId};
use pkg_render::Target;
use pkg_report::{Located, Result};
use pkg_resource::{ObjectId, Resource, flatten_lists};
use pkg_spec::{Inputs, Request};
use pkg_worker::compute;
use serde::Serialize;

/// What objects are checked against.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LintOptions {
    /// The default is the newest whose schemas are built in.
    pub kube_version: Option<String>,
    /// Files that hold the CRDs of custom objects. Other objects in them are passed over.
    pub crd_files: Vec<PathBuf>,
}

/// The result of checking packages without a cluster.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Lint {
    /// The minor version that the objects were checked for.
    pub kube_version: String,
    /// How many objects were checked, each once for every profile.
    pub objects: usize,
    /// The errors and warnings; empty if all is well.
    pub findings: Vec<LintFinding>,
}

/// One error or warning of a check.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LintFinding {
    /// The name of the check, such as `unknown-field`.
    pub rule: &'static str,
    /// Its severity, message and position.
    #[serde(flatten)]
    pub report: Report,
    /// The profiles that bring it about. Empty if it is there without one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profiles: Vec<String>,
}

impl Lint {
    #[doc(hidden)]
    pub fn new(version: Version, objects: usize, findings: impl Iterator<Item = (Rule, Report)>) -> Self {
        let finding = |(rule, report): (Rule, Report)| LintFinding { rule: rule.id(), report, profiles: Vec::new() };
        Self { kube_version: version.to_string(), objects, findings: findings.map(finding).collect() }
    }

    /// How many findings have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.report.severity == severity).count()
    }
}

/// One run over any number of packages and profiles.
struct Run<'a> {
    fetcher: &'a Fetcher,
    sources: Arc<Sources>,
    version: Version,
    /// As templates see it.
    kube_version: String,
    crds: Arc<Vec<Node>>,
    lint: Lint,
    /// The index of each finding, by its position and message.
    seen: HashMap<String, usize>,
}

#[boxed]
pub async fn lint(fetcher: &Fetcher, paths: &[PathBuf], inputs: &Inputs, options: &LintOptions) -> Result<Lint> {
    let sources = Arc::new(Sources::new());
    let mut request = Request::default();
    request.amend(&inputs.read()?, &sources).located(&sources)?;
    let mut run = Run::new(fetcher, sources.clone(), options).located(&sources)?;
    for path in paths {
        run.check_path(path, &request).await;
    }
    Ok(run.lint)
}

impl<'a> Run<'a> {
    fn new(fetcher: &'a Fetcher, sources: Arc<Sources>, options: &LintOptions) -> Result<Self, Diagnostic> {
        let asked = options.kube_version.clone().unwrap_or_else(|| format!("{}.0", Version::newest()));
        let version = Version::parse(&asked)?;
        let mut crds = Vec::new();
        for path in &options.crd_files {
            crds.extend(read_crds(&sources, path)?);
        }
        let lint = Lint::new(version, 0, std::iter::empty());
        let (crds, seen) = (Arc::new(crds), HashMap::new());
        let mut run = Self { fetcher, sources, version, kube_version: asked, crds, lint, seen };
        if let Some(caveat) = version.caveat() {
            run.add(Rule::Unchecked, caveat.into(), None);
        }
        Ok(run)
    }

    async fn check_path(&mut self, path: &Path, request: &Request) {
        let fetched = fetch(self.fetcher, &self.sources, &Reference::Path(path.to_owned())).await;
        let fetched = match fetched {
            Ok(fetched) => fetched,
            Err(error) => return self.add(Rule::Render, error.report(&self.sources), None),
        };
        let others = if request.profile.is_none() { fetched.package.profiles() } else { Vec::new() };
        for profile in std::iter::once(request.profile.clone()).chain(others.into_iter().map(Some)) {
            let request = Request { profile, ..request.clone() };
            if let Err(error) = self.check(&fetched, &request).await {
                self.add(Rule::Render, error.report(&self.sources), request.profile.as_deref());
            }
        }
    }

    async fn check(&mut self, fetched: &Fetched, request: &Request) -> Result<(), Diagnostic> {
        let (package, name) = (fetched.package.clone(), &fetched.info.name);
        let namespace = self.fetcher.cluster.namespace();
        // A directory's name need not be fit for a release, whose name its user chooses.
        let release = ReleaseId::new(name, &namespace).or_else(|_| ReleaseId::new("release", &namespace))?;
        let target = Target {
            name: release.name.clone(),
            namespace,
            kube_version: self.kube_version.clone(),
            api_versions: self.version.api_versions(),
            revision: 1,
            ..Target::default()
        };
        let inputs = render_inputs(self.fetcher, &self.sources, fetched, request, target).await?;
        let rendered = self.fetcher.renderer.render(&self.sources, package, inputs).await?;
        let mut warnings = rendered.warnings.clone();
        let manifest = manifest_of(&rendered, &release, None, &mut warnings)?;
        let count = objects_of(&manifest).len();
        if count == 0 {
            warnings.push(Diagnostic::warning(format!("`{name}` renders no objects")));
        }
        self.lint.objects += count;

        let (sources, crds, version) = (self.sources.clone(), self.crds.clone(), self.version);
        let found = compute(move || Ok(pkg_lint::lint(&sources, &objects_of(&manifest), &crds, version))).await?;
        let secrets = secret_values(&self.sources, &rendered);
        let warnings = warnings.into_iter().map(|diagnostic| Finding { rule: Rule::Render, diagnostic });
        for Finding { rule, diagnostic } in warnings.chain(found) {
            self.add(rule, mask_names(diagnostic.report(&self.sources), &secrets), request.profile.as_deref());
        }
        Ok(())
    }

    fn add(&mut self, rule: Rule, report: Report, profile: Option<&str>) {
        let findings = &mut self.lint.findings;
        let index = *self.seen.entry(format!("{:?}{}", report.location, report.message)).or_insert(findings.len());
        let profile = profile.map(str::to_owned);
        if index == findings.len() {
            return findings.push(LintFinding { rule: rule.id(), report, profiles: profile.into_iter().collect() });
        }
        let profiles = &mut findings[index].profiles;
        if let Some(profile) = profile.filter(|profile| !profiles.is_empty() && !profiles.contains(profile)) {
            profiles.push(profile);
        }
    }
}

fn objects_of(manifest: &Manifest) -> Vec<&Resource> {
    manifest.objects.iter().chain(&manifest.hooks).collect()
}

pub fn read_crds(sources: &Sources, path: &Path) -> Result<Vec<Node>, Diagnostic> {
    let source = sources.add_bytes(path.display().to_string(), &FileSet::read_file(path)?)?;
    let mut objects = flatten_lists(yaml::parse(&source)?.documents);
    objects.retain(|object| ObjectId::of(object).is_crd());
    if objects.is_empty() {
        return Err(Diagnostic::error(format!("{} holds no CustomResourceDefinition", path.display()))
            .hint("`kubectl get crds -o yaml` prints those of a cluster"));
    }
    Ok(objects)
}
