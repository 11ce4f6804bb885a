//! What a run knows to be secret.
//!
//! A value is secret if its [`Origin`](crate::Origin) says so, and the engines hand that mark on to all that they make
//! of it. Text that has no origin, such as a message or a container's log, is searched for the secret values instead.
//! The engines therefore also note here each new text that they make of a secret.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use crate::{Node, Str};

/// What is shown in place of a secret value.
pub const HIDDEN: &str = "(hidden)";
/// Shorter values, such as `true` or `5432`, occur everywhere by chance, so they are not searched for.
pub const SHORTEST_SECRET: usize = 6;
/// Only this many bytes of a value are kept and searched for. All that follows them is hidden too.
pub const LONGEST_PATTERN: usize = 256;

/// How much of a text may be shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sensitivity {
    #[default]
    Public,
    /// Its values may be shown, but no message quotes its lines, which may hold a password.
    NoExcerpt,
    /// It comes from a Secret.
    Secret,
}

#[derive(Default)]
pub struct Secrets {
    texts: Mutex<Texts>,
    exist: AtomicBool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Texts {
    /// Those to search for everywhere.
    values: BTreeSet<Str>,
    /// Those to search for only in this run's messages, however short they are.
    quoted: BTreeSet<Str>,
    /// The user's values that turned out to be secret once a render had shown where they go.
    discovered: BTreeSet<Str>,
    /// Whether a search could miss a value: it is short, or has lines that a template may have indented.
    search_may_miss: bool,
}

fn pattern(text: &str) -> Str {
    let text = text.trim();
    text[..text.floor_char_boundary(LONGEST_PATTERN)].into()
}

impl Secrets {
    /// Whether anything is secret. If not, an engine need not look for marks.
    pub fn exist(&self) -> bool {
        self.exist.load(Ordering::Relaxed)
    }

    /// Notes a secret value, or a text that was made of one.
    pub fn note(&self, text: &str) {
        self.exist.store(true, Ordering::Relaxed);
        let (mut texts, pattern) = (self.texts(), pattern(text));
        texts.search_may_miss |= (1..SHORTEST_SECRET).contains(&pattern.len()) || text.trim().contains('\n');
        texts.values.extend(Some(pattern).filter(|it| it.len() >= SHORTEST_SECRET));
    }

    /// Notes a secret text that a message is about to quote.
    pub fn note_quoted(&self, text: &str) {
        self.texts().quoted.extend(Some(pattern(text)).filter(|it| !it.is_empty()));
    }

    /// Has [`Secrets::mark_discovered`] mark this value from now on. Returns whether that is new.
    pub fn discover(&self, value: &str) -> bool {
        self.note(value);
        self.texts().discovered.insert(value.into())
    }

    /// Whether a search would find a noted value in the text.
    pub fn are_in(&self, text: &str) -> bool {
        self.texts().values.iter().any(|value| text.contains(value.as_str()))
    }

    /// Whether a search finds every secret part of a text that has some.
    pub fn are_all_found_in(&self, text: &str) -> bool {
        let search_may_miss = self.texts().search_may_miss;
        !search_may_miss && self.are_in(text)
    }

    /// All the values that were noted.
    pub fn values(&self) -> Vec<String> {
        self.texts().values.iter().map(Str::to_string).collect()
    }

    /// Marks and notes the scalars of a tree, and takes the mark off its lists and maps, whose shape is no secret.
    pub fn mark(&self, node: &mut Node) {
        self.mark_where(node, &|_| true);
    }

    /// Marks the values of a tree that [were discovered](Secrets::discover) to be secret.
    pub fn mark_discovered(&self, node: &mut Node) {
        let discovered = self.texts().discovered.clone();
        if !discovered.is_empty() {
            let is_discovered = |scalar: &Node| match scalar.as_i64() {
                Some(number) => discovered.contains(number.to_string().as_str()),
                None => discovered.contains(scalar.text()),
            };
            self.mark_where(node, &|scalar| scalar.origin.is_secret() || is_discovered(scalar));
        }
    }

