//! Builds a template's output as its instructions run.

use std::rc::Rc;

use pkg_document::{Diagnostic, Node, Origin, Str};
use pkg_starlark::{Args, Result, Thread, Value, fail};

use super::{Instruction, Template};
use crate::convert::{Form, place, single, used_at};
use crate::objects::Fragment;
use crate::tree::{Annotation, Item, KeyIndex, Shape, Tree};

/// One output for each file, function and templated string that is running, innermost last.
#[derive(Default)]
pub(crate) struct Outputs(Vec<Output>);

#[derive(Default)]
struct Output {
    /// The collection being returned, then the path from it to the item that was added last.
    path: Vec<Level>,
    /// For the item that starts next.
    annotations: Vec<Rc<Annotation>>,
    key: Option<Str>,
    /// Text instead of YAML, and the data that went into it.
    text: Option<(String, Origin)>,
    implicit_overrides: bool,
}

struct Level {
    item: Item,
    /// The slots that may go below it.
    descendants: std::ops::Range<usize>,
    /// The kind of collection that is being filled, if any.
    shape: Option<Shape>,
    children: Vec<Item>,
    keys: KeyIndex,
    /// What `template.replace` puts in the item's place.
    replacement: Option<Vec<Item>>,
}

impl Outputs {
    /// Starts the output of a file or function. The result is for [`Outputs::end`].
    pub(crate) fn begin(&mut self, implicit_overrides: bool) -> usize {
        self.0.push(Output { implicit_overrides, ..Output::default() });
        self.0.len() - 1
    }

    /// A string, or a fragment.
    pub(crate) fn end(&mut self, mark: usize) -> Value {
        let mut output = self.0.drain(mark..).next().unwrap_or_default();
        if let Some((text, origin)) = output.text {
            return Value::from(text).with_origin(origin);
        }
        while output.path.len() > 1 {
            output.close();
        }
        Fragment::value(output.path.pop().map(|root| root.finish().value).unwrap_or_default(), Form::AsWritten)
    }

    fn current(&mut self) -> Result<&mut Output> {
        self.0.last_mut().map_or_else(|| fail("no template is being written here"), Ok)
    }

    pub(crate) fn run(&mut self, thread: &Thread, template: &Template, id: u32, args: Args) -> Result<()> {
        match &template.instructions[id as usize] {
            Instruction::Annotate(name, at) => {
                thread.allocate(size_of::<Annotation>() + 64 * (args.positional.len() + args.named.len()))?;
                self.current()?.annotations.push(Rc::new(Annotation { name: name.clone(), args, at: *at }));
            }
            Instruction::Copy(index) => self.current()?.start(thread, template, *index, false)?,
            Instruction::Open(index) => self.current()?.start(thread, template, *index, true)?,
            Instruction::Set => self.current()?.set(thread, &args.exactly::<1>()?[0])?,
            Instruction::BeginText => self.0.push(Output { text: Some(Default::default()), ..Output::default() }),
            Instruction::Text(text) => self.current()?.print(thread, text, Origin::NONE)?,
            Instruction::Print => {
                let [value] = args.exactly()?;
                let text = value.as_str().map_err(|error| error.hint("text takes only strings: use str(...)"))?;
                self.current()?.print(thread, text, value.origin)?;
            }
            Instruction::TextAsKey => {
                let (text, _) = self.0.pop().and_then(|output| output.text).unwrap_or_default();
                self.current()?.key = Some(text.into());
            }
            Instruction::TextAsValue => {
                let (text, from) = self.0.pop().and_then(|output| output.text).unwrap_or_default();
                let item = &mut self.current()?.last()?.item;
                item.value = Tree::Plain(Node::new(text, used_at(thread, item.value.origin(), from)));
            }
        }
        Ok(())
    }

    /// `template.replace`: puts a collection's items in the place of the item that was added last.
    pub(crate) fn replace(&mut self, thread: &Thread, value: &Value) -> Result<()> {
        let output = self.current()?;
        let (depth, implicit) = (output.path.len(), output.implicit_overrides);
        let [.., parent, placeholder] = &mut output.path[..] else { return fail("there is no YAML item to replace") };
        let tree = place(thread, value, placeholder.item.at, depth - 2)?;
        let lists_documents = parent.shape == Some(Shape::Documents) && tree.shape() == Some(Shape::List);
        if tree.shape() != parent.shape && !lists_documents {
            let wanted = parent.shape.map_or("collection", Shape::name);
            return fail(format!("expected a {wanted} to put here, but was {}", tree.type_name()));
        }
        let items = tree.items().into_owned();
        items.iter().try_for_each(|item| parent.make_room(thread, item, implicit || tree.is_computed()))?;
        placeholder.replacement = Some(items);
        Ok(())
    }
}

