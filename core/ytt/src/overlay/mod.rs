//! Applies overlays: each item of the right side finds its matches on the left, and acts on them.

mod action;
mod duplicates;
mod matching;
mod mismatch;
mod names;

use pkg_document::{Diagnostic, Op, Origin, Step, Str};
use pkg_starlark::{Result, Thread};

use self::action::Action;
use self::matching::{Expectation, Matcher};
pub(crate) use self::matching::{is_subset, same_field};
pub(crate) use self::names::{NameIndex, name_of};
use crate::tree::{Item, KeyIndex, Shape, Tree};
use crate::values::{Layer, Role};

const MATCH: &str = "overlay/match";

pub(crate) fn is_overlay(annotation: &str) -> bool {
    annotation.starts_with("overlay/")
}

/// Whether ytt runs this document as an overlay.
pub(crate) fn has_match(document: &Item) -> bool {
    document.annotation(MATCH).is_some()
}

/// The `metadata.name` of all the documents that an overlay can read or change, if it gives one and adds no document.
pub(crate) fn only_name(overlay: &Item) -> Option<&Str> {
    let adds = matches!(
        Action::of(overlay).ok()?,
        Action::Append | Action::Insert { .. } | Action::Replace { or_add: true, .. }
    );
    Matcher::of(overlay, Shape::Documents, Expectation::DEFAULT).ok()?.name().filter(|_| !adds)
}

/// The complaint about an overlay annotation in a document that is no overlay.
pub(crate) fn stray_annotation(document: &Item) -> Option<Diagnostic> {
    let own = document.annotations.iter().find(|found| is_overlay(&found.name) && found.name != "overlay/append");
    let stray = own.map(|own| &**own).or_else(|| document.value.find_annotation(&is_overlay))?;
    let warning = Diagnostic::warning(format!("`#@{}` does nothing, as its document is not an overlay", stray.name));
    Some(warning.at(stray.at).hint("start the document with `#@overlay/match by=...` and then a line with `---`"))
}

/// Removes the overlay annotations that came along with added items.
pub(crate) fn strip(item: &mut Item) {
    item.annotations.retain(|annotation| !is_overlay(&annotation.name));
    if item.value.find_annotation(&is_overlay).is_some() {
        item.value.open().iter_mut().for_each(strip);
    }
}

pub(crate) struct Patcher<'a> {
    thread: &'a Thread<'a>,
    /// How origins record a change.
    op: Op,
    strict: bool,
}

/// Where in the left side an overlay is at work.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// What `overlay/match-child-defaults` has set further out.
    defaults: Expectation<'a>,
    /// The key of the entry that holds this place.
    field: &'a str,
    depth: usize,
}

/// The items of one collection on the left side.
struct Target<'a> {
    items: &'a mut Vec<Item>,
    shape: Shape,
    keys: KeyIndex,
    /// Only documents have one.
    names: Option<&'a mut NameIndex>,
}

impl Place<'_> {
    const ROOT: Self = Self { defaults: Expectation::DEFAULT, field: "", depth: 0 };

    fn inside<'a>(self, item: &'a Item) -> Result<Place<'a>>
    where
        Self: 'a,
    {
        let defaults = Expectation::of_children(item)?.or(self.defaults);
        Ok(Place { defaults, field: &item.key.text, depth: self.depth + 1 })
    }
}

impl<'a> Patcher<'a> {
    pub(crate) fn new(thread: &'a Thread<'a>, op: Op, strict: bool) -> Self {
        Self { thread, op, strict }
    }

    /// Applies one overlay document. Returns how many documents it matched or added.
    pub(crate) fn documents(&self, documents: &mut Vec<Item>, names: &mut NameIndex, overlay: &Item) -> Result<usize> {
        if self.strict && overlay.value.is_null() && matches!(Action::of(overlay)?, Action::Merge) {
            let error = Diagnostic::error("this overlay is empty, and would erase what it matches").at(overlay.at);
            return Err(error.hint("to remove the documents, add `#@overlay/remove`"));
        }
        self.item(
            &mut Target { items: documents, shape: Shape::Documents, keys: KeyIndex::new(), names: Some(names) },
            overlay,
            Place::ROOT,
        )
    }

    /// `overlay.apply`. A scalar on the right changes nothing.
    pub(crate) fn apply(&self, left: &mut Tree, right: &Tree) -> Result<()> {
        if right.shape().is_some() { self.merge_items(left, right, Place::ROOT) } else { Ok(()) }
    }

    /// Puts a layer of values, or of a schema, on those below it.
    pub(crate) fn layer(&self, below: &mut Option<Item>, layer: &Layer) -> Result<()> {
        let (Some(left), right) = (below.as_mut(), &layer.document) else {
            *below = Some(layer.document.clone());
            return Ok(());
        };
        if layer.role == Role::Plain {
            return self.merge_plain(left, right);
        }
        match Action::of(right)? {
            Action::Insert { .. } | Action::Append | Action::Remove => {
                Err(Diagnostic::error("the document of values can only be merged or replaced").at(right.at))
            }
            action => self.change(left, right, &action, Place::ROOT),
        }
    }

    fn merge_plain(&self, left: &mut Item, right: &Item) -> Result<()> {
        if right.value.shape() != Some(Shape::Map) || left.value.is_null() {
            let annotations =
                if right.value.shape() == Some(Shape::Map) { &left.annotations } else { &right.annotations };
            *left = Item {
                value: self.replacing(&left.value, right.value.clone()),
                annotations: annotations.clone(),
                ..right.clone()
            };
            return Ok(());
        }
        check_shapes(&left.value, &right.value)?;
        let (items, mut keys) = (left.value.open(), KeyIndex::new());
        for new in right.value.items().iter() {
            match keys.find(items, &new.key.text) {
                Some(index) => self.merge_plain(&mut items[index], new)?,
                None => items.push(new.clone()),
            }
        }
        Ok(())
    }

