//! Documents that say what to fetch: `Release` documents and Carvel's, and a chart repository's index.

use pkg_bundle::ChartIndex;
use pkg_document::Sources;
use pkg_spec::PackageBase;

use crate::report;

pub fn request(text: &str) -> bool {
    // An entry `{path: FILE}` reads this machine's disk, and an escape could spell that key.
    let is_request = !text.contains("path") && !text.contains(['\\', '!']) && reads_requests(text);
    is_request | reads_index(text)
}

fn reads_requests(text: &str) -> bool {
    let (sources, mut warnings) = (Sources::new(), Vec::new());
    let read = pkg_spec::read_file(&sources.add("fuzz.yaml", text), &sources, PackageBase::Document, &mut warnings);
    warnings.iter().for_each(|warning| _ = report(&sources, warning));
    read.map_err(|error| report(&sources, &error)).is_ok()
}

fn reads_index(text: &str) -> bool {
    let Ok(index) = ChartIndex::parse("index.yaml", text.as_bytes()) else { return false };
    index.charts().iter().for_each(|chart| _ = index.versions(chart));
    index.search("a");
    true
}
