//! The field specs in force: the defaults, with what `configurations` and `crds` add.

use std::cmp::Ordering;
use std::ops::{Index, IndexMut};
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use pkg_document::{Diagnostic, Node, Str};

use crate::context::{Context, check_depth};
use crate::directory::Directory;
use crate::field_spec::{self, FieldSpec};
use crate::resource::{Gvk, or};
use crate::shape::{self, Strictness};
use crate::{Result, defaults, syntax};

static DEFAULT: LazyLock<Arc<Config>> = LazyLock::new(|| Arc::new(defaults::config()));

#[derive(Clone, Copy)]
pub(crate) enum Table {
    NamePrefix,
    NameSuffix,
    Namespace,
    CommonLabels,
    Labels,
    TemplateLabels,
    CommonAnnotations,
    VarReference,
    Images,
    Replicas,
}

/// The key of each [`Table`] in a file, in the same order.
const KEYS: [&str; 10] = [
    "namePrefix",
    "nameSuffix",
    "namespace",
    "commonLabels",
    "labels",
    "templateLabels",
    "commonAnnotations",
    "varReference",
    "images",
    "replicas",
];

#[derive(Clone, Default)]
pub(crate) struct Config {
    tables: [Vec<FieldSpec>; KEYS.len()],
    pub(crate) references: Vec<Reference>,
}

/// The fields that hold the name of an object of one kind.
#[derive(Clone)]
pub(crate) struct Reference {
    pub(crate) target: Gvk,
    pub(crate) referrers: Vec<FieldSpec>,
}

impl Index<Table> for Config {
    type Output = Vec<FieldSpec>;

    fn index(&self, table: Table) -> &Vec<FieldSpec> {
        &self.tables[table as usize]
    }
}

impl IndexMut<Table> for Config {
    fn index_mut(&mut self, table: Table) -> &mut Vec<FieldSpec> {
        &mut self.tables[table as usize]
    }
}

/// The specs that a kustomization has gathered from its bases and its own files. Most never leave the shared default.
#[derive(Default)]
pub(crate) struct GatheredConfig(Option<Arc<Config>>);

impl GatheredConfig {
    pub(crate) fn get(&self) -> Arc<Config> {
        Arc::clone(self.0.as_ref().unwrap_or(&*DEFAULT))
    }

    pub(crate) fn add(&mut self, more: Arc<Config>) -> Result<()> {
        if Arc::ptr_eq(&self.get(), &more) {
            self.0 = Some(more);
            return Ok(());
        }
        let mut config = self.0.as_deref().cloned().unwrap_or_default();
        config.extend(&more)?;
        self.0 = Some(Arc::new(config));
        Ok(())
    }

    /// Adds the defaults and the files that a kustomization names.
    pub(crate) fn load(&mut self, cx: &Context, directory: &Directory, kustomization: &Node) -> Result<()> {
        let mut own = Arc::clone(&*DEFAULT);
        for file in kustomization["configurations"].items() {
            let settings =
                shape::conform(cx, &directory.settings(cx, file)?, syntax::CONFIGURATION, Strictness::Strict)?;
            Arc::make_mut(&mut own).extend(&Config::read(&settings))?;
        }
        self.add(own)?;
        for file in kustomization["crds"].items() {
            let config = Config::from_definitions(cx, &directory.settings(cx, file)?);
            self.add(Arc::new(config.map_err(|error| error.or_at(file.origin))?))?;
        }
        Ok(())
    }
}

impl Config {
    fn read(settings: &Node) -> Self {
        let reference =
            |entry: &Node| Reference { target: Gvk::read(entry), referrers: FieldSpec::read_all(&entry["fieldSpecs"]) };
        Self {
            tables: KEYS.map(|key| FieldSpec::read_all(&settings[key])),
            references: settings["nameReference"].items().iter().map(reference).collect(),
        }
    }

