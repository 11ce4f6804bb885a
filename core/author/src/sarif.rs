//! A lint's findings in SARIF 2.1.0, which code hosts show beside the lines of a change.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Lint, LintFinding};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

impl Lint {
    /// The findings as a SARIF log, which code-scanning services read.
    pub fn to_sarif(&self) -> Value {
        let ids: BTreeSet<&str> = self.findings.iter().map(|finding| finding.rule).collect();
        let rules: Vec<Value> = ids.into_iter().map(|id| json!({"id": id})).collect();
        let results: Vec<Value> = self.findings.iter().map(result).collect();
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "pkg", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "columnKind": "unicodeCodePoints",
                "results": results,
            }],
        })
    }
}

fn result(LintFinding { rule, report, profiles }: &LintFinding) -> Value {
    let mut lines = vec![report.message.clone()];
    lines.extend(profiles.iter().map(|profile| format!("note: with the profile {profile}")));
    lines.extend(report.notes.iter().map(|note| format!("note: {note}")));
    lines.extend(report.hints.iter().map(|hint| format!("hint: {hint}")));
    let locations = report.location.iter().map(|location| {
        let uri = utf8_percent_encode(location.file.trim_start_matches("./"), ESCAPED).to_string();
        let region = json!({"startLine": location.line, "startColumn": location.column});
        json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}})
    });
    let locations: Vec<Value> = locations.collect();
    json!({"ruleId": rule, "level": report.severity, "message": {"text": lines.join("\n")}, "locations": locations})
}
