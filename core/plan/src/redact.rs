//! Keeps secret values out of everything that is shown.
//!
//! A Secret's data is hidden by its place. Wherever else one of those values turns up (in another object, a server's
//! message or a log) it is hidden by its text, if it is long enough to tell from chance. A shorter one that a
//! render marked is hidden where it is all of a field. A marked number or boolean is hidden by its field's name,
//! since hiding every `true` would tell as much as showing it.

use std::collections::HashSet;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_document::{Diagnostic, HIDDEN, LONGEST_PATTERN, Map, Node, SHORTEST_SECRET, Value, is_plain_word};
use pkg_resource::{FieldChange, ObjectId, Path, Resource, Segment};

use crate::Manifest;
use crate::kapp::Config;

/// One line of a value is searched for if it is a single word of this length, as the lines of a key are.
const SHORTEST_LINE: usize = 20;
const MOST_LINES: usize = 4096;
const LONGEST_MESSAGE: usize = 600;
/// Begins the entries of [`Redactor::field`], which release records keep among the secret values.
const FIELD_MARK: &str = "\0field ";

/// Any other field of a Secret is its data, if perhaps misspelt.
const OPEN_IN_SECRETS: [&str; 5] = ["apiVersion", "immutable", "kind", "metadata", "type"];

/// Annotations in which other tools keep a copy of the whole object.
const COPIES: [&str; 2] = ["kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original"];

#[derive(Debug, Default)]
pub struct Redactor {
    matcher: Option<AhoCorasick>,
    /// Values too short to search for.
    short: HashSet<String>,
    /// Entries of [`Redactor::field`].
    fields: HashSet<String>,
}

impl Redactor {
    /// An entry for a list of secret values that hides an object's numbers and booleans under one key.
    pub fn field(id: &ObjectId, key: &str) -> String {
        // A versioned object gets its number after it is rendered.
        let name = id.name.rsplit_once("-ver-").map_or(id.name.as_str(), |(name, _)| name);
        format!("{FIELD_MARK}{}/{name}/{key}", id.kind)
    }

    /// A redactor for the secret values of the manifests, and for `more`.
    pub fn of_manifests(manifests: &[&Manifest], more: &[String]) -> Result<Self, Diagnostic> {
        let rules: Vec<Node> = manifests.iter().flat_map(|manifest| manifest.kapp_config.iter().cloned()).collect();
        let objects = manifests.iter().flat_map(|manifest| manifest.objects.iter().chain(&manifest.hooks));
        Ok(Self::new(objects.map(Resource::node), &Config::parse(&rules, &mut Vec::new())?, more))
    }

    /// The values of a manifest's Secrets that are long enough to search for, decoded and as they are stored.
    pub fn data_of(manifest: &Manifest) -> Vec<String> {
        let objects = manifest.objects.iter().chain(&manifest.hooks);
        objects.flat_map(|it| secret_data(it.node())).filter(|it| it.trim().len() >= SHORTEST_SECRET).collect()
    }

