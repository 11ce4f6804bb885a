//! Reads the user's config file.

use std::path::Path;

use pkg_bundle::{Signer, Trust};
use pkg_document::{Diagnostic, FileSet, Node, Sources, parse_size, yaml};
use pkg_spec::check_schema;
use serde_json::json;

/// The file's content; null if there is none.
pub fn read_config_file(path: &Path, sources: &Sources) -> Result<Node, Diagnostic> {
    if !path.exists() {
        return Ok(Node::default());
    }
    let file = yaml::parse_one(&sources.add_bytes(path.display().to_string(), &FileSet::read_file(path)?)?)?;
    let (text, map) = (json!({"type": "string"}), |fields| json!({"type": "object", "properties": fields}));
    let list = |[a, b, c]: [&str; 3]| json!({"type": "array", "items": map(json!({a: text, b: text, c: text}))});
    let (repos, trust) = (list(["name", "url", "type"]), list(["prefix", "key", "keyring"]));
    check_schema(
        &file,
        &map(json!({"registry": text, "cacheLimit": text, "repos": repos, "trust": trust})),
        "the config file",
    )?;
    Ok(file)
}

/// `None` if the file sets none.
pub fn read_cache_limit(limit: &Node) -> Result<Option<u64>, Diagnostic> {
    let invalid = || Diagnostic::error("`cacheLimit` is not a size").at(limit.origin).hint("write it as 500Mi or 2Gi");
    limit.as_str().map(|text| parse_size(text).ok_or_else(invalid)).transpose()
}

/// Reads the list of rules. Their paths are relative to the config file.
pub fn read_trust(rules: &Node, config_file: &Path) -> Result<Trust, Diagnostic> {
    let (mut trust, base) = (Trust::default(), config_file.parent().unwrap_or(config_file));
    for rule in rules.items() {
        let (prefix, signer) = match (rule["prefix"].as_str(), rule["key"].as_str(), rule["keyring"].as_str()) {
            (Some(prefix), Some(key), None) => (prefix, Signer::Key(base.join(key))),
            (Some(prefix), None, Some(keyring)) => (prefix, Signer::Keyring(base.join(keyring))),
            _ => {
                let error = Diagnostic::error("a rule of `trust` needs a `prefix`, and either a `key` or a `keyring`");
                return Err(error.at(rule.origin));
            }
        };
        trust.add(prefix, signer, base).map_err(|error| error.at(rule["prefix"].origin))?;
    }
    Ok(trust)
}
