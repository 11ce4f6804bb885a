//! Decides which of a package's sources run, and which values each of them gets.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use pkg_document::{Diagnostic, FileSet, Node};

use super::{Job, Output, nested, run_one, ytt};
use crate::values::{Exemptions, Layered, ValuesSchema, declared_keys, fill, path_within, without};
use crate::{Condition, Kind, Package, ValueInfo, describe_values};

pub(super) struct Composition<'a> {
    job: &'a Job<'a>,
    package: &'a Package,
    /// What holds for all sources.
    exempt: Exemptions,
    /// The defaults that the package gives in a ytt schema or a data values file among its templates.
    ytt_defaults: Node,
    /// The top-level keys that each source declares. They are needed only beside a strict schema.
    declared: Vec<OnceCell<BTreeSet<String>>>,
    /// All values with their defaults. They are needed only for a condition that no layer sets.
    described: OnceCell<Result<Vec<ValueInfo>, Diagnostic>>,
}

impl<'a> Composition<'a> {
    pub(super) fn new(job: &'a Job<'a>, package: &'a Package) -> Result<Self, Diagnostic> {
        let mut ytt_defaults = Node::empty_map();
        let mut listed = package.sources().iter().map(|source| &source.listed);
        if let Some(listed) = listed.find(|listed| listed.name.is_some() || listed.condition.is_some()) {
            if let Some(name) = job.values.computed_file() {
                let message =
                    format!("{name} is a ytt data values file, which a source with a name or a condition cannot read");
                return Err(Diagnostic::error(message).at(listed.origin).hint("give the values as plain YAML"));
            }
            for files in package.own_parts().iter().filter(|files| Kind::of(files) == Kind::Ytt) {
                ytt::declared(job.sources, files, job.target).iter().for_each(|it| fill(&mut ytt_defaults, &it.values));
            }
            drop_nulls(&mut ytt_defaults);
        }
        Ok(Self {
            job,
            package,
            exempt: job.exempt.clone().with_sources_of(package, &|_| false),
            ytt_defaults,
            declared: vec![OnceCell::new(); package.sources().len()],
            described: OnceCell::new(),
        })
    }

    /// Runs the source whose files are `parts[index]`, unless it is switched off.
    pub(super) fn run(&self, index: usize, parts: &[FileSet], values: &Layered) -> Result<Output, Diagnostic> {
        let Some(source) = self.package.sources().get(index) else {
            return run_one(self.job, self.package, &parts[index]);
        };
        let is_on = source.listed.condition.as_ref().map_or(Ok(true), |condition| self.holds(condition))?;
        let exempt = match &source.listed.name {
            Some(name) => self.exempt.within(name),
            None if is_on => self.exempt.clone().with_keys(self.keys_of_others(index, parts)?),
            None => return Ok(Output::default()),
        };
        let job = Job { values, exempt: &exempt, ..*self.job };
        match &source.package {
            Some(package) if is_on => nested::render(&job, &source.listed, package, &self.ytt_defaults),
            Some(package) => Ok(nested::switched_off(&job, &source.listed, package)),
            None => run_one(&job, self.package, &parts[index]),
        }
    }

    /// The package's values with the defaults of its named sources. `None` if those add nothing.
    pub(super) fn with_defaults_of(&self, named: &Node) -> Option<Layered> {
        let defaults = without(without(named.clone(), &self.job.values.merged), &self.ytt_defaults);
        let adds_values = defaults.fields().next().is_some();
        adds_values.then(|| self.job.values.with_fallback(defaults))
    }

    fn holds(&self, condition: &Condition) -> Result<bool, Diagnostic> {
        let (sources, path) = (self.job.sources, path_within(&self.job.exempt.values_path, &condition.path));
        let layers = [&self.job.values.merged, &self.ytt_defaults];
        let find = |values| condition.path.split('.').try_fold(values, |node: &'_ Node, key| node.get(key));
        let value = match layers.into_iter().find_map(find) {
            Some(value) => value.clone(),
            None => {
                let described = self.described.get_or_init(|| describe_values(sources, self.package));
                let described = described.as_ref().map_err(Clone::clone)?;
                let known = described.iter().filter(|info| !info.default.is_null());
                let Some(info) = known.clone().find(|info| info.path == condition.path) else {
                    return Err(Diagnostic::error(format!("the condition `{path}` names a value that is not set"))
                        .at(condition.origin)
                        .suggest(&condition.path, known.map(|info| &info.path))
                        .hint("give it a default of `true` or `false` in values.yaml"));
                };
                Node::from(info.default.clone())
            }
        };
        sources.note_read(value.origin);
        value.as_bool().ok_or_else(|| {
            Diagnostic::error(format!("the condition `{path}` must be a boolean, not of type {}", value.type_name()))
                .at(value.origin.or(condition.origin))
                .without_excerpt()
                .label(condition.origin, "the condition is here")
                .hint("write `true` or `false`, without quotes")
        })
    }

    /// The top-level keys that the package and its other sources without a name declare, if this one may refuse them.
    fn keys_of_others(&self, index: usize, parts: &[FileSet]) -> Result<BTreeSet<String>, Diagnostic> {
        let (sources, listed, files) = (self.job.sources, self.package.sources(), &parts[index]);
        let (kind, mut keys) = (Kind::of(files), BTreeSet::new());
        let may_be_strict = match kind {
            Kind::Helm => files.contains("values.schema.json"),
            Kind::Ytt => ytt::may_have_schema(files),
            Kind::Package => true,
            Kind::Kustomize | Kind::Kcl => false,
        };
        if !may_be_strict {
            return Ok(keys);
        }
        // A ytt schema among the package's own templates is the package's schema, so it checks values.yaml too.
        if kind != Kind::Ytt || listed[index].listed.remote.is_some() {
            keys.extend(self.job.values.own.fields().map(|(key, _)| key.to_owned()));
            let schema = ValuesSchema::read(sources, self.package.files())?;
            keys.extend(schema.iter().flat_map(ValuesSchema::keys).map(str::to_owned));
        }
        for other in (0..parts.len()).filter(|other| *other != index && listed[*other].listed.name.is_none()) {
            keys.extend(
                self.declared[other].get_or_init(|| declared_keys(sources, parts[other].clone())).iter().cloned(),
            );
        }
        Ok(keys)
    }
}

/// A ytt schema gives null for what has no default, and to a chart null means that its own default is removed.
fn drop_nulls(values: &mut Node) {
    if let Some(map) = values.as_map_mut() {
        map.retain(|_, child| {
            drop_nulls(child);
            !child.is_null()
        });
    }
}
