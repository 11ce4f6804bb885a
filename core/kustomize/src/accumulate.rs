//! Runs one kustomization: gathers its resources, generates, applies its components, and transforms, in that order.

use std::rc::Rc;

use pkg_document::yaml::Dialect;
use pkg_document::{Diagnostic, Node};

use crate::config::{Config, GatheredConfig, Table};
use crate::context::Context;
use crate::directory::{Directory, join};
use crate::field_spec::{self, FieldSpec};
use crate::generate::Generator;
use crate::openapi::OpenApi;
use crate::patches::{self, Text};
use crate::remote::{self, GitAddress};
use crate::resource::{Gvk, Resource, or};
use crate::set::ResourceSet;
use crate::shape::{self, Strictness, choice, given, is_on};
use crate::transform::{self, Affix, Namespace, Subjects};
use crate::vars::Vars;
use crate::{EntryKind, FILE_NAMES, Remote, Result, helm, images, plugins, provenance, replace, syntax};

/// What a kustomization hands to the one that uses it.
#[derive(Default)]
pub(crate) struct Gathered {
    pub(crate) set: ResourceSet,
    pub(crate) config: GatheredConfig,
    pub(crate) vars: Vars,
}

pub(crate) struct Kustomization {
    directory: Rc<Directory>,
    pub(crate) node: Node,
    /// What `buildMetadata` says of the file.
    record: Option<Node>,
}

impl Kustomization {
    pub(crate) fn load(cx: &Context, directory: &Rc<Directory>) -> Result<Self> {
        cx.count_kustomization()?;
        let exists = |name: &&str| cx.host.kind(&join(&directory.path, name)) == Some(EntryKind::File);
        let shown = or(&directory.path, ".");
        let names: Vec<&str> = FILE_NAMES.into_iter().filter(exists).collect();
        let name = match names[..] {
            [name] => name,
            [] => return Err(Diagnostic::error(format!("`{shown}` has no kustomization.yaml"))),
            _ => return Err(Diagnostic::error(format!("`{shown}` has more than one kustomization file"))),
        };
        let node =
            shape::conform(cx, &directory.settings(cx, &Node::from(name))?, syntax::KUSTOMIZATION, Strictness::Strict)?;
        if node.fields().all(|(key, _)| matches!(key, "apiVersion" | "kind")) {
            return Err(Diagnostic::error(format!("`{}` is empty", join(&directory.path, name))).at(node.origin));
        }
        let api_version = match choice(&node["kind"], "kind", &["Kustomization", "Component"])? {
            "Component" => "kustomize.config.k8s.io/v1alpha1",
            _ => "kustomize.config.k8s.io/v1beta1",
        };
        choice(&node["apiVersion"], "apiVersion", &[api_version])?;
        if directory.is_root() {
            cx.set_metadata(provenance::Metadata::read(cx, &node["buildMetadata"]));
        }
        OpenApi::choose(cx, directory, &node["openapi"])?;
        Ok(Self { directory: Rc::clone(directory), record: provenance::of_file(cx, directory, name), node })
    }

    /// `outer_namespace` is that of the nearest user that sets one. It is the default for charts.
    pub(crate) fn run(&self, cx: &Context, gathered: &mut Gathered, outer_namespace: &str) -> Result<()> {
        let namespace = given(&self.node["namespace"]).unwrap_or(outer_namespace);
        for entry in self.list("resources").iter().chain(self.list("bases")) {
            self.gather(cx, gathered, entry, namespace).map_err(|error| error.or_at(entry.origin))?;
        }
        gathered.config.load(cx, &self.directory, &self.node)?;
        self.generate(cx, &mut gathered.set, namespace)?;
        for entry in self.list("components") {
            self.open(cx, entry, true)?.run(cx, gathered, namespace)?;
        }
        let (config, set) = (gathered.config.get(), &mut gathered.set);
        self.transform(cx, set, &config)?;
        for plugin in self.plugins(cx, "transformers")? {
            plugins::transform(cx, &self.directory, set, &plugin)?;
        }
        for plugin in self.plugins(cx, "validators")? {
            plugins::validate(cx, &self.directory, set, &plugin)?;
        }
        for var in self.list("vars") {
            gathered.vars.declare(cx, set, var)?;
        }
        Ok(())
    }

    fn list(&self, key: &str) -> &[Node] {
        self.node[key].items()
    }