    pub(crate) fn new<'a>(objects: impl IntoIterator<Item = &'a Node>, config: &Config, more: &[String]) -> Self {
        let mut more = more.to_vec();
        let mut values: HashSet<String> = HashSet::new();
        let mut names = HashSet::new();
        for object in objects {
            let id = ObjectId::of(object);
            values.extend(secret_data(object));
            for (node, path) in config.masked(object) {
                scalars_in(&id, last_key(&path), node, &mut more);
            }
            names.extend([id.name, id.namespace]);
        }
        values.extend(more.iter().cloned());
        values.extend(other_forms(&values));
        // An object's name is shown anyway.
        let is_in_a_name =
            |value: &str| names.contains(value) || is_plain_word(value) && names.iter().any(|it| it.contains(value));
        let telling = |value: &&str| value.len() >= SHORTEST_SECRET && !is_in_a_name(value);
        let patterns: Vec<&str> = values.iter().map(|value| value.trim()).filter(telling).map(pattern).collect();
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&patterns).ok();
        let is_short = |value: &&str| (1..SHORTEST_SECRET).contains(&value.len()) && !names.contains(*value);
        let short = more.iter().map(|value| value.trim()).filter(is_short).map(str::to_owned).collect();
        let fields = more.iter().filter(|value| value.starts_with(FIELD_MARK)).cloned().collect();
        Self { matcher: if patterns.is_empty() { None } else { build() }, short, fields }
    }

    pub fn text(&self, text: &str) -> String {
        let text = self.without_patterns(text);
        // A revision that Helm made does not list what its templates encoded.
        let is_base64 = |char: char| char.is_ascii_alphanumeric() || "+/=".contains(char);
        let holds_secret = |word: &&str| {
            let matcher =
                self.matcher.as_ref().filter(|_| word.len() > SHORTEST_SECRET && word.len().is_multiple_of(4));
            matcher.is_some_and(|matcher| BASE64.decode(word).is_ok_and(|bytes| matcher.is_match(&bytes)))
        };
        let encoded: HashSet<&str> = text.split(|char| !is_base64(char)).filter(holds_secret).collect();
        encoded.into_iter().fold(text.clone(), |text, word| text.replace(word, HIDDEN))
    }

    fn without_patterns(&self, text: &str) -> String {
        let mut out = String::with_capacity(text.len());
        let mut shown_from = 0;
        for found in self.matcher.iter().flat_map(|matcher| matcher.find_iter(text)) {
            out.push_str(&text[shown_from..found.start()]);
            out.push_str(HIDDEN);
            if found.len() + 4 > LONGEST_PATTERN {
                // This is the start of a long value, and where that ends is not known.
                return out;
            }
            shown_from = found.end();
        }
        out + &text[shown_from..]
    }

    /// A server's message about an object, without the values that it quotes from a Secret, and cut to length.
    pub fn message(&self, id: &ObjectId, message: &str) -> String {
        let mut text = self.text(message);
        let quoted = ["Invalid value: ", "Unsupported value: ", ", got "]
            .iter()
            .find_map(|lead| Some(text.find(lead)? + lead.len()));
        if let Some(start) = quoted {
            let end = text.rfind(": ").filter(|end| *end >= start).unwrap_or(text.len());
            if id.is_secret() {
                text.replace_range(start..end, HIDDEN);
            } else if end - start > 120 {
                text.replace_range(start..end, "…");
            }
        }
        if text.len() > LONGEST_MESSAGE {
            text.replace_range(text.floor_char_boundary(LONGEST_MESSAGE).., "…");
        }
        text
    }

    /// The value at `path` of an object, with its secrets masked.
    pub fn value(&self, id: &ObjectId, path: &Path, node: &Node) -> Node {
        let mut node = node.clone();
        self.mask(id, &mut path.clone(), &mut node);
        node
    }

    /// Masks both sides of a change. A value that a secret replaces is likely to be a secret too.
    pub fn change(&self, id: &ObjectId, change: &FieldChange) -> [Option<Node>; 2] {
        let [before, after] =
            [&change.before, &change.after].map(|side| Some(self.value(id, &change.path, side.as_ref()?)));
        let is_scalar = change.after.as_ref().is_some_and(|it| it.as_map().is_none() && it.as_seq().is_none());
        let is_missed = is_scalar && after != change.after && before == change.before;
        [before.map(|before| if is_missed { HIDDEN.into() } else { before }), after]
    }

    fn mask(&self, id: &ObjectId, path: &mut Path, node: &mut Node) {
        if let Some(map) = node.as_map_mut() {
            for (key, child) in map.iter_mut() {
                path.0.push(Segment::Key(key.into()));
                self.mask(id, path, child);
                path.0.pop();
            }
            self.mask_keys(map);
        } else if let Some(items) = node.as_seq_mut() {
            items.iter_mut().for_each(|item| self.mask(id, path, item));
        } else if id.is_secret()
            && matches!(path.0.first(), Some(Segment::Key(key)) if !OPEN_IN_SECRETS.contains(&key.as_str()))
            || matches!(path.0.last(), Some(Segment::Key(key)) if COPIES.contains(&key.as_str()))
            || node.as_str().is_some_and(|text| self.short.contains(text.trim()))
            || is_number_or_boolean(node) && self.hides_scalar(id, path, node)
        {
            node.value = HIDDEN.into();
        } else if let (Value::Str(text), Some(_)) = (&node.value, &self.matcher) {
            node.value = self.text(text).into();
        }
    }

    fn hides_scalar(&self, id: &ObjectId, path: &Path, node: &Node) -> bool {
        self.fields.contains(&Self::field(id, last_key(path)))
            || self.matcher.as_ref().is_some_and(|matcher| matcher.is_match(node.to_json().as_str()))
    }

    fn mask_keys(&self, map: &mut Map) {
        // A short secret that is all of a key is hidden only if it could not be a field's name.
        let is_short = |key: &str| self.short.contains(key) && !key.bytes().all(|byte| byte.is_ascii_lowercase());
        if !map.keys().any(|key| is_short(key) || self.matcher.as_ref().is_some_and(|matcher| matcher.is_match(key))) {
            return;
        }
        let mut masked = Map::with_capacity(map.len());
        for (index, (key, child)) in map.iter().enumerate() {
            let shown = if is_short(key) { HIDDEN.to_owned() } else { self.text(key) };
            // Two keys may differ only in what is hidden.
            let shown = if masked.contains_key(&shown) { format!("{shown} {index}") } else { shown };
            masked.insert(shown, child.clone());
        }
        *map = masked;
    }
}