impl Output {
    fn last(&mut self) -> Result<&mut Level> {
        self.path.last_mut().map_or_else(|| fail("there is no YAML item here"), Ok)
    }

    fn print(&mut self, thread: &Thread, more: &str, from: Origin) -> Result<()> {
        let (text, origin) = self.text.get_or_insert_default();
        thread.check_size(text.len() + more.len())?;
        thread.allocate(more.len())?;
        text.push_str(more);
        *origin = thread.combine(*origin, from);
        Ok(())
    }

    fn start(&mut self, thread: &Thread, template: &Template, index: usize, opens: bool) -> Result<()> {
        let slot = &template.slots[index];
        if self.path.is_empty() {
            let root = Item::of(Tree::Plain(Node::new(pkg_document::Value::Null, slot.item.at)));
            self.path.push(Level::new(root, 0..usize::MAX, Some(slot.within)));
        }
        while self.path.last().is_some_and(|level| !level.descendants.contains(&index)) {
            self.close();
        }
        let mut item = Item { annotations: std::mem::take(&mut self.annotations), ..slot.item.clone() };
        if let Some(key) = self.key.take() {
            item.key = key.into();
        }
        thread.allocate(size_of::<Item>() + item.key.text.len())?;
        if !opens {
            item.value.charge(thread, self.path.len() - 1)?;
        }
        let (implicit, is_text) = (self.implicit_overrides, self.text.is_some());
        let parent = self.last()?;
        if parent.shape != Some(slot.within) || is_text {
            return Err(Diagnostic::error(format!("this item has no {} to go into", slot.within.name()))
                .hint("a block of code must open and close at the same level of the YAML"));
        }
        thread.check_size(size_of_val(parent.children.as_slice()))?;
        parent.make_room(thread, &item, implicit)?;
        let shape = item.value.shape().filter(|_| opens);
        self.path.push(Level::new(item, index + 1..index + slot.extent, shape));
        Ok(())
    }

    fn set(&mut self, thread: &Thread, value: &Value) -> Result<()> {
        let depth = self.path.len().saturating_sub(2);
        let level = self.last()?;
        if level.replacement.is_none() {
            level.item.value = single(place(thread, value, level.item.at, depth)?)?;
        }
        Ok(())
    }

    /// Moves the innermost item into its parent.
    fn close(&mut self) {
        let (Some(mut level), Some(parent)) = (self.path.pop(), self.path.last_mut()) else { return };
        match level.replacement.take() {
            Some(items) => parent.children.extend(items),
            None => parent.children.push(level.finish()),
        }
    }
}

impl Level {
    fn new(item: Item, descendants: std::ops::Range<usize>, shape: Option<Shape>) -> Self {
        Self { item, descendants, shape, children: Vec::new(), keys: KeyIndex::new(), replacement: None }
    }

    fn finish(mut self) -> Item {
        if let Some(shape) = self.shape {
            self.item.value = Tree::new(shape, self.children, self.item.value.origin());
        }
        self.item
    }

    /// Removes an earlier entry with the key of `item`, if that is allowed.
    fn make_room(&mut self, thread: &Thread, item: &Item, may_override: bool) -> Result<()> {
        let is_map = self.shape == Some(Shape::Map);
        let Some(earlier) = is_map.then(|| self.keys.find(&self.children, &item.key.text)).flatten() else {
            return Ok(());
        };
        if !may_override && item.annotation("yaml/map-key-override").is_none() {
            return Err(Diagnostic::error(format!("the key `{}` is given twice", item.key.text))
                .at(item.at)
                .without_excerpt()
                .label(self.children[earlier].at, "first given here")
                .hint("to override the first, put `#@yaml/map-key-override` above the second"));
        }
        self.children.remove(earlier);
        self.keys = KeyIndex::new();
        thread.spend(self.children.len())
    }
}
