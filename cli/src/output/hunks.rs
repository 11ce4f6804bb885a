//! Finds where two lists of lines or words differ, and groups the differences that are near each other.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

/// Items of the first list, and those of the second that take their place.
pub(super) struct Hunk {
    pub(super) before: Range<usize>,
    pub(super) after: Range<usize>,
}

pub(super) struct Group {
    pub(super) hunks: Vec<Hunk>,
    /// From the context before the first hunk to that after the last.
    pub(super) whole: Hunk,
}

/// Each group has up to `context` equal items on both sides.
pub(super) fn groups(before: &[&str], after: &[&str], context: usize) -> Vec<Group> {
    let mut input = InternedInput::default();
    input.update_before(before.iter().copied());
    input.update_after(after.iter().copied());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);

    let widen =
        |range: &Range<usize>, all: &[&str]| range.start.saturating_sub(context)..all.len().min(range.end + context);
    let mut groups: Vec<Group> = Vec::new();
    for hunk in diff.hunks() {
        let [old, new] = [hunk.before, hunk.after].map(|range| range.start as usize..range.end as usize);
        let whole = Hunk { before: widen(&old, before), after: widen(&new, after) };
        let hunk = Hunk { before: old, after: new };
        match groups.last_mut().filter(|last| last.whole.before.end >= whole.before.start) {
            Some(last) => {
                (last.whole.before.end, last.whole.after.end) = (whole.before.end, whole.after.end);
                last.hunks.push(hunk);
            }
            None => groups.push(Group { hunks: vec![hunk], whole }),
        }
    }
    groups
}