    /// Loads the base or component that an entry names.
    fn open(&self, cx: &Context, entry: &Node, as_component: bool) -> Result<Self> {
        for key in GitAddress::parse(entry.text()).into_iter().flat_map(|address| address.ignored) {
            cx.warn(Diagnostic::warning(format!("`{key}` in a Git address has no effect")).at(entry.origin));
        }
        let loaded = self.directory.enter(cx, entry.text()).and_then(|directory| Self::load(cx, &directory));
        let loaded = loaded.map_err(|error| error.or_at(entry.origin))?;
        if (loaded.node["kind"].text() == "Component") != as_component {
            let (is, list) = if as_component { ("is not", "resources") } else { ("is", "components") };
            let error = Diagnostic::error(format!("`{}` {is} of `kind: Component`", entry.text())).at(entry.origin);
            return Err(error.hint(format!("list it under `{list}`")));
        }
        Ok(loaded)
    }

    /// Adds what a file or base holds.
    fn gather(&self, cx: &Context, gathered: &mut Gathered, entry: &Node, namespace: &str) -> Result<()> {
        let resources = match self.read_file(cx, entry)? {
            Some(resources) => resources,
            None => {
                let mut base = Gathered::default();
                self.open(cx, entry, false)?.run(cx, &mut base, namespace)?;
                gathered.config.add(base.config.get())?;
                gathered.vars.extend(base.vars)?;
                base.set.into_resources().map(|resource| cx.count_object().map(|()| resource)).collect::<Result<_>>()?
            }
        };
        let added = resources.into_iter().try_for_each(|resource| gathered.set.push(resource));
        added.map_err(|error| error.label(entry.origin, "included again here"))
    }

    /// The objects in the file that an entry names; `None` if it names a directory or repository.
    fn read_file(&self, cx: &Context, entry: &Node) -> Result<Option<Vec<Resource>>> {
        let text = entry.text();
        let read = || -> Result<Vec<Resource>> {
            let mut resources = Resource::all(cx, cx.parse(&self.directory.source(cx, entry)?, Dialect::Kustomize)?)?;
            cx.schemas.borrow_mut().add_crds(resources.iter().map(|resource| &resource.node));
            let record = provenance::of_file(cx, &self.directory, text);
            resources.iter_mut().for_each(|resource| resource.history.source = record.clone());
            Ok(resources)
        };
        match GitAddress::parse(text) {
            _ if remote::is_url(text) && remote::names_manifest(text) => read().map(Some),
            // Such a URL can be either, and only trying tells.
            Some(address) if remote::is_url(text) && !address.explicit => {
                Ok(read().inspect_err(|_| cx.host.discard(&Remote::File { url: text.to_owned() })).ok())
            }
            None if remote::is_url(text) => read().map(Some),
            Some(_) if text.contains("://") => Ok(None),
            // A directory for certain, and one that the host need not be asked about before the check for cycles.
            None if matches!(text.trim_end_matches('/').rsplit('/').next(), Some("." | "..")) => Ok(None),
            address => match cx.host.kind(&self.directory.resolve(text)?) {
                Some(EntryKind::File) => read().map(Some),
                None if address.is_none() => read().map(Some),
                _ => Ok(None),
            },
        }
    }

    /// The objects that configure the plugins in one list: those written inline first.
    fn plugins(&self, cx: &Context, key: &str) -> Result<Vec<Resource>> {
        let mut gathered = Gathered::default();
        let (inline, paths): (Vec<&Node>, Vec<&Node>) = self.list(key).iter().partition(|entry| Text::is_inline(entry));
        for entry in inline {
            for mut plugin in Resource::all(cx, cx.parse_inline(entry, Dialect::Kustomize)?)? {
                plugin.history.source = self.record.clone();
                gathered.set.push(plugin)?;
            }
        }
        for entry in paths {
            self.gather(cx, &mut gathered, entry, "").map_err(|error| error.or_at(entry.origin))?;
        }
        Ok(gathered.set.into_resources().collect())
    }

    fn record_of(&self, plugin: &str) -> Option<Node> {
        provenance::of_plugin(self.record.as_ref(), plugin, &Node::default())
    }

