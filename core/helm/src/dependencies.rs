//! Decides which subcharts take part and under which names, and imports their values.

use pkg_document::{Diagnostic, Node};

use crate::values::{Coalescer, at_path};
use crate::{Chart, Dependency, HelmVersion, Result};

/// How many charts one release may be made of, each alias counted.
const MAX_CHARTS: usize = 2000;
/// About how much memory it takes to list one template of one subchart.
const TEMPLATE_BYTES: usize = 512;

/// One use of a chart.
pub(crate) struct Instance<'c> {
    pub(crate) chart: &'c Chart,
    /// Its name or alias.
    pub(crate) name: String,
    /// Its defaults, with what it imports.
    pub(crate) values: Node,
    /// The dependencies that are enabled.
    pub(crate) dependencies: Vec<&'c Dependency>,
    pub(crate) children: Vec<Instance<'c>>,
}

pub(crate) fn resolve<'c>(
    chart: &'c Chart,
    defaults: Option<&Node>,
    values: &Node,
    coalescer: &mut Coalescer<'_>,
) -> Result<Instance<'c>> {
    let mut root = Instance::new(chart, chart.name(), coalescer.version, &mut 0)?;
    root.values = defaults.cloned().unwrap_or(root.values);
    root.drop_disabled(values, "", coalescer)?;
    // The last coalescing warns of the same again.
    coalescer.warnings.clear();
    root.import_values(coalescer)?;
    Ok(root)
}

impl<'c> Instance<'c> {
    fn new(chart: &'c Chart, name: &str, version: HelmVersion, count: &mut usize) -> Result<Self> {
        *count += 1;
        if *count > MAX_CHARTS {
            return Err(Diagnostic::error(format!("the chart is past the limit of {MAX_CHARTS} subcharts")));
        }
        let (subcharts, listed) = (chart.subcharts(), chart.dependencies());
        let mut children = Vec::new();
        for unlisted in subcharts.iter().filter(|chart| !listed.iter().any(|wanted| wanted.accepts(chart))) {
            children.push(Instance::new(unlisted, unlisted.name(), version, count)?);
        }
        for wanted in listed {
            if let Some(found) = subcharts.iter().find(|chart| wanted.accepts(chart)) {
                children.push(Instance::new(found, wanted.key(), version, count)?);
            }
        }
        let values = if version == HelmVersion::Three { &chart.first_values } else { chart.values() };
        // Each alias of a subchart gets its own copy of the values, and its own list of templates.
        let budget = pkg_document::Budget::current();
        budget.allocate_copy(values)?;
        budget.allocate(chart.files.paths().map(|path| TEMPLATE_BYTES + path.len()).sum())?;
        Ok(Instance {
            chart,
            name: name.into(),
            values: values.clone(),
            dependencies: listed.iter().collect(),
            children,
        })
    }

    /// `values` are those of the top chart, and `path` leads from there to this one.
    fn drop_disabled(&mut self, values: &Node, path: &str, coalescer: &mut Coalescer<'_>) -> Result<()> {
        if self.dependencies.is_empty() {
            return Ok(());
        }
        let values = coalescer.coalesce(self, values.clone(), false)?;
        let (enabled, disabled): (Vec<&Dependency>, Vec<&Dependency>) =
            self.dependencies.iter().copied().partition(|dependency| is_enabled(dependency, &values, path));
        self.dependencies = enabled;
        self.children.retain(|child| !disabled.iter().any(|dependency| dependency.key() == child.name));
        for child in &mut self.children {
            let path = format!("{path}{}.", child.name);
            child.drop_disabled(&values, &path, coalescer)?;
        }
        Ok(())
    }

    fn import_values(&mut self, coalescer: &mut Coalescer<'_>) -> Result<()> {
        self.children.iter_mut().try_for_each(|child| child.import_values(coalescer))?;
        if self.dependencies.is_empty() {
            return Ok(());
        }
        let mut values = coalescer.coalesce(self, Node::empty_map(), true)?;
        let mut imported = Node::empty_map();
        for dependency in &self.dependencies {
            for import in dependency.entry["import-values"].items() {
                let (child, parent) = match import.as_str() {
                    Some(name) => (format!("{}.exports.{name}", dependency.key()), "."),
                    None => (format!("{}.{}", dependency.key(), import["child"].text()), import["parent"].text()),
                };
                let Some(table) = at_path(&values, &child).filter(|found| found.as_map().is_some()) else {
                    let warning = Diagnostic::warning(format!("nothing is imported, because `{child}` is not a map"));
                    coalescer.warnings.push(warning.at(import.origin));
                    continue;
                };
                pkg_document::Budget::current().allocate_copy(table)?;
                let mut placed = Node::empty_map();
                placed.set(&parent.split('.').filter(|key| !key.is_empty()).collect::<Vec<_>>(), table.clone());
                coalescer.under(&mut imported, &placed, parent, true);
            }
        }
        coalescer.under(&mut values, &imported, "", true);
        self.values = values;
        Ok(())
    }
}

/// The first condition that is a boolean decides. Failing that, any tag that is true beats those that are false.
fn is_enabled(dependency: &Dependency, values: &Node, path: &str) -> bool {
    let mut conditions = dependency.entry["condition"].text().trim().split(',');
    conditions.find_map(|condition| at_path(values, &format!("{path}{condition}"))?.as_bool()).unwrap_or_else(|| {
        let tags = dependency.entry["tags"].items().iter().filter_map(|tag| values["tags"][tag.text()].as_bool());
        tags.reduce(|a, b| a || b).unwrap_or(true)
    })
}