    /// `new` with an origin that says that it took the place of `old`.
    fn replacing(&self, old: &Tree, mut new: Tree) -> Tree {
        let sources = self.thread.sources();
        let (at, from) = match sources.step(new.origin()) {
            Some(Step { at, op: Op::Template, from, .. }) => (at, from),
            _ => (new.origin(), Origin::NONE),
        };
        if !at.is_none() {
            new.set_origin(sources.derive(Step { at, op: self.op, from, previous: old.origin() }));
        }
        new
    }

    fn merge_items(&self, left: &mut Tree, right: &Tree, place: Place) -> Result<()> {
        let shape = check_shapes(left, right)?;
        let before = (self.strict && shape == Shape::List).then(|| duplicates::count(place.field, &left.items()));
        let mut target = Target { items: left.open(), shape, keys: KeyIndex::new(), names: None };
        for new in right.items().iter() {
            self.item(&mut target, new, place).map_err(|error| error.or_at(new.at))?;
        }
        before.map_or(Ok(()), |before| duplicates::check(place.field, &before, target.items, &right.items()))
    }

    fn item(&self, target: &mut Target, new: &Item, place: Place) -> Result<usize> {
        if target.shape == Shape::Map && new.annotation("overlay/insert").or(new.annotation("overlay/append")).is_some()
        {
            return Err(Diagnostic::error(
                "only list items and documents can be inserted or appended, not a map's keys",
            )
            .at(new.at)
            .hint("to add a key, use `#@overlay/match missing_ok=True`"));
        }
        let action = Action::of(new)?;
        let found = match action {
            Action::Append => Some(Vec::new()),
            _ => Matcher::of(new, target.shape, place.defaults)?.find(self.thread, target, new, self.op)?,
        };
        let Some(found) = found else { return Ok(0) };
        let adds = match action {
            Action::Merge => target.shape != Shape::Documents,
            Action::Replace { or_add, .. } => or_add,
            _ => matches!(action, Action::Append),
        };
        if found.is_empty() && adds {
            target.items.push(self.new_item(&Tree::default(), new, &action, place)?);
            return Ok(1);
        }
        match action {
            Action::Remove | Action::Insert { .. } if found.is_empty() => {}
            Action::Remove | Action::Insert { .. } => self.rearrange(target, &found, new, &action, place)?,
            _ => {
                for &index in &found {
                    let left = &mut target.items[index];
                    let is_renamed = matches!(action, Action::Replace { .. }) && left.key.text != new.key.text;
                    self.change(left, new, &action, place)?;
                    target.names.iter_mut().for_each(|names| names.note_change(index, left));
                    if is_renamed && target.shape == Shape::Map {
                        left.key = new.key.clone();
                        target.keys = KeyIndex::new();
                    }
                }
            }
        }
        Ok(found.len())
    }

    /// What an action writes beside or in the place of `old`.
    fn new_item(&self, old: &Tree, new: &Item, action: &Action, place: Place) -> Result<Item> {
        let value = action.value(self.thread, old, new)?;
        value.charge(self.thread, place.depth)?;
        self.thread.allocate(size_of::<Item>())?;
        Ok(Item { value, ..new.clone() })
    }

    /// Removes the items at the sorted positions `found`, or inserts beside them.
    fn rearrange(&self, target: &mut Target, found: &[usize], new: &Item, action: &Action, place: Place) -> Result<()> {
        self.thread.spend(target.items.len() / 8)?;
        for (index, old) in std::mem::take(target.items).into_iter().enumerate() {
            if found.binary_search(&index).is_err() {
                target.items.push(old);
            } else if let Action::Insert { before, after, .. } = *action {
                let inserted = self.new_item(&old.value, new, action, place)?;
                target.items.extend(before.then(|| inserted.clone()));
                target.items.push(old);
                target.items.extend(after.then_some(inserted));
            }
        }
        target.keys = KeyIndex::new();
        target.names.iter_mut().for_each(|names| **names = NameIndex::default());
        Ok(())
    }

    /// Merges into, replaces or checks one matched item.
    fn change(&self, left: &mut Item, new: &Item, action: &Action, place: Place) -> Result<()> {
        let is_collection = new.value.shape().is_some();
        match action {
            Action::Assert { via } => {
                action::assert(self.thread, *via, &left.value, new)?;
                if is_collection { self.merge_items(&mut left.value, &new.value, place.inside(new)?) } else { Ok(()) }
            }
            Action::Merge if is_collection && !left.value.is_null() => {
                self.merge_items(&mut left.value, &new.value, place.inside(new)?)
            }
            _ => {
                let Item { at, value, annotations, .. } = self.new_item(&left.value, new, action, place)?;
                (left.at, left.value) = (at.or(left.at), self.replacing(&left.value, value));
                if matches!(action, Action::Replace { .. }) {
                    left.annotations = annotations;
                }
                Ok(())
            }
        }
    }
}

fn check_shapes(left: &Tree, right: &Tree) -> Result<Shape> {
    left.shape().filter(|shape| right.shape() == Some(*shape)).ok_or_else(|| {
        Diagnostic::error(format!("cannot merge a {} into the {} that is there", right.type_name(), left.type_name()))
            .at(right.origin())
            .label(left.origin(), format!("the {} is from here", left.type_name()))
            .without_excerpt()
            .hint("in an overlay, `#@overlay/replace` replaces a value whatever its type")
    })
}
