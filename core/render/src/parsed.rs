//! Parses a package's charts once, for the many releases that share it.

use std::collections::HashMap;
use std::sync::Arc;

use pkg_document::{Budget, FileSet, Source, Sources};
use pkg_helm::Chart;

use crate::{Kind, Package};

pub(crate) struct ParsedCharts {
    /// By the label of their files.
    charts: HashMap<String, Chart>,
    /// An empty text that was added after the charts. Their origins are valid in any table that has it.
    marker: Source,
}

impl Package {
    /// The same package with its charts loaded and their templates parsed. Clones share them, and a render uses them
    /// if it is given `sources` or a later [fork](Sources::fork) of it. A fault is left for the render to report.
    pub fn parsed(self, sources: &Sources) -> Package {
        Budget::new().enter(|| self.parse_charts(sources))
    }

    fn parse_charts(mut self, sources: &Sources) -> Package {
        // A fork does not inherit what is secret, so each render must read secret files itself.
        if self.recipe().is_some() || self.files().is_secret() {
            return self;
        }
        for source in self.manifest.iter_mut().flat_map(|manifest| &mut manifest.sources) {
            source.package = source.package.take().map(|it| Arc::new(Arc::unwrap_or_clone(it).parse_charts(sources)));
        }
        let parse = |files: FileSet| {
            let mut chart = Chart::load_packed(sources, &files).ok()?;
            chart.parse_templates(sources);
            Some((files.label().to_owned(), chart))
        };
        let charts = self.own_parts().into_iter().filter(|files| Kind::of(files) == Kind::Helm);
        let charts: HashMap<_, _> = charts.filter_map(parse).collect();
        if !charts.is_empty() {
            self.parsed = Some(Arc::new(ParsedCharts { charts, marker: sources.add("", "") }));
        }
        self
    }

    /// The chart that `files` hold, if it was parsed with origins that are valid in `sources`.
    pub(crate) fn parsed_chart(&self, sources: &Sources, files: &FileSet) -> Option<&Chart> {
        self.parsed.as_ref().filter(|parsed| sources.contains(&parsed.marker))?.charts.get(files.label())
    }
}