fn secret_data(object: &Node) -> impl Iterator<Item = String> {
    let is_secret = ObjectId::of(object).is_secret();
    let encoded = object["data"].fields().filter(move |_| is_secret).map(|(_, value)| value.text());
    let decode = |text: &str| BASE64.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let plain = object["stringData"].fields().filter(move |_| is_secret).map(|(_, value)| value.text().to_owned());
    encoded.flat_map(move |text| decode(text).into_iter().chain([text.to_owned()])).chain(plain)
}

fn is_number_or_boolean(node: &Node) -> bool {
    matches!(node.value, Value::Bool(_) | Value::Int(_) | Value::BigInt(_) | Value::Float(_))
}

fn last_key(path: &Path) -> &str {
    let mut segments = path.0.iter().rev();
    let key = segments.find_map(|segment| if let Segment::Key(key) = segment { Some(key.as_str()) } else { None });
    key.unwrap_or_default()
}

/// What templates make of values: a quoted string with escapes, another case, and lines that are indented one by one.
fn other_forms(values: &HashSet<String>) -> Vec<String> {
    let escaped = values.iter().filter_map(|value| {
        let quoted = serde_json::Value::from(pattern(value.trim())).to_string();
        Some(quoted.strip_prefix('"')?.strip_suffix('"')?.to_owned()).filter(|text| text != pattern(value.trim()))
    });
    // Go's JSON, which ytt and Helm write, escapes these too.
    let escaped: Vec<String> = escaped.collect();
    let plain = values.iter().map(|value| pattern(value.trim())).chain(escaped.iter().map(String::as_str));
    let as_go = |text: &str| text.replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e");
    let by_go: Vec<String> = plain.filter(|text| text.contains(['&', '<', '>'])).map(as_go).collect();
    // The shortest values go first, since keys are short and whole files of settings are long.
    let mut texts: Vec<&String> = values.iter().filter(|value| value.trim().contains('\n')).collect();
    texts.sort_by_key(|text| (text.len(), *text));
    let lines = texts.into_iter().flat_map(|text| text.lines()).map(str::trim);
    let lines = lines.filter(|line| line.len() >= SHORTEST_LINE && !line.contains(' ')).take(MOST_LINES);
    let mixed = values
        .iter()
        .map(|it| pattern(it.trim()))
        .filter(|it| it.len() < 64 && it.contains(|char: char| char.is_ascii_digit()));
    let cased = mixed.flat_map(|text| [text.to_uppercase(), text.to_lowercase()]);
    escaped.into_iter().chain(by_go).chain(cased).chain(lines.map(|line| pattern(line).to_owned())).collect()
}

fn pattern(value: &str) -> &str {
    &value[..value.floor_char_boundary(LONGEST_PATTERN)]
}

/// Adds the entries that hide all of `node`, which lies under `key`.
fn scalars_in(id: &ObjectId, key: &str, node: &Node, found: &mut Vec<String>) {
    found.extend(node.as_str().map(str::to_owned));
    found.extend(is_number_or_boolean(node).then(|| Redactor::field(id, key)));
    node.items().iter().for_each(|item| scalars_in(id, key, item, found));
    node.fields().for_each(|(key, child)| scalars_in(id, key, child, found));
}
