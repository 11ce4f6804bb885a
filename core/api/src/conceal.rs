//! Keeps the values of attached Secrets out of a failure, which goes to more readers than the Secrets do.

use pkg_document::{Diagnostic, Node, Report, Sources, yaml};
use pkg_plan::Redactor;

use crate::Error;
use crate::secrets::hidden_fields;

/// A template may quote a value as it fails, and then there is no render whose origins would tell.
pub(crate) fn concealed(error: &Diagnostic, sources: &Sources) -> Error {
    concealed_report(error, sources).into()
}

pub(crate) fn concealed_report(error: &Diagnostic, sources: &Sources) -> Report {
    let mut values = Vec::new();
    for source in sources.secrets().iter().filter(|source| source.name().starts_with("secret/")) {
        for document in yaml::parse(source).into_iter().flat_map(|parsed| parsed.documents) {
            collect(&document, document["kind"].is_null(), &mut values);
        }
    }
    let redactor = Redactor::of_manifests(&[], &values).unwrap_or_default();
    let mut report: Report = error.report(sources);
    for text in std::iter::once(&mut report.message).chain(&mut report.notes).chain(&mut report.hints) {
        *text = redactor.text(text);
    }
    report
}

fn collect(node: &Node, is_data: bool, values: &mut Vec<String>) {
    values.extend(node.as_str().map(str::to_owned).or_else(|| node.as_i64().map(|number| number.to_string())));
    node.items().iter().for_each(|item| collect(item, is_data, values));
    hidden_fields(node, is_data).for_each(|(child, is_data)| collect(child, is_data, values));
}
