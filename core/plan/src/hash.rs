//! Short hashes that tell whether something has changed. They are stored in release records, so they never change.

use pkg_document::{Node, Str, Value};
use sha2::{Digest, Sha256};

#[derive(Default)]
pub(crate) struct Hasher(Sha256);

impl Hasher {
    pub(crate) fn text(&mut self, tag: u8, text: &str) {
        self.0.update([tag]);
        self.0.update((text.len() as u64).to_le_bytes());
        self.0.update(text);
    }

    /// The order of keys does not count.
    pub(crate) fn node(&mut self, node: &Node) {
        match &node.value {
            Value::Str(text) => self.text(b's', text),
            Value::Seq(items) => {
                self.text(b'[', "");
                items.iter().for_each(|item| self.node(item));
                self.text(b']', "");
            }
            Value::Map(map) => {
                let mut fields: Vec<_> = map.iter().collect();
                fields.sort_unstable_by_key(|(key, _)| *key);
                self.text(b'{', "");
                for (key, value) in fields {
                    self.text(b'k', key);
                    self.node(value);
                }
                self.text(b'}', "");
            }
            _ => self.text(b'v', &node.to_json()),
        }
    }

    pub(crate) fn finish(self) -> Str {
        hex::encode(&self.0.finalize()[..10]).into()
    }
}

pub(crate) fn of(node: &Node) -> Str {
    let mut hasher = Hasher::default();
    hasher.node(node);
    hasher.finish()
}
