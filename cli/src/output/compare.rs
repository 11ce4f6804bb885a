//! What a comparison says, as a sheet: of two variants of a package, or of a repository and a commit.

use std::collections::HashMap;

use pkg_core::{CausedChange, Change, Comparison, Difference, FieldChange, ObjectName, Review, ReviewedObject};
use serde::Serialize;
use serde_json::Value;

use super::fields::{Line, field, signed};
use super::plan::listed;
use super::sheet::{Entry, Sheet};
use super::{Format, Terminal};

impl Terminal {
    pub(crate) fn comparison(&self, comparison: &Comparison) {
        let Comparison { from, to, namespace, values, objects, unchanged, revisions, .. } = comparison;
        let describe = |it: &Difference| {
            let parts = it.fields.iter().map(|change| field(change, self.folds)).collect();
            entry(
                it.object.seen_from(namespace),
                it.change,
                restarts(&it.object, it.fields.iter()),
                parts,
                it.content.as_ref(),
            )
        };
        let sides = if let Some([first, second]) = revisions {
            format!("revision {first} ({from}) with revision {second} ({to})")
        } else if from.to_string() == to.to_string() {
            format!("two variants of {from}")
        } else {
            format!("{from} with {to}")
        };
        let values = (!values.is_empty()).then(|| format!("Values that differ: {}", listed(values)));
        let entries: Vec<Entry> = objects.iter().map(describe).collect();
        let totals = totals(&entries, *unchanged);
        self.print_sheet(comparison, format!("Comparing {sides}"), values.into_iter().collect(), entries, totals);
    }

    pub(crate) fn review(&self, review: &Review) {
        let because =
            |causes: &[String]| (!causes.is_empty()).then(|| (' ', format!("  because of {}", causes.join(", "))));
        // A namespace is shown only where it tells two objects of a release apart.
        let key = |it: &ReviewedObject| format!("{} of {}", it.object, it.release);
        let mut namesakes: HashMap<String, usize> = HashMap::new();
        review.objects.iter().for_each(|it| *namesakes.entry(key(it)).or_default() += 1);
        let describe = |it: &ReviewedObject| {
            let home = if namesakes[&key(it)] > 1 { "" } else { it.object.namespace.as_str() };
            let part =
                |it: &CausedChange| field(&it.field, self.folds).into_iter().chain(because(&it.causes)).collect();
            let (name, restarts) =
                (it.object.seen_from(home), restarts(&it.object, it.fields.iter().map(|it| &it.field)));
            // What is deleted is in the repository's history, and would bury the rest.
            let content = it.content.as_ref().filter(|_| it.change == Change::Create || !self.folds);
            let mut entry = entry(
                format!("{name} of {}", it.release),
                it.change,
                restarts,
                it.fields.iter().map(part).collect(),
                content,
            );
            entry.parts.splice(0..0, because(&it.causes).map(|line| vec![line]));
            entry
        };
        let mut unfollowed: Vec<_> = review.unfollowed.iter().collect();
        unfollowed.sort_by_key(|it| !it.changed);
        let unfollowed = unfollowed.into_iter().map(|it| {
            let label = if it.changed { "NOT COMPARED, and its inputs have changed" } else { "Not compared" };
            let place = it.reason.location.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
            format!("{label}: {}: {}{place}", it.release, it.reason.message)
        });
        let preamble = unfollowed.chain(review.caveats.iter().map(|caveat| format!("Note: {caveat}"))).collect();
        let title = format!("Comparing {} with the work tree", review.base);
        let entries: Vec<Entry> = review.objects.iter().map(describe).collect();
        let mut totals = totals(&entries, review.unchanged);
        if review.unfollowed.iter().any(|it| it.changed) {
            totals = format!("The edit reaches what could not be compared. Of the rest: {totals}");
        }
        self.print_sheet(review, title, preamble, entries, totals);
    }

    fn print_sheet(
        &self,
        data: &impl Serialize,
        title: String,
        preamble: Vec<String>,
        entries: Vec<Entry>,
        totals: String,
    ) {
        let sheet = Sheet {
            title,
            heading: "Comparison".into(),
            context: None,
            preamble,
            entries,
            hooks: Vec::new(),
            is_spaced: true,
            totals,
            folds: self.folds,
        };
        match self.format {
            Format::Text | Format::Sarif => self.print(&sheet.text()),
            Format::Markdown => self.print(&sheet.markdown(Sheet::LONGEST_COMMENT)),
            Format::Json | Format::Yaml => _ = self.structured(data),
        }
    }
}

fn word(change: Change) -> &'static str {
    match change {
        Change::Create => "added",
        Change::Delete => "removed",
        _ => "changed",
    }
}

fn restarts<'a>(object: &ObjectName, mut fields: impl Iterator<Item = &'a FieldChange>) -> bool {
    matches!(object.kind.as_str(), "Deployment" | "StatefulSet" | "DaemonSet" | "Rollout")
        && fields.any(|it| it.path.starts_with("spec.template"))
}

fn entry(name: String, change: Change, restarts: bool, mut parts: Vec<Vec<Line>>, content: Option<&Value>) -> Entry {
    parts.extend(content.map(|content| signed(if change == Change::Create { '+' } else { '-' }, "", content)));
    Entry { change, verb: word(change), name, remarks: String::new(), restarts, parts }
}

fn totals(entries: &[Entry], unchanged: usize) -> String {
    if entries.is_empty() {
        return "No object differs.".into();
    }
    let count = |change: Change| (entries.iter().filter(|it| it.change == change).count(), word(change));
    let counts = [Change::Create, Change::Update, Change::Delete].map(count);
    let counts = counts.into_iter().chain([(unchanged, "alike")]).filter(|(count, _)| *count > 0);
    counts.map(|(count, word)| format!("{count} {word}")).collect::<Vec<_>>().join(", ") + "."
}
