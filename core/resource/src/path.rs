//! The path to a field, as people write it: `spec.containers[name=app].env[0]`, `metadata.labels["a.b/c"]`.

use std::fmt;

use pkg_document::yaml::scalar::key_text;
use pkg_document::{Node, Origin, Str};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path(pub Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Segment {
    Key(Str),
    Index(usize),
    /// The list item whose fields have these values.
    Item(Vec<(Str, Str)>),
    /// Every item of a list. [`Path::expand`] resolves it.
    All,
}

impl Segment {
    fn position(&self, list: &Node) -> Option<usize> {
        match self {
            Segment::Index(index) => (*index < list.items().len()).then_some(*index),
            Segment::Item(key) => {
                let has = |item: &Node, field: &str, value: &Str| key_value(item, field).as_ref() == Some(value);
                list.items().iter().position(|item| key.iter().all(|(field, value)| has(item, field, value)))
            }
            Segment::Key(_) | Segment::All => None,
        }
    }

    pub fn get<'a>(&self, node: &'a Node) -> Option<&'a Node> {
        match self {
            Segment::Key(key) => node.get(key),
            _ => self.position(node).map(|at| &node[at]),
        }
    }

    fn get_mut<'a>(&self, node: &'a mut Node) -> Option<&'a mut Node> {
        match self {
            Segment::Key(key) => node.get_mut(key),
            _ => self.position(node).and_then(|at| node.as_seq_mut()?.get_mut(at)),
        }
    }
}

/// A field of a list item, as a key. A port without a protocol is a TCP port.
pub(crate) fn key_value(item: &Node, field: &str) -> Option<Str> {
    match item.get(field) {
        Some(node) => key_text(&node.value),
        None => (field == "protocol").then(|| "TCP".into()),
    }
}

impl Path {
    pub fn of_keys(keys: &[&str]) -> Self {
        Self(keys.iter().map(|&key| Segment::Key(key.into())).collect())
    }

    /// Reads a path as this type prints it, or as the API server does. `None` if it is malformed.
    pub fn parse(text: &str) -> Option<Self> {
        let mut segments = Vec::new();
        let mut rest = text.strip_prefix('.').unwrap_or(text);
        while !rest.is_empty() {
            if let Some(opened) = rest.strip_prefix('[') {
                let (inside, after) = split_at_closing_bracket(opened)?;
                segments.push(bracketed(inside)?);
                rest = after;
            } else {
                let (key, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
                segments.push(Segment::Key(Some(key).filter(|key| !key.is_empty())?.into()));
                rest = after;
            }
            rest = rest.strip_prefix('.').unwrap_or(rest);
        }
        (!segments.is_empty()).then_some(Self(segments))
    }

    pub fn join(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    pub fn starts_with_keys(&self, keys: &[&str]) -> bool {
        self.0.starts_with(&Self::of_keys(keys).0)
    }

    pub fn get<'a>(&self, root: &'a Node) -> Option<&'a Node> {
        self.0.iter().try_fold(root, |node, segment| segment.get(node))
    }

    /// The origin of the field, or of the nearest thing around it that exists.
    pub fn origin_in(&self, root: &Node) -> Origin {
        let (mut node, mut origin) = (root, root.origin);
        for segment in &self.0 {
            let Some(next) = segment.get(node) else { break };
            (node, origin) = (next, next.origin.or(origin));
        }
        origin
    }

    /// Sets the field, making the maps on the way. Does nothing if a list item on the way is absent.
    pub fn set(&self, root: &mut Node, value: Node) {
        let keys_from = self.0.iter().rposition(|segment| !matches!(segment, Segment::Key(_))).map_or(0, |at| at + 1);
        let (above, keys) = self.0.split_at(keys_from);
        let keys: Vec<&str> =
            keys.iter().filter_map(|key| if let Segment::Key(key) = key { Some(&**key) } else { None }).collect();
        if let Some(parent) = above.iter().try_fold(root, |node, segment| segment.get_mut(node)) {
            parent.set(&keys, value);
        }
    }

    pub fn remove(&self, root: &mut Node) -> Option<Node> {
        let (last, above) = self.0.split_last()?;
        let parent = above.iter().try_fold(root, |node, segment| segment.get_mut(node))?;
        match last {
            Segment::Key(key) => parent.remove(key),
            _ => last.position(parent).and_then(|at| Some(parent.as_seq_mut()?.remove(at))),
        }
    }

    /// One path for each item that `[*]` stands for in `root`. Items that have a name are addressed by it.
    pub fn expand(&self, root: &Node) -> Vec<Path> {
        self.0.iter().fold(vec![Path::default()], |paths, segment| {
            let extend = |path: &Path| match segment {
                Segment::All => {
                    let items = path.get(root).map_or(&[][..], Node::items).iter().enumerate();
                    let address = |(index, item): (usize, &Node)| match item["name"].as_str() {
                        Some(name) => Segment::Item(vec![("name".into(), name.into())]),
                        None => Segment::Index(index),
                    };
                    items.map(|item| path.join(address(item))).collect()
                }
                _ => vec![path.join(segment.clone())],
            };
            paths.iter().flat_map(extend).collect()
        })
    }
}

/// Splits what follows a `[` at its `]`. A quoted key may hold brackets of its own.
fn split_at_closing_bracket(opened: &str) -> Option<(&str, &str)> {
    let key_length = ["\"]", "']"].into_iter().find_map(|close| opened.strip_prefix(&close[..1])?.find(close));
    match key_length {
        Some(length) => Some((&opened[..length + 2], &opened[length + 3..])),
        None => opened.split_once(']'),
    }
}

fn bracketed(inside: &str) -> Option<Segment> {
    let unquote = |text: &str| Str::from(text.trim_matches(['"', '\'']));
    Some(match inside {
        "" => return None,
        "*" => Segment::All,
        _ if inside.starts_with(['"', '\'']) => Segment::Key(unquote(inside)),
        _ if inside.contains('=') => {
            let pairs =
                inside.split(',').map(|pair| pair.split_once('=').map(|(key, value)| (key.into(), unquote(value))));
            Segment::Item(pairs.collect::<Option<_>>()?)
        }
        _ => inside.parse().map_or_else(|_| Segment::Key(inside.into()), Segment::Index),
    })
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Key(key) if key.is_empty() || key.contains(['.', '[', ' ']) => write!(f, "[\"{key}\"]")?,
                Segment::Key(key) if position == 0 => f.write_str(key)?,
                Segment::Key(key) => write!(f, ".{key}")?,
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::All => f.write_str("[*]")?,
                Segment::Item(key) => {
                    let pairs: Vec<_> = key.iter().map(|(field, value)| format!("{field}={value}")).collect();
                    write!(f, "[{}]", pairs.join(","))?;
                }
            }
        }
        Ok(())
    }
}
