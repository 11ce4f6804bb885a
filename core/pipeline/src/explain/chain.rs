//! Unfolds an origin into the places that made a node, the earliest first.

use std::collections::HashSet;

use pkg_document::{Node, Op, Origin, Source, Sources, Step};
use pkg_render::OverlayEffect;
use pkg_resource::{Path, Segment};

use super::{Link, Role};

/// A loop can join any number of values into one string. The walk ends after this many origins.
const MAX_ORIGINS: usize = 1_000;
const LONGEST_TEXT: usize = 120;

/// One position in a chain.
pub(super) struct Place {
    pub(super) role: Role,
    pub(super) at: Origin,
    /// Whether something later took the place of what was written here.
    pub(super) is_replaced: bool,
}

pub(super) struct Tracer<'a> {
    pub(super) sources: &'a Sources,
    pub(super) effects: &'a [OverlayEffect],
}

impl Tracer<'_> {
    /// `role` is that of an origin which is a plain position.
    pub(super) fn places(&self, origin: Origin, role: Role) -> Vec<Place> {
        let (mut pending, mut seen, mut places) = (vec![(origin, role, false)], HashSet::new(), Vec::new());
        // The latest is taken first, so it is the earliest that a long chain loses.
        while let Some((origin, role, is_replaced)) = pending.pop().filter(|_| seen.len() < MAX_ORIGINS) {
            if origin.is_none() || !seen.insert(origin) {
                continue;
            }
            let Some(Step { at, op, from, previous }) = self.sources.step(origin) else {
                places.push(Place { role, at: origin.public(), is_replaced });
                continue;
            };
            let (earlier, own) = match op {
                Op::Combine => {
                    pending.extend([(from, role, is_replaced), (previous, role, is_replaced)]);
                    continue;
                }
                Op::Template if matches!(role, Role::Overlay | Role::Override) => (role, role),
                Op::Template => (Role::Template, Role::Template),
                Op::Override => (Role::Value, Role::Override),
                Op::Overlay => (Role::Template, Role::Overlay),
            };
            pending.extend([(previous, earlier, true), (from, Role::Value, is_replaced), (at, own, is_replaced)]);
        }
        places.reverse();
        places
    }

    /// `quote` makes a piece of a file fit to show, or withholds it.
    pub(super) fn links(&self, places: &[Place], quote: &dyn Fn(&str) -> Option<String>) -> Vec<Link> {
        let link = |place: &Place| {
            let (source, offset) = self.sources.resolve(place.at)?;
            // A field that an overlay adds replaces nothing, so only its file tells that it is an overlay's.
            let role = if self.is_overlay(source.name()) { Role::Overlay } else { place.role };
            let text = written(&source, offset).filter(|_| source.is_quotable()).and_then(quote).map(shorten);
            // A flag and a KCL module are sources without text.
            let line = (!source.text().is_empty()).then(|| source.location(offset).line);
            Some(Link { role, file: source.name().to_owned(), line, text, replaced: place.is_replaced })
        };
        let mut links: Vec<Link> = places.iter().filter_map(link).collect();
        links.dedup_by(|a, b| (&a.file, a.line) == (&b.file, b.line));
        links
    }

    fn is_overlay(&self, file: &str) -> bool {
        let secret = file.strip_prefix("secret/").and_then(|rest| rest.split_once('/')).map(|(name, _)| name);
        self.effects.iter().any(|effect| effect.overlay == file || Some(effect.overlay.as_str()) == secret)
    }
}

/// What stands at an offset. In a line of flow style it stops short of the next field, which may be a password.
fn written(source: &Source, offset: usize) -> Option<&str> {
    let (before, after) = source.text().split_at(offset);
    let (before, rest) = (before.rsplit('\n').next()?, after.lines().next()?);
    let is_flow = |before: &str| before.replace("{{", "").contains(['{', '[']);
    // The origin of what a Go template printed is in the middle of its action.
    if let Some(open) = before.rfind("{{").filter(|open| !before[*open..].contains("}}")) {
        let (start, end) = match is_flow(&before[..open]) {
            true => (open, rest.find("}}").map_or(rest.len(), |close| close + 2)),
            false => (0, rest.len()),
        };
        return Some(source.text()[offset - before.len() + start..offset + end].trim());
    }
    if rest.starts_with(['{', '[']) && !rest.starts_with("{{") {
        return None;
    }
    let text = if is_flow(before) { rest.split([',', '}', ']']).next()? } else { rest };
    Some(text.trim()).filter(|text| !text.is_empty())
}

fn shorten(mut text: String) -> String {
    if text.len() > LONGEST_TEXT {
        text.replace_range(text.floor_char_boundary(LONGEST_TEXT).., "…");
    }
    text.replace(char::is_control, " ")
}

/// Each scalar, empty list and empty map at or below `path`. List items go by their names where those are distinct.
pub(super) fn leaves<'n>(path: Path, node: &'n Node, found: &mut Vec<(Path, &'n Node)>) {
    let names: HashSet<&str> = node.items().iter().filter_map(|item| item["name"].as_str()).collect();
    for (index, item) in node.items().iter().enumerate() {
        let segment = match item["name"].as_str().filter(|_| names.len() == node.items().len()) {
            Some(name) => Segment::Item(vec![("name".into(), name.into())]),
            None => Segment::Index(index),
        };
        leaves(path.join(segment), item, found);
    }
    node.fields().for_each(|(key, child)| leaves(path.join(Segment::Key(key.into())), child, found));
    if node.items().is_empty() && node.fields().next().is_none() {
        found.push((path, node));
    }
}