    fn extend(&mut self, more: &Config) -> Result<()> {
        for (table, more) in self.tables.iter_mut().zip(&more.tables) {
            field_spec::extend(table, more)?;
            table.sort_by(|a, b| compare(&a.gvk, &b.gvk));
        }
        for reference in &more.references {
            match self.references.iter_mut().find(|known| known.target == reference.target) {
                Some(known) => field_spec::extend(&mut known.referrers, &reference.referrers)?,
                None => self.references.push(reference.clone()),
            }
        }
        self.sort_references();
        Ok(())
    }

    /// Where a field can refer to several kinds, this order decides which is tried first.
    pub(crate) fn sort_references(&mut self) {
        self.references.sort_by(|a, b| compare(&a.target, &b.target));
    }

    /// Reads a `crds` file: OpenAPI definitions by type name, whose extensions mark the fields.
    fn from_definitions(cx: &Context, definitions: &Node) -> Result<Self> {
        if definitions.as_map().is_none() || definitions.fields().any(|(_, d)| d.as_map().is_none() && !d.is_null()) {
            return Err(Diagnostic::error("a `crds` file must map type names to OpenAPI definitions")
                .hint("list a CustomResourceDefinition under `resources`"));
        }
        let mut config = Self::default();
        for (name, definition) in definitions.fields() {
            if ["apiVersion", "kind", "metadata"].iter().all(|key| properties(definition).get(key).is_some()) {
                let gvk = Gvk::new("", "", name.rsplit('.').next().unwrap_or(name));
                config.add_type(cx, definitions, &gvk, &mut vec![name], &[])?;
            }
        }
        Ok(config)
    }

    /// Adds the marked fields of the last of the `open` types, which lies at `path`.
    fn add_type<'a>(
        &mut self,
        cx: &Context,
        definitions: &'a Node,
        gvk: &Gvk,
        open: &mut Vec<&'a str>,
        path: &[Str],
    ) -> Result<()> {
        check_depth(path.len())?;
        let name = open.last().copied().unwrap_or_default();
        for (key, property) in properties(&definitions[name]).fields() {
            let path = [path, &[Str::new(key)]].concat();
            cx.count_bytes(size_of::<FieldSpec>() + size_of_val(path.as_slice()))?;
            let spec = |path: Vec<Str>| FieldSpec {
                gvk: gvk.clone(),
                path: path.into(),
                create: false,
                origin: property.origin,
            };
            for (mark, table) in [
                ("x-kubernetes-annotation", Table::CommonAnnotations),
                ("x-kubernetes-label-selector", Table::CommonLabels),
                ("x-kubernetes-identity", Table::NamePrefix),
            ] {
                if property[mark].as_str().is_some() {
                    self[table].push(spec(path.clone()));
                }
            }
            let version = property["x-kubernetes-object-ref-api-version"].as_str();
            if let Some((version, kind)) = version.zip(property["x-kubernetes-object-ref-kind"].as_str()) {
                let name_key = Str::new(or(property["x-kubernetes-object-ref-name-key"].text(), "name"));
                let referrers = vec![spec([path.as_slice(), &[name_key]].concat())];
                self.references.push(Reference { target: Gvk::new("", version, kind), referrers });
            }
            if let Some(inner) = property["$ref"].as_str().filter(|inner| !open.contains(inner)) {
                open.push(inner);
                self.add_type(cx, definitions, gvk, open, &path)?;
                open.pop();
            }
        }
        Ok(())
    }
}

fn properties(definition: &Node) -> &Node {
    &definition.get("Schema").unwrap_or(&definition["schema"])["properties"]
}

/// Kustomize's order of kinds.
fn compare(a: &Gvk, b: &Gvk) -> Ordering {
    static RANKS: LazyLock<HashMap<&str, isize>> = LazyLock::new(|| {
        let first = defaults::ORDER_FIRST.split_whitespace().zip(isize::MIN..);
        first.chain(defaults::ORDER_LAST.split_whitespace().zip(1..)).collect()
    });
    if a == b {
        return Ordering::Equal;
    }
    let rank = |gvk: &Gvk| RANKS.get(gvk.kind.as_str()).copied().unwrap_or_default();
    rank(a).cmp(&rank(b)).then_with(|| a.sort_text().cmp(&b.sort_text()))
}
