//! Finds the edited lines that led to a change.
//!
//! A field's origins name every line that had a part in its value, and those of them that were edited are its cause.
//! An edit can also act indirectly, as a condition or a chart's version does. Then the unit's edited inputs are named.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use imara_diff::{Algorithm, Diff, InternedInput};
use pkg_document::{Node, Sources};

use crate::git::Changes;
use crate::unit::Unit;

/// How many lines are named for one change.
const NAMED: usize = 3;

/// A line as `FILE:LINE`, or a file that is gone.
pub(crate) type Causes = Vec<String>;

pub(crate) struct Edits<'a> {
    sources: &'a Sources,
    files: BTreeMap<&'a str, EditedFile>,
}

#[derive(Default)]
struct EditedFile {
    /// For the commit and for the work tree: each line that differs, and the work tree's line where that shows.
    lines: [BTreeMap<usize, usize>; 2],
    /// Where each run of edited lines begins in the work tree.
    starts: Vec<usize>,
    is_gone: bool,
}

impl<'a> Edits<'a> {
    /// It looks only at the files that the units have read. `read` gives one as the work tree has it.
    pub(crate) fn new(
        sources: &'a Sources,
        changes: &'a Changes,
        units: [&[Unit]; 2],
        read: impl Fn(&str) -> Option<Vec<u8>>,
    ) -> Self {
        let were_read: HashSet<String> =
            units.iter().copied().flatten().flat_map(|unit| unit.used.reads.all()).collect();
        let mut files = BTreeMap::new();
        for (path, before) in changes.before.iter().filter(|(path, _)| were_read.contains(*path)) {
            let after = read(path);
            let texts = [before.as_deref(), after.as_deref()]
                .map(|it| String::from_utf8_lossy(it.unwrap_or_default()).replace("\r\n", "\n"));
            let mut file = EditedFile { is_gone: after.is_none(), ..EditedFile::default() };
            let input = InternedInput::new(texts[0].as_str(), texts[1].as_str());
            let mut diff = Diff::compute(Algorithm::Myers, &input);
            diff.postprocess_no_heuristic(&input);
            for edit in diff.hunks() {
                let [old, new] = [edit.before, edit.after].map(|lines| lines.start as usize..lines.end as usize);
                file.starts.push(new.start + 1);
                file.lines[0].extend(
                    old.clone()
                        .map(|line| (line + 1, (new.start + line - old.start + 1).min(new.end.max(new.start + 1)))),
                );
                file.lines[1].extend(new.map(|line| (line + 1, line + 1)));
            }
            files.insert(path.as_str(), file);
        }
        Self { sources, files }
    }

    fn name(&self, path: &str, line: usize) -> String {
        if self.files[path].is_gone { format!("{path} (removed)") } else { format!("{path}:{line}") }
    }

    /// The edited lines that had a part in one side's values, each with its file.
    fn lines_in(&self, side: usize, mut pending: Vec<&Node>) -> BTreeSet<(&'a str, usize)> {
        let mut origins = HashSet::new();
        while let Some(node) = pending.pop() {
            self.sources.add_suppliers(node.origin, &mut origins);
            pending.extend(node.items().iter().chain(node.fields().map(|(_, child)| child)));
        }
        let mut found = BTreeSet::new();
        for (source, offset) in origins.into_iter().filter_map(|origin| self.sources.resolve(origin)) {
            let Some((path, file)) = self.files.get_key_value(pkg_kustomize::join("", source.name()).as_str()) else {
                continue;
            };
            let first = source.location(offset).line;
            let edited = file.lines[side].range(first..=first + lines_of_block(source.text(), offset));
            found.extend(edited.map(|(_, line)| (*path, *line)));
        }
        found
    }

    /// The edited lines that had a part in the two values. If the new one has any, those of the old do not count.
    pub(crate) fn behind(&self, [before, after]: [Option<&Node>; 2]) -> Causes {
        let mut found = self.lines_in(1, Vec::from_iter(after));
        if found.is_empty() {
            found = self.lines_in(0, Vec::from_iter(before));
        }
        let (mut lines, further): (Vec<_>, Vec<_>) =
            found.iter().copied().partition(|&(path, line)| !found.contains(&(path, line - 1)));
        // A map or a list is written on many lines, and is named by where they begin.
        if after.or(before).is_some_and(|node| node.as_map().is_none() && node.as_seq().is_none()) {
            lines.extend(further);
        }
        lines.truncate(NAMED);
        lines.sort_unstable();
        lines.into_iter().map(|(path, line)| self.name(path, line)).collect()
    }

    /// The edits to what a unit is made from. It is on one side or on both.
    pub(crate) fn to_inputs_of(&self, units: [Option<&Unit>; 2]) -> Causes {
        let mut inputs = vec![units.map(|unit| Some(unit?.declared.object.clone()))];
        if let [Some(before), Some(after)] = units {
            let before = before.used.objects.borrow();
            for (key, found) in after.used.objects.borrow().iter() {
                inputs.extend(before.iter().find(|(own, _)| own == key).map(|(_, old)| [old.clone(), found.clone()]));
            }
        }
        let mut causes = Causes::new();
        for [before, after] in inputs.iter().filter(|[before, after]| before != after) {
            match (before, after) {
                (Some(before), Some(after)) => {
                    causes.extend(
                        pkg_resource::diff(before, after)
                            .iter()
                            .flat_map(|it| self.behind([it.before.as_ref(), it.after.as_ref()])),
                    );
                }
                _ => causes.extend(self.behind([before.as_ref(), after.as_ref()])),
            }
        }
        if let [Some(before), Some(after)] = units {
            let paths = &before.used.reads.all() | &after.used.reads.all();
            let read = || paths.iter().filter_map(|path| self.files.get_key_value(path.as_str()));
            // The starts come first, so that one long edit does not crowd out the others.
            for (path, file) in read() {
                causes.extend(file.starts.iter().map(|line| self.name(path, *line)));
            }
            for (path, file) in read() {
                causes.extend(file.lines[1].keys().map(|line| self.name(path, *line)));
            }
            // A line that supplies a value is named beside that value, and is the least likely to act indirectly too.
            let direct = self.lines_in(1, after.objects().iter().collect());
            let direct: HashSet<String> = direct.into_iter().map(|(path, line)| self.name(path, line)).collect();
            causes.sort_by_key(|cause| direct.contains(cause));
        }
        let mut seen = HashSet::new();
        causes.retain(|cause| seen.insert(cause.clone()));
        causes.truncate(NAMED);
        causes
    }
}

/// How many lines after its first a scalar takes, if it is a block.
fn lines_of_block(text: &str, offset: usize) -> usize {
    let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let is_inside = |line: &&str| line.trim().is_empty() || indent(line) > indent(&text[start..]);
    if text[offset..].starts_with(['|', '>']) {
        text[offset..].lines().skip(1).take_while(is_inside).count()
    } else {
        0
    }
}
