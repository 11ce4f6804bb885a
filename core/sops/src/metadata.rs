//! The `sops` block: who can decrypt the data key, and which values were encrypted with it.

use std::rc::Rc;

use pkg_document::yaml::{self, Dialect};
use pkg_document::{Budget, Diagnostic, Node, Origin};
use regex::Regex;

use crate::damaged;

/// The kinds of master key besides age: each one's field, and its name in messages.
const OTHER_KEYS: [(&str, &str); 6] = [
    ("pgp", "PGP"),
    ("kms", "AWS KMS"),
    ("gcp_kms", "Google Cloud KMS"),
    ("azure_kv", "Azure Key Vault"),
    ("hc_vault", "Vault"),
    ("hckms", "Huawei Cloud KMS"),
];

pub(crate) struct Metadata {
    /// With several groups, each holds one share of the data key.
    pub(crate) groups: Vec<KeyGroup>,
    /// How many groups it takes to recover the data key.
    pub(crate) threshold: usize,
    pub(crate) mac: String,
    pub(crate) last_modified: String,
    pub(crate) mac_only_encrypted: bool,
    rule: Rule,
}

pub(crate) struct KeyGroup {
    pub(crate) age: Vec<AgeEntry>,
    /// The names of the other kinds of key that the group has.
    pub(crate) others: Vec<&'static str>,
}

pub(crate) struct AgeEntry {
    pub(crate) recipient: String,
    pub(crate) armored: String,
}

/// Which values were encrypted.
enum Rule {
    All,
    /// Those below a matching key if `encrypts`, and otherwise all the rest.
    Keys {
        pattern: Regex,
        encrypts: bool,
    },
    /// Comments decided it. They are not authenticated, so the look of each value is as good a guide.
    Comments,
}

/// The first document's block. Every document has a copy.
fn block(text: &str) -> Result<Node, Diagnostic> {
    // The tree is dropped at once, so it does not count towards the memory of the render.
    let parsed = Budget::new().enter(|| yaml::parse_with(text, Dialect::Kustomize, |_| Origin::NONE));
    let parsed = parsed.map_err(|error| damaged(error.message()))?;
    Ok(parsed.documents.iter().find_map(|document| document.get("sops")).cloned().unwrap_or_default())
}

impl Metadata {
    pub(crate) fn is_in(text: &str) -> bool {
        block(text).is_ok_and(|block| block.get("mac").is_some() || block.get("lastmodified").is_some())
    }

    pub(crate) fn read(text: &str) -> Result<Self, Diagnostic> {
        let block = block(text)?;
        if block.as_map().is_none() {
            return Err(Diagnostic::error("it has no `sops` block").hint("encrypt it with `sops encrypt -i FILE`"));
        }
        let required = |key: &str| {
            block[key].as_str().map(str::to_owned).ok_or_else(|| damaged(format!("its `sops` block has no `{key}`")))
        };
        let groups: Vec<KeyGroup> = match block["key_groups"].items() {
            [] => vec![KeyGroup::read(&block)],
            groups => groups.iter().map(KeyGroup::read).collect(),
        };
        let threshold = block["shamir_threshold"].as_i64().and_then(|count| usize::try_from(count).ok());
        Ok(Self {
            threshold: threshold.filter(|count| (2..=groups.len()).contains(count)).unwrap_or(groups.len()),
            groups,
            mac: required("mac")?,
            last_modified: required("lastmodified")?,
            mac_only_encrypted: block["mac_only_encrypted"].as_bool() == Some(true),
            rule: Rule::read(&block)?,
        })
    }

    /// Whether the value at `path` has to be ciphertext. `None` if the path does not decide that.
    pub(crate) fn encrypts(&self, path: &[Rc<str>]) -> Option<bool> {
        match &self.rule {
            Rule::All => Some(true),
            Rule::Keys { pattern, encrypts } => Some(path.iter().any(|key| pattern.is_match(key)) == *encrypts),
            Rule::Comments => None,
        }
    }
}

impl KeyGroup {
    fn read(node: &Node) -> Self {
        let entry = |entry: &Node| AgeEntry {
            recipient: entry["recipient"].text().into(),
            armored: entry["enc"].text().into(),
        };
        let others = OTHER_KEYS.iter().filter(|(field, _)| !node[*field].items().is_empty());
        Self { age: node["age"].items().iter().map(entry).collect(), others: others.map(|(_, name)| *name).collect() }
    }
}

impl Rule {
    fn read(block: &Node) -> Result<Self, Diagnostic> {
        let given = |key: &str| !block[key].text().is_empty();
        if given("encrypted_comment_regex") || given("unencrypted_comment_regex") {
            return Ok(Self::Comments);
        }
        let keys = ["encrypted_regex", "unencrypted_regex", "encrypted_suffix", "unencrypted_suffix"];
        let Some(key) = keys.into_iter().find(|key| given(key)) else { return Ok(Self::All) };
        let text = block[key].text();
        let pattern = if key.ends_with("suffix") { format!("{}$", regex::escape(text)) } else { text.to_owned() };
        let pattern = Regex::new(&pattern)
            .map_err(|_| Diagnostic::error(format!("`{key}` in its `sops` block is not a regular expression")))?;
        Ok(Self::Keys { pattern, encrypts: key.starts_with("encrypted") })
    }
}
