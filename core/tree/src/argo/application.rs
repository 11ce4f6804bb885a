//! What an Argo CD `Application` applies.

use std::collections::HashMap;

use pkg_document::{Diagnostic, Node, Source};
use pkg_kustomize::FILE_NAMES;
use pkg_render::{Layer, Package, Setting, SettingKind};
use pkg_resource::{ObjectId, flatten_lists};

use super::git_source;
use super::kustomize::kustomize;
use crate::fields::{given, is_on, scalar_text, unsupported};
use crate::files::{Place, Snapshot};
use crate::job::{Job, Output};
use crate::kustomize::note_unread;
use crate::{Result, packages};

struct Application<'a> {
    job: &'a Job<'a>,
    name: &'a str,
    namespace: &'a str,
    /// The sources that others name in their paths, as in `$values/prod.yaml`.
    named: HashMap<&'a str, Place>,
}

pub(crate) fn application(job: &Job, object: &Node) -> Result<Output> {
    let spec = &object["spec"];
    let sources =
        Some(spec["sources"].items()).filter(|it| !it.is_empty()).unwrap_or(std::slice::from_ref(&spec["source"]));
    if sources[0].is_null() {
        return Err(unsupported("an Application without a `source`", spec));
    }
    apply(job, object, sources).inspect_err(|_| note_inputs(job, sources))
}

/// For an Application that has failed before it could read all its inputs: counts as read what its sources name.
fn note_inputs(job: &Job, sources: &[Node]) {
    let files_of = |source: &Node| git_source(job, &source["repoURL"], &source["targetRevision"]).ok();
    for source in sources {
        let top = source["path"].as_str().and_then(|_| files_of(source));
        let directory = top.as_ref().map(|top| top.join(source["path"].text()));
        let parameters = source["helm"]["fileParameters"].items().iter().map(|parameter| &parameter["path"]);
        let lists = [&source["helm"]["valueFiles"], &source["kustomize"]["components"]];
        for path in lists.into_iter().flat_map(Node::items).chain(parameters).map(Node::text) {
            let place = match path.strip_prefix('$').and_then(|it| it.split_once('/')) {
                Some((name, rest)) => {
                    sources.iter().find(|it| it["ref"].text() == name).and_then(files_of).map(|top| top.join(rest))
                }
                None => if path.starts_with('/') { &top } else { &directory }.as_ref().map(|start| start.join(path)),
            };
            place.into_iter().for_each(note_unread);
        }
        directory.into_iter().for_each(note_unread);
    }
}

fn apply(job: &Job, object: &Node, sources: &[Node]) -> Result<Output> {
    let spec = &object["spec"];
    let mut named = HashMap::new();
    for source in sources {
        if let Some(name) = given(&source["ref"]) {
            named.insert(name, git_source(job, &source["repoURL"], &source["targetRevision"])?);
        }
    }
    let application = Application {
        job,
        name: object["metadata"]["name"].text(),
        namespace: spec["destination"]["namespace"].text(),
        named,
    };
    let mut objects: Vec<Node> = Vec::new();
    for source in sources {
        let more = application.render(source)?;
        // Of two sources that give one object, the later wins.
        let ids: std::collections::HashSet<ObjectId> = more.iter().map(ObjectId::of).collect();
        objects.retain(|object| !ids.contains(&ObjectId::of(object)));
        objects.extend(more);
    }
    Ok(Output { objects, namespace: application.namespace.to_owned(), home: None })
}

