//! What helmfile does to a chart's objects: `forceNamespace`, patches and transformers.

use std::sync::Arc;

use pkg_document::{Budget, Diagnostic, FileSet, Map, Node, Origin, Sources, yaml};
use pkg_kustomize::{HelmChart, Remote};
use pkg_render::Made;
use serde::{Deserialize, Serialize};

use crate::merge::{self, ByIndex};
use crate::text::{self, given};
use crate::values::Files;
use crate::{Chart, EntryKind, Result, YamlFile, paths};

const KEYS: [&str; 3] = ["jsonPatches", "strategicMergePatches", "transformers"];

/// Changes to a release's objects, in the order of these fields. They need no other file, so they can be stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Patches {
    /// For a kustomization: the `namespace`, `namePrefix`, `nameSuffix` and `images` of one that is laid over it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edits: Option<YamlFile>,
    /// Given to each object that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Each has a `target`, and a list of operations as its `patch`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub json: Vec<YamlFile>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub strategic_merge: Vec<YamlFile>,
    /// Configurations of Kustomize's built-in transformers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub transformers: Vec<YamlFile>,
}

impl Patches {
    pub(crate) fn read(files: &Files, chart: &Chart, values: &[YamlFile]) -> Result<Self> {
        let Files { scope, spec, .. } = files;
        let is_template = |entry: &Node| entry.text().ends_with(".gotmpl");
        // A template also sees the release's values, where the environment has none of that name.
        let mut visible = None;
        if KEYS.iter().any(|key| spec[*key].items().iter().any(is_template)) {
            let plain: Vec<YamlFile> =
                values.iter().filter(|file| !pkg_sops::is_encrypted(&file.text)).cloned().collect();
            merge::layer(visible.insert(files.merged(&plain)?), &scope.values, ByIndex::IfSparse);
        }
        let data = scope.template_data(spec, visible.as_ref());
        let [json, strategic_merge, transformers] = KEYS.map(|key| -> Result<Vec<YamlFile>> {
            let prepare = |file: YamlFile| with_patch_inlined(files, key, file.decrypted(files.reader)?);
            files
                .list(key, "", &data)?
                .into_iter()
                .map(prepare)
                .collect::<Result<_>>()
                .map_err(|error| error.or_at(spec[key].origin))
        });
        let is_manifests = matches!(chart, Chart::Manifests(_));
        Ok(Self {
            edits: if matches!(chart, Chart::Kustomization(_)) { edits(files, values)? } else { None },
            namespace: given(&spec["forceNamespace"]).or_else(|| given(&spec["namespace"]).filter(|_| is_manifests)),
            json: json?,
            strategic_merge: strategic_merge?,
            transformers: transformers?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_none() && self.namespace.is_none() && !self.has_patches()
    }

    fn has_patches(&self) -> bool {
        !(self.json.is_empty() && self.strategic_merge.is_empty() && self.transformers.is_empty())
    }

    /// The values to put below the release's own. Before it changes objects, helmfile passes the chart's defaults to
    /// Helm as a user's file. That keeps their nulls, and lets a setting reach into their lists.
    pub fn base_values(&self, chart: &FileSet) -> Option<YamlFile> {
        let text =
            String::from_utf8_lossy(chart.get("values.yaml").filter(|_| self.edits.is_none() && !self.is_empty())?);
        Some(YamlFile { name: chart.display("values.yaml"), text: text.into(), secrets: Vec::new() })
    }

    /// Changes the objects as Kustomize would. They keep their origins, and their order. Include those of `crds/`.
    pub fn apply(
        &self,
        sources: &Sources,
        mut objects: Vec<Node>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<Node>> {
        let files = self.edits.iter().chain(&self.json).chain(&self.strategic_merge).chain(&self.transformers);
        let secrets: Vec<&String> = files.flat_map(|file| &file.secrets).collect();
        secrets.iter().for_each(|secret| sources.secrets().note(secret));

        if let Some(edits) = &self.edits {
            let fields = edits.documents()?.into_iter().next().unwrap_or_default();
            objects = Build { files: Vec::new(), moves_namespace: true, fields }.run(sources, objects, warnings)?;
        }
        if let Some(namespace) = &self.namespace {
            let lacks_one =
                |object: &&mut Node| object["metadata"].as_map().is_some_and(|it| !it.contains_key("namespace"));
            objects
                .iter_mut()
                .filter(lacks_one)
                .for_each(|object| object.set(&["metadata", "namespace"], namespace.as_str()));
        }
        if self.has_patches() && !objects.is_empty() {
            let null = sources.add_unquoted("(the release's objects)", "null").at(0);
            objects.iter_mut().for_each(|object| spell_nulls(sources, object, null));
            objects = self.build()?.run(sources, objects, warnings)?;
        }
        if !secrets.is_empty() {
            let is_secret = |scalar: &Node| secrets.contains(&&text::scalar_text(scalar));
            objects.iter_mut().for_each(|object| text::mark_secret(sources, object, &is_secret));
        }
        Ok(objects)
    }

    /// Whether `helmfile template` leaves every CRD out. It moves patched CRDs to `crds/`, unless the chart keeps some
    /// in `templates/crds/`. `made` is that of the render. They are installed either way.
    pub fn hides_crds(&self, made: &[Made]) -> bool {
        let is_in_crds =
            |made: &Made| made.template.split_once('/').is_some_and(|it| it.1.starts_with("templates/crds/"));
        self.has_patches() && !made.iter().any(is_in_crds)
    }

    fn build(&self) -> Result<Build> {
        let mut build = Build { files: Vec::new(), moves_namespace: false, fields: Node::empty_map() };
        let (mut patches, mut transformers): (Vec<Node>, Vec<Node>) = Default::default();
        for file in &self.json {
            let entry = file.documents()?.into_iter().next().unwrap_or_default();
            let target: Map =
                entry["target"].fields().map(|(key, value)| (key, text::scalar_text(value).into())).collect();
            let operations = entry["patch"].as_str().map_or_else(|| yaml::emit(&entry["patch"]), str::to_owned);
            let path = build.add(&YamlFile { text: operations.into(), ..file.clone() });
            patches.push(Map::from_iter([("path", path), ("target", target.into())]).into());
        }
        for file in &self.strategic_merge {
            patches.push(Map::from_iter([("path", build.add(file))]).into());
        }
        for file in &self.transformers {
            build.moves_namespace |= file.text.contains("NamespaceTransformer");
            transformers.push(build.add(file));
        }
        build.fields.set(&["patches"], patches);
        build.fields.set(&["transformers"], transformers);
        Ok(build)
    }
}

/// A merge drops a null that was left blank and keeps one that was spelled out, which Kustomize tells by the text at its
/// origin. That text is a template here, so this points each null that the template printed at the word.
fn spell_nulls(sources: &Sources, node: &mut Node, word: Origin) {
    if let Some(items) = node.as_seq_mut() {
        items.iter_mut().for_each(|item| spell_nulls(sources, item, word));
    } else if let Some(map) = node.as_map_mut() {
        map.iter_mut().for_each(|(_, child)| spell_nulls(sources, child, word));
    } else if let Some((source, offset)) = node.is_null().then(|| sources.resolve(node.origin)).flatten() {
        let line = source.text()[offset..].lines().next().unwrap_or_default();
        if ["null", "~", "toYaml", "toJson"].iter().any(|printer| line.contains(printer))
            || sources.locate_supplier(node.origin).is_some()
        {
            node.origin = word;
        }
    }
}

/// Puts the file that a JSON patch or a `PatchTransformer` names by `path` into its `patch`.
fn with_patch_inlined(files: &Files, key: &str, file: YamlFile) -> Result<YamlFile> {
    let (mut documents, mut is_changed) = (file.documents()?, false);
    for document in &mut documents {
        let takes_patch = key == "jsonPatches" || key == "transformers" && document["kind"].text().starts_with("Patch");
        if let Some(path) = given(&document["path"]).filter(|_| takes_patch) {
            document.remove("path");
            document.set(&["patch"], &*files.reader.text(&paths::join(files.directory(), &path))?);
            is_changed = true;
        }
        if key == "jsonPatches" && merge::is_empty(&document["patch"]) {
            return Err(Diagnostic::error(format!("the JSON patch {} has no `patch` or `path`", file.name)));
        }
    }
    Ok(if is_changed { YamlFile { text: yaml::emit_all(&documents).into(), ..file } } else { file })
}

/// What a release's values and namespace change in a kustomization.
fn edits(files: &Files, values: &[YamlFile]) -> Result<Option<YamlFile>> {
    let mut fields = files.merged(values)?;
    if let Some(namespace) = given(&files.spec["namespace"]) {
        fields.set(&["namespace"], namespace);
    }
    let Some(map) = fields.as_map_mut() else { return Ok(None) };
    map.retain(|key, value| {
        let is_read = matches!(key, "namespace" | "namePrefix" | "nameSuffix" | "images");
        if !is_read {
            let warning = Diagnostic::warning(format!("the value `{key}` has no effect on a kustomization"));
            files.reader.warn(warning.at(files.spec["values"].origin).without_excerpt());
        }
        is_read && !merge::is_empty(value)
    });
    let images = map.get_mut("images").and_then(Node::as_seq_mut).into_iter().flatten();
    for (_, field) in images.filter_map(Node::as_map_mut).flat_map(Map::iter_mut).filter(|(_, it)| !it.is_null()) {
        field.value = text::scalar_text(field).into();
    }
    let name = format!("(values of {})", files.spec["name"].text());
    Ok((!map.is_empty()).then(|| YamlFile {
        name,
        text: yaml::emit(&fields).into(),
        secrets: text::secrets_in([&fields]),
    }))
}

/// A kustomization over objects that are in memory.
struct Build {
    fields: Node,
    /// Each is served under its index.
    files: Vec<YamlFile>,
    moves_namespace: bool,
}

impl Build {
    /// Returns the path under which the file is served.
    fn add(&mut self, file: &YamlFile) -> Node {
        self.files.push(file.clone());
        format!("{}.yaml", self.files.len() - 1).into()
    }

    fn run(&self, sources: &Sources, objects: Vec<Node>, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Node>> {
        // The objects enter as a chart's output, which is the one way in that keeps their origins.
        let chart = Map::from_iter([("name", "objects".into()), ("repo", "https://objects.invalid".into())]);
        let traced = self.run_with(sources, &objects, "helmCharts", chart.into());
        if !self.moves_namespace {
            let traced = traced?;
            warnings.extend(traced.warnings);
            return Ok(traced.documents);
        }
        // Kustomize leaves the namespaces of a chart's output alone, so they enter again as a file.
        let mut moved = self.run_with(sources, &objects, "resources", OBJECTS.into())?;
        let traced = traced.map_or(objects, |output| output.documents);
        moved.documents.iter_mut().zip(&traced).for_each(|(object, original)| text::copy_origins(object, original));
        warnings.extend(moved.warnings);
        Ok(moved.documents)
    }

    fn run_with(&self, sources: &Sources, objects: &[Node], key: &str, entry: Node) -> Result<pkg_kustomize::Output> {
        let mut kustomization = self.fields.clone();
        kustomization.set(&[key], vec![entry]);
        kustomization.set(&["sortOptions", "order"], "fifo");
        let host = InMemory { kustomization: yaml::emit(&kustomization), files: &self.files, objects };
        let output = Budget::new().enter(|| pkg_kustomize::build(sources, &host, &pkg_kustomize::Options::default()));
        output.map_err(Diagnostic::without_excerpt)
    }
}

const OBJECTS: &str = "objects.yaml";

struct InMemory<'a> {
    kustomization: String,
    files: &'a [YamlFile],
    objects: &'a [Node],
}

impl InMemory<'_> {
    fn file(&self, path: &str) -> Option<&YamlFile> {
        self.files.get(path.strip_suffix(".yaml")?.parse::<usize>().ok()?)
    }
}

impl pkg_kustomize::Host for InMemory<'_> {
    fn kind(&self, path: &str) -> Option<EntryKind> {
        match path {
            "" | "." => Some(EntryKind::Directory),
            "kustomization.yaml" | OBJECTS => Some(EntryKind::File),
            _ => self.file(path).map(|_| EntryKind::File),
        }
    }

    fn read(&self, path: &str, _: &str) -> Result<(String, Arc<[u8]>)> {
        match (path, self.file(path)) {
            ("kustomization.yaml", _) => Ok(("(the release's patches)".into(), self.kustomization.as_bytes().into())),
            (OBJECTS, _) => Ok(("(the release's objects)".into(), yaml::emit_all(self.objects).as_bytes().into())),
            (_, Some(file)) => Ok((file.name.clone(), file.text.as_bytes().into())),
            (_, None) => Err(Diagnostic::error(format!("a transformer cannot read the file `{path}`"))),
        }
    }

    fn fetch(&self, _: &Remote) -> Result<String> {
        Err(Diagnostic::error("a transformer cannot fetch a file"))
    }

    fn helm(&self, _: &HelmChart) -> Result<Vec<Node>> {
        Ok(self.objects.to_vec())
    }
}