    /// Marks the strings of a tree that contain a noted value. This restores the marks of a tree that was written out
    /// as text and read again.
    pub fn mark_found(&self, node: &mut Node) {
        if node.as_str().is_some_and(|text| self.are_in(text)) {
            node.origin = node.origin.secret();
        }
        node.as_seq_mut().into_iter().flatten().for_each(|item| self.mark_found(item));
        node.as_map_mut().into_iter().flat_map(|map| map.iter_mut()).for_each(|(_, it)| self.mark_found(it));
    }

    fn mark_where(&self, node: &mut Node, is_secret: &dyn Fn(&Node) -> bool) {
        let is_content =
            node.as_map().is_none() && node.as_seq().is_none() && !node.is_null() && node.as_str() != Some("");
        if is_content && is_secret(node) {
            node.origin = node.origin.secret();
            return self.note(&node.as_str().map_or_else(|| node.to_json(), str::to_owned));
        }
        node.origin = node.origin.public();
        node.as_seq_mut().into_iter().flatten().for_each(|item| self.mark_where(item, is_secret));
        node.as_map_mut().into_iter().flat_map(|map| map.iter_mut()).for_each(|(_, it)| self.mark_where(it, is_secret));
    }

    /// Notes for messages what a document from a Secret holds. In an overlay, some keys say what it is aimed at or what
    /// it adds, and a message cannot be read without them.
    pub(crate) fn note_document(&self, node: &Node, is_data: bool) {
        self.exist.store(true, Ordering::Relaxed);
        let text = node.as_str().map(str::to_owned).or_else(|| node.as_i64().map(|number| number.to_string()));
        text.iter().filter(|text| text.trim().len() >= SHORTEST_SECRET).for_each(|text| self.note_quoted(text));
        node.items().iter().for_each(|item| self.note_document(item, is_data));
        for (key, child) in node.fields().filter(|(key, _)| is_data || !names_something(key)) {
            self.note_document(child, is_data || matches!(key, "data" | "stringData"));
        }
    }

    /// A message without the secret texts in it.
    pub fn hide(&self, message: &str) -> String {
        let texts = self.texts();
        let mut hidden = vec![false; if self.exist() { message.len() } else { 0 }];
        for secret in texts.values.iter().chain(&texts.quoted) {
            let escaped = serde_json::Value::from(secret.as_str()).to_string();
            for form in [secret.as_str(), &escaped[1..escaped.len() - 1]] {
                for (start, _) in message.match_indices(form) {
                    let end = if secret.len() + 4 > LONGEST_PATTERN { message.len() } else { start + form.len() };
                    hidden.get_mut(start..end).into_iter().for_each(|bytes| bytes.fill(true));
                }
            }
        }
        let is_hidden = |at: usize| hidden.get(at) == Some(&true);
        let mut shown = String::with_capacity(message.len());
        for (at, char) in message.char_indices() {
            match (is_hidden(at), at > 0 && is_hidden(at - 1)) {
                (false, _) => shown.push(char),
                (true, false) => shown.push_str(HIDDEN),
                (true, true) => {}
            }
        }
        shown
    }

    /// All that is known, or `None` if nothing is secret.
    pub(crate) fn export(&self) -> Option<Texts> {
        Some(self.texts().clone()).filter(|texts| self.exist() || !texts.quoted.is_empty())
    }

    pub(crate) fn import(&self, other: Option<Texts>) {
        let Some(Texts { values, quoted, discovered, search_may_miss }) = other else { return };
        self.exist.store(true, Ordering::Relaxed);
        let mut texts = self.texts();
        texts.values.extend(values);
        texts.quoted.extend(quoted);
        texts.discovered.extend(discovered);
        texts.search_may_miss |= search_may_miss;
    }

    fn texts(&self) -> MutexGuard<'_, Texts> {
        self.texts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether a field of this name identifies an object, a part of one or an image, and so holds no password.
pub fn names_something(key: &str) -> bool {
    matches!(key, "apiVersion" | "kind" | "name" | "namespace" | "image") || key.ends_with("Name") && key != "userName"
}

/// Whether a value is a word such as `rabbit`. Hiding that inside a name would give it away, and garble the name.
pub fn is_plain_word(value: &str) -> bool {
    (SHORTEST_SECRET..=12).contains(&value.len()) && value.bytes().all(|byte| byte.is_ascii_lowercase())
}
