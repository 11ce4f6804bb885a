//! What an Argo CD `Application` applies.

use std::collections::HashSet;

use pkg_document::{Diagnostic, FileSet, Node, Source};
use pkg_kustomize::FILE_NAMES;
use pkg_plan::hook_words;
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
    sources: &'a [Node],
}

pub(crate) fn application(job: &Job, object: &Node) -> Result<Output> {
    let spec = &object["spec"];
    let sources =
        Some(spec["sources"].items()).filter(|it| !it.is_empty()).unwrap_or(std::slice::from_ref(&spec["source"]));
    if sources[0].is_null() {
        return Err(unsupported("an Application without a `source`", spec));
    }
    let (name, namespace) = (object["metadata"]["name"].text(), spec["destination"]["namespace"].text());
    let application = Application { job, name, namespace, sources };
    application.apply().inspect_err(|_| application.note_inputs())
}

impl Application<'_> {
    fn apply(&self) -> Result<Output> {
        let mut objects: Vec<Node> = Vec::new();
        for source in self.sources {
            let more = self.render(source)?;
            // Of two sources that give one object, the later wins.
            let ids: HashSet<ObjectId> = more.iter().map(ObjectId::of).collect();
            objects.retain(|object| !ids.contains(&ObjectId::of(object)));
            objects.extend(more);
        }
        Ok(Output { objects, namespace: self.namespace.to_owned(), home: None })
    }

    /// For an Application that has failed before it could read all its inputs: counts as read what its sources name.
    fn note_inputs(&self) {
        for source in self.sources {
            // A source whose own files are not at hand may still name those of another.
            let top = source["path"].as_str().and_then(|_| self.files_of(source).ok());
            let top = top.unwrap_or_else(|| Place::top_of(&Snapshot::in_memory("", &FileSet::default())));
            let directory = top.join(source["path"].text());
            let parameters = source["helm"]["fileParameters"].items().iter().map(|parameter| &parameter["path"]);
            let lists = [&source["helm"]["valueFiles"], &source["kustomize"]["components"]];
            let paths = lists.into_iter().flat_map(Node::items).chain(parameters);
            paths.filter_map(|path| self.locate(source, path, &top, &directory).ok()).for_each(note_unread);
            note_unread(directory);
        }
    }

    fn files_of(&self, source: &Node) -> Result<Place> {
        git_source(self.job, &source["repoURL"], &source["targetRevision"])
    }

    /// The file that a source names: from its `directory`, from its `top`, or in another, as in `$values/prod.yaml`.
    fn locate(&self, source: &Node, path: &Node, top: &Place, directory: &Place) -> Result<Place> {
        let text = self.expand(source, path.text());
        if text.contains("://") {
            return Err(unsupported("a file of values at a URL", path));
        }
        let Some((name, rest)) = text.strip_prefix('$').and_then(|it| it.split_once('/')) else {
            return Ok(if text.starts_with('/') { top.join(&text) } else { directory.join(&text) });
        };
        let named = self.sources.iter().rfind(|it| given(&it["ref"]) == Some(name));
        let named = named.ok_or_else(|| Diagnostic::error(format!("no source has `ref: {name}`")).at(path.origin))?;
        Ok(self.files_of(named)?.join(rest))
    }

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
        let top = self.files_of(source)?;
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

        for path in helm["valueFiles"].items() {
            let file = self.locate(source, path, top, directory)?;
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
            let file = self.locate(source, &parameter["path"], top, directory)?;
            let value = Source::decode(&file.name(), &file.read()?)?.to_owned();
            inputs.values.push(Layer::Set(Setting {
                kind: SettingKind::File,
                path: parameter["name"].text().to_owned(),
                value,
            }));
        }

        let mut objects = job.render(package, &inputs)?;
        let is_test = |object: &Node| hook_words(object, "helm.sh/hook").iter().any(|it| it.starts_with("test"));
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
        // A value is not searched again, since one that names variables would multiply at each turn.
        let mut parts = text.split('$');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let found = variables.iter().find_map(|(name, value)| {
                let spellings = [format!("{{ARGOCD_APP_{name}}}"), format!("ARGOCD_APP_{name}")];
                let rest = spellings.iter().find_map(|spelling| part.strip_prefix(spelling.as_str()))?;
                Some([*value, rest])
            });
            expanded.extend(found.unwrap_or(["$", part]));
        }
        expanded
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
