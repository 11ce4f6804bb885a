//! A repository's index in the form that is cached: a line for each version, so that a look-up reads few of them.
//!
//! A line is the chart's name, a tab and JSON. A chart's lines are together, highest version first.

use pkg_document::{Diagnostic, Source};
use pkg_versions::{Range, Version};
use serde::{Deserialize, Serialize};

use super::parse::parse;
use crate::Result;
use crate::reference::choose;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ChartVersion {
    pub name: String,
    pub version: String,
    pub app_version: String,
    pub description: String,
    pub keywords: Vec<String>,
    pub deprecated: bool,
    /// Of the archive; it may be relative to the repository.
    pub url: String,
    /// Of the archive, in hex; it may be empty.
    pub digest: String,
}

#[derive(Clone, Debug)]
pub struct ChartIndex {
    /// What messages call the index.
    pub(super) name: String,
    pub(super) lines: String,
}

impl ChartIndex {
    /// Reads an `index.yaml`. As in Helm, entries without a valid version are left out.
    pub fn parse(name: &str, content: &[u8]) -> Result<Self> {
        let mut lines = String::new();
        for (chart, entries) in parse(name, Source::decode(name, content)?)? {
            if chart.len() > 255 || chart.contains(char::is_control) {
                return Err(Diagnostic::error(format!("{name} lists a chart whose name is too long or not printable")));
            }
            let versioned = entries.into_iter().filter_map(|entry| Some((Version::parse(&entry.version).ok()?, entry)));
            let mut versioned: Vec<_> = versioned.collect();
            versioned.sort_by(|(a, _), (b, _)| b.cmp(a));
            for (_, entry) in versioned {
                lines.extend([&chart, "\t", &serde_json::to_string(&entry).expect("all keys are text"), "\n"]);
            }
        }
        Ok(Self { name: name.into(), lines })
    }

    /// The charts' names, in order.
    pub fn charts(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.rows().map(|(name, _)| name).collect();
        names.dedup();
        names
    }

    /// A chart's versions, highest first.
    pub fn versions(&self, chart: &str) -> Result<Vec<ChartVersion>> {
        let versions: Vec<_> = self.rows().filter(|(name, _)| *name == chart).filter_map(decode).collect();
        if versions.is_empty() {
            let error = Diagnostic::error(format!("there is no chart `{chart}` in {}", self.name));
            return Err(error.suggest(chart, self.charts()).hint("`pkg search` lists charts"));
        }
        Ok(versions)
    }

    pub fn resolve(&self, chart: &str, range: &Range) -> Result<ChartVersion> {
        let mut entries = self.versions(chart)?;
        let versions: Vec<Version> = entries.iter().filter_map(|entry| Version::parse(&entry.version).ok()).collect();
        let chosen = choose(chart, range, &versions)?.original();
        entries.retain(|entry| entry.version == chosen);
        Ok(entries.swap_remove(0))
    }

    /// The highest stable version of each chart that has every word of `query` in its name, description or
    /// keywords. Matches in the name come first. A chart with only pre-releases is shown by the highest.
    pub fn search(&self, query: &str) -> Vec<ChartVersion> {
        let query = query.to_lowercase();
        let has_all = |text: &str| {
            let text = text.to_lowercase();
            query.split_whitespace().all(|word| text.contains(word))
        };
        let is_stable =
            |entry: &ChartVersion| Version::parse(&entry.version).is_ok_and(|version| !version.is_prerelease());
        let rows: Vec<_> = self.rows().collect();
        let mut found: Vec<ChartVersion> = rows
            .chunk_by(|(a, _), (b, _)| a == b)
            .filter_map(|rows| rows.iter().copied().filter_map(decode).find(is_stable).or_else(|| decode(rows[0])))
            .filter(|entry| has_all(&format!("{} {} {}", entry.name, entry.description, entry.keywords.join(" "))))
            .collect();
        found.sort_by_key(|entry| (entry.name != query, !has_all(&entry.name)));
        found
    }

    fn rows(&self) -> impl Iterator<Item = (&str, &str)> {
        self.lines.lines().filter_map(|line| line.split_once('\t'))
    }
}

fn decode((name, json): (&str, &str)) -> Option<ChartVersion> {
    Some(ChartVersion { name: name.into(), ..serde_json::from_str(json).ok()? })
}