    fn generate(&self, cx: &Context, set: &mut ResourceSet, namespace: &str) -> Result<()> {
        let (directory, defaults) = (&*self.directory, &self.node["generatorOptions"]);
        for (key, kind, plugin) in [
            ("configMapGenerator", "ConfigMap", "ConfigMapGenerator"),
            ("secretGenerator", "Secret", "SecretGenerator"),
        ] {
            for entry in self.list(key) {
                Generator { kind, entry, defaults, source: self.record_of(plugin) }.run(cx, directory, set)?;
            }
        }
        for entry in helm::entries(cx, &self.node, namespace) {
            helm::inflate(cx, directory, set, &entry, self.record_of("HelmChartInflationGenerator"))?;
        }
        self.plugins(cx, "generators")?.iter().try_for_each(|plugin| plugins::generate(cx, directory, set, plugin))
    }

    fn transform(&self, cx: &Context, set: &mut ResourceSet, config: &Config) -> Result<()> {
        let (directory, node) = (&*self.directory, &self.node);
        let ran = |set: &mut ResourceSet, plugin: &str| provenance::note_transformer(cx, set, self.record_of(plugin));
        if !self.list("patchesStrategicMerge").is_empty() {
            patches::strategic(cx, directory, set, self.list("patchesStrategicMerge"))?;
            ran(set, "PatchStrategicMergeTransformer")?;
        }
        for entry in self.list("patches") {
            patches::patch(cx, directory, set, entry)?;
            ran(set, "PatchTransformer")?;
        }
        if given(&node["namespace"]).is_some() {
            let specs = &config[Table::Namespace];
            Namespace { name: &node["namespace"], specs, unset_only: false, subjects: Subjects::NamedDefault }
                .apply(cx, set)?;
            ran(set, "NamespaceTransformer")?;
        }
        for (key, side, table, plugin) in [
            ("namePrefix", Affix::Prefix, Table::NamePrefix, "PrefixTransformer"),
            ("nameSuffix", Affix::Suffix, Table::NameSuffix, "SuffixTransformer"),
        ] {
            if given(&node[key]).is_some() {
                transform::affix(cx, set, side, &node[key], &config[table])?;
                ran(set, plugin)?;
            }
        }
        for entry in self.list("labels") {
            transform::pairs(cx, set, &entry["pairs"], &label_specs(entry, config)?)?;
            ran(set, "LabelTransformer")?;
        }
        if !self.list("labels").is_empty() || node["commonLabels"].fields().next().is_some() {
            transform::pairs(cx, set, &node["commonLabels"], &config[Table::CommonLabels])?;
            ran(set, "LabelTransformer")?;
        }
        if node["commonAnnotations"].fields().next().is_some() {
            transform::pairs(cx, set, &node["commonAnnotations"], &config[Table::CommonAnnotations])?;
            ran(set, "AnnotationsTransformer")?;
        }
        for entry in self.list("patchesJson6902") {
            patches::json(cx, directory, set, entry, "patch")?;
            ran(set, "PatchJson6902Transformer")?;
        }
        for entry in self.list("replicas") {
            transform::replicas(cx, set, entry, &config[Table::Replicas])?;
            ran(set, "ReplicaCountTransformer")?;
        }
        let images: Vec<&Node> = self.list("images").iter().chain(self.list("imageTags")).collect();
        if !images.is_empty() {
            images::apply(cx, set, &images, &config[Table::Images])?;
            images.iter().try_for_each(|_| ran(set, "ImageTagTransformer"))?;
        }
        if !self.list("replacements").is_empty() {
            replace::apply(cx, directory, set, self.list("replacements"))?;
            ran(set, "ReplacementTransformer")?;
        }
        Ok(())
    }
}

/// Where one entry of `labels` puts its pairs.
fn label_specs(entry: &Node, config: &Config) -> Result<Vec<FieldSpec>> {
    let mut specs = FieldSpec::read_all(&entry["fields"]);
    field_spec::extend(&mut specs, &config[Table::Labels])?;
    if is_on(&entry["includeSelectors"]) {
        field_spec::extend(&mut specs, &config[Table::CommonLabels])?;
        return Ok(specs);
    }
    if is_on(&entry["includeTemplates"]) {
        field_spec::extend(&mut specs, &config[Table::TemplateLabels])?;
    }
    field_spec::extend(&mut specs, &[FieldSpec::new(Gvk::default(), "metadata/labels", true)])?;
    Ok(specs)
}