impl Application<'_> {
    fn render(&self, source: &Node) -> Result<Vec<Node>> {
        let (job, url, version) = (self.job, source["repoURL"].text(), given(&source["targetRevision"]));
        if let Some(plugin) = source.get("plugin") {
            return Err(unsupported("a config management plugin", plugin));
        }
        if given(&source["chart"]).is_some() || url.starts_with("oci://") {
            let package = packages::chart(job, url, given(&source["chart"]), version)?;
            let own = Place::top_of(&Snapshot::in_memory(package.files().label(), package.files()));
            return self.helm(source, &package, &own, &own);
        }
        let Some(path) = source["path"].as_str() else { return Ok(Vec::new()) };
        let top = git_source(job, &source["repoURL"], &source["targetRevision"])?;
        let directory = top.join(path);
        if !directory.is_directory() {
            return Err(
                Diagnostic::error(format!("its repository has no directory `{path}`")).at(source["path"].origin)
            );
        }
        if directory.has_any(&[".argocd-source.yaml", &format!(".argocd-source-{}.yaml", self.name)]) {
            return Err(unsupported("a file `.argocd-source.yaml`", &source["path"]));
        }
        let is_declared = |kind: &str| source.get(kind).is_some();
        if !is_declared("directory") && !is_declared("kustomize") && directory.has_any(&["Chart.yaml"]) {
            self.helm(source, &packages::package_at(job, &directory)?, &top, &directory)
        } else if !is_declared("directory") && directory.has_any(&FILE_NAMES) {
            kustomize(job, &directory, &source["kustomize"])
        } else {
            plain_files(job, &directory, &source["directory"])
        }
    }

    fn helm(&self, source: &Node, package: &Package, top: &Place, directory: &Place) -> Result<Vec<Node>> {
        let (job, helm) = (self.job, &source["helm"]);
        let namespace =
            given(&helm["namespace"]).or(Some(self.namespace).filter(|it| !it.is_empty())).unwrap_or("default");
        let mut inputs = job.inputs(given(&helm["releaseName"]).unwrap_or(self.name), namespace);
        inputs.target.api_versions.extend(helm["apiVersions"].items().iter().map(|it| it.text().to_owned()));
        given(&helm["kubeVersion"]).into_iter().for_each(|version| inputs.target.kube_version = version.to_owned());
        inputs.chart.include_crds = !is_on(&helm["skipCrds"]);
        inputs.chart.skip_schema_validation = is_on(&helm["skipSchemaValidation"]);

        let locate = |path: &Node| match self.expand(source, path.text()) {
            text if text.contains("://") => Err(unsupported("a file of values at a URL", path)),
            text if text.starts_with('/') => Ok(top.join(&text)),
            text => match text.strip_prefix('$').and_then(|it| it.split_once('/')) {
                Some((name, rest)) => self
                    .named
                    .get(name)
                    .map(|source| source.join(rest))
                    .ok_or_else(|| Diagnostic::error(format!("no source has `ref: {name}`")).at(path.origin)),
                None => Ok(directory.join(&text)),
            },
        };
        for path in helm["valueFiles"].items() {
            let file = locate(path)?;
            if file.kind().is_some() || !is_on(&helm["ignoreMissingValueFiles"]) {
                inputs.values.push(job.values_at(&file).map_err(|error| error.or_at(path.origin))?);
            }
        }
        inputs.values.push(Layer::Values(match helm["valuesObject"].as_map() {
            Some(_) => helm["valuesObject"].clone(),
            None => job.values_in(&helm["values"])?,
        }));
        // Helm applies all of one flag before those of the next.
        for kind in [SettingKind::Auto, SettingKind::String] {
            for parameter in helm["parameters"]
                .items()
                .iter()
                .filter(|it| is_on(&it["forceString"]) == (kind == SettingKind::String))
            {
                let mut value = self.expand(source, &scalar_text(&parameter["value"]));
                if !(value.starts_with('{') && value.ends_with('}')) {
                    value = value.replace("\\,", ",").replace(',', "\\,");
                }
                let settings = Setting::parse(kind, &format!("{}={value}", parameter["name"].text()));
                inputs
                    .values
                    .extend(settings.map_err(|error| error.or_at(parameter.origin))?.into_iter().map(Layer::Set));
            }
        }
        for parameter in helm["fileParameters"].items() {
            let file = locate(&parameter["path"])?;
            let value = Source::decode(&file.name(), &file.read()?)?.to_owned();
            inputs.values.push(Layer::Set(Setting {
                kind: SettingKind::File,
                path: parameter["name"].text().to_owned(),
                value,
            }));
        }

        let mut objects = job.render(package, &inputs)?;
        let is_test = |object: &Node| {
            object["metadata"]["annotations"]["helm.sh/hook"].text().split(',').any(|it| it.trim().starts_with("test"))
        };
        objects.retain(|object| !is_on(&helm["skipTests"]) || !is_test(object));
        Ok(objects)
    }

    /// Fills in those variables of Argo CD's build environment that follow from the Application alone.
    fn expand(&self, source: &Node, text: &str) -> String {
        let variables = [
            ("NAMESPACE", self.namespace),
            ("NAME", self.name),
            ("SOURCE_PATH", source["path"].text()),
            ("SOURCE_REPO_URL", source["repoURL"].text()),
            ("SOURCE_TARGET_REVISION", source["targetRevision"].text()),
        ];
        variables.into_iter().fold(text.to_owned(), |text, (name, value)| {
            text.replace(&format!("${{ARGOCD_APP_{name}}}"), value).replace(&format!("$ARGOCD_APP_{name}"), value)
        })
    }
}

fn plain_files(job: &Job, directory: &Place, options: &Node) -> Result<Vec<Node>> {
    let matches = |patterns: &Node, path: &str| {
        let list = patterns.text().strip_prefix('{').and_then(|it| it.strip_suffix('}'));
        let mut choices = list.map_or(vec![patterns.text()], |list| list.split(',').collect()).into_iter();
        choices.any(|choice| glob::Pattern::new(choice.trim()).is_ok_and(|pattern| pattern.matches(path)))
    };
    let mut objects = Vec::new();
    directory.walk(|file, is_directory| {
        let path = directory.path_to(file);
        let is_included = given(&options["include"]).is_none() || matches(&options["include"], path);
        if !is_directory && is_included && !matches(&options["exclude"], path) {
            match path.rsplit('.').next() {
                Some("jsonnet") => return Err(Diagnostic::error(format!("{}: Jsonnet is not supported", file.name()))),
                Some("yaml" | "yml" | "json")
                    if !String::from_utf8_lossy(&file.read()?).contains("+argocd:skip-file-rendering") =>
                {
                    objects.extend(job.parse(file)?.into_iter().filter(|document| document.get("kind").is_some()));
                }
                _ => {}
            }
        }
        Ok(is_on(&options["recurse"]))
    })?;
    Ok(flatten_lists(objects))
}
