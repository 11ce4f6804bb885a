//! From an App's spec to a package that can be rendered: its files, and its steps with their Secrets read.

use pkg_bundle::Digest;
use pkg_document::{Diagnostic, FileSet, Node, Sources};
use pkg_render::Package;
use pkg_render::carvel::{Helm, Inline, Placement, Recipe, Step, Values, Ytt, mounted};
use pkg_report::PackageVersion;

use super::store::Store;
use crate::Fetched;

pub(super) struct App {
    /// Its shape has been checked.
    pub(super) spec: Node,
    pub(super) metadata: Node,
    pub(super) info: PackageVersion,
    /// The Secrets of a PackageInstall's `values`, which are no overlays even where ytt reads them as files.
    pub(super) value_secrets: Vec<String>,
    /// Whether the user wrote the spec, which may then fetch from this machine's disk.
    pub(super) is_users_own: bool,
}

fn texts(list: &Node) -> Vec<String> {
    list.items().iter().map(|item| item.text().to_owned()).collect()
}

fn text(node: &Node) -> Option<String> {
    node.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

impl App {
    /// The result has no reference yet.
    pub(super) async fn fetch(self, sources: &Sources, store: &Store<'_>) -> Result<Fetched, Diagnostic> {
        let mut recipe = Recipe { placement: self.placement()?, ..Recipe::default() };
        let (steps, mut digests) = (self.spec["fetch"].items(), Vec::new());
        for (index, step) in steps.iter().enumerate() {
            let fetched = store.fetch(sources, step, self.is_users_own).await;
            let (sets, digest) = fetched.map_err(|error| error.context(format!("fetch[{index}]")))?;
            let numbered = (steps.len() > 1).then(|| index.to_string());
            let directory = text(&step["path"]).or(numbered).unwrap_or_default();
            for files in &sets {
                recipe.fetched.push(mounted(files, &directory)?);
            }
            digests.push(digest);
        }
        for step in self.spec["template"].items() {
            recipe.steps.push(self.step(step, store).await?);
        }
        let digest = match digests.as_slice() {
            [only] => only.clone(),
            all => Digest::of(all.join("\n").as_bytes()).to_string(),
        };
        let (package, info) = (Package::of_recipe(recipe), PackageVersion { digest, ..self.info });
        Ok(Fetched { package, info, reference: String::new(), is_local: false, is_stored: false, archive: None })
    }

    async fn step(&self, step: &Node, store: &Store<'_>) -> Result<Step, Diagnostic> {
        let (ytt, helm) = (&step["ytt"], &step["helmTemplate"]);
        Ok(if !ytt.is_null() {
            let mut inline = store.inline(&ytt["inline"]).await?;
            for entry in &mut inline {
                entry.overlay.take_if(|secret| self.value_secrets.contains(secret));
            }
            Step::Ytt(Ytt {
                paths: texts(&ytt["paths"]),
                inline,
                values: self.values(ytt, store).await?,
                ignore_unknown_comments: ytt["ignoreUnknownComments"].as_bool() == Some(true),
            })
        } else if !helm.is_null() {
            Step::Helm(Helm {
                path: helm["path"].text().to_owned(),
                name: text(&helm["name"]),
                namespace: text(&helm["namespace"]),
                kube_version: text(&helm["kubernetesVersion"]["version"]),
                api_versions: Some(texts(&helm["kubernetesAPIs"]["groupVersions"])).filter(|given| !given.is_empty()),
                values: self.values(helm, store).await?,
            })
        } else {
            Step::Kbld { paths: texts(&step["kbld"]["paths"]) }
        })
    }

    async fn values(&self, step: &Node, store: &Store<'_>) -> Result<Vec<Values>, Diagnostic> {
        let mut values = Vec::new();
        for entry in step["valuesFrom"].items() {
            for (key, given) in entry.fields().filter(|(_, given)| !given.is_null()).collect::<Vec<_>>() {
                values.push(match key {
                    "secretRef" => Values::Files(store.secret(given["name"].text()).await?),
                    "configMapRef" => Values::Files(store.config_map(given["name"].text()).await?),
                    "path" => Values::Path(given.text().to_owned()),
                    _ => Values::Downward { items: given["items"].clone(), metadata: self.metadata.clone() },
                });
            }
        }
        Ok(values)
    }

    fn placement(&self) -> Result<Placement, Diagnostic> {
        let kapp = match self.spec["deploy"].items() {
            [] => Node::default(),
            [only] => only["kapp"].clone(),
            _ => return Err(Diagnostic::error("an App has one deploy step at most")),
        };
        let pair = |entry: &Node| {
            let pair = entry.text().split_once('=').map(|(from, to)| (from.to_owned(), to.to_owned()));
            pair.ok_or_else(|| Diagnostic::error(format!("`{}` in `mapNs` must be FROM=TO", entry.text())))
        };
        let renamed = kapp["mapNs"].items().iter().map(pair).collect::<Result<_, _>>()?;
        Ok(Placement { default: text(&self.spec["defaultNamespace"]), into: text(&kapp["intoNs"]), renamed })
    }
}

impl Store<'_> {
    /// The files of an `inline`: its `paths`, and then each of `pathsFrom`.
    pub(super) async fn inline(&self, inline: &Node) -> Result<Vec<Inline>, Diagnostic> {
        let mut written = FileSet::new("inline");
        inline["paths"].fields().for_each(|(path, content)| written.insert(path, content.text().as_bytes()));
        let mut all = vec![Inline { files: mounted(&written, "")?, overlay: None }];
        for entry in inline["pathsFrom"].items() {
            let (secret, map) = (&entry["secretRef"], &entry["configMapRef"]);
            let (files, given) = match secret["name"].as_str() {
                Some(name) => (self.secret(name).await?, secret),
                None => (self.config_map(map["name"].text()).await?, map),
            };
            all.push(Inline { files: mounted(&files, given["directoryPath"].text())?, overlay: text(&secret["name"]) });
        }
        Ok(all)
    }
}
