//! What keeps secrets from being shown or published.

#[allow(dead_code, reason = "what reads the disk is not checked")]
#[path = "../../../core/author/src/publish/allowed.rs"]
mod allowed;
#[path = "../../../core/author/src/publish/secrets.rs"]
mod keys;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_bundle::IGNORE_FILE;
use pkg_document::{FileSet, HIDDEN, Node, SHORTEST_SECRET, Secrets};
use pkg_plan::Redactor;
use pkg_resource::{ObjectId, Path};

use self::allowed::Allowed;
use crate::parts_of;

/// A secret, and the text before and after it. It is taken if the secret can be told from chance.
pub(crate) fn log(text: &str) -> bool {
    let [secret, before, after] = parts_of(text);
    let (log, encoded) = (format!("{before}{secret}{after}"), BASE64.encode(secret));
    let redactor = Redactor::of_manifests(&[], &[secret.to_owned()]).expect("there are no rules to refuse");
    let secrets = Secrets::default();
    secrets.note(secret);
    let [in_secret, in_other] = ["Secret", "ConfigMap"].map(|kind| ObjectId::new("", kind, "home", "app"));
    let shown = [
        redactor.text(&log),
        redactor.message(&in_secret, &log),
        redactor.message(&in_other, &log),
        redactor.value(&in_other, &Path::default(), &Node::from(log.as_str())).text().to_owned(),
        secrets.hide(&log),
    ];
    let secret = secret.trim();
    // What stands in for a hidden text could spell such a secret again.
    if secret.len() < SHORTEST_SECRET || secret.contains(['(', ')', '…']) || HIDDEN.contains(secret) {
        return false;
    }
    assert!(shown.iter().all(|text| !text.contains(secret)), "the secret survives in {shown:?}");
    assert!(!redactor.text(&encoded).contains(&encoded), "the secret survives in base64");
    true
}

/// It is taken if it may be published.
pub(crate) fn file(path: &str, content: &[u8]) -> bool {
    let is_secret = keys::find(path, content).is_some();
    if content.starts_with(b"\x1f\x8b") {
        return !is_secret;
    }
    let key = format!("\nAGE-SECRET-KEY-1{}\n", "Q".repeat(58));
    assert!(keys::find(path, &[content, key.as_bytes()].concat()).is_some(), "what is before a key hides it");
    // Packing is slow, so it is only for the few that hold a secret whatever their name is.
    if is_secret && keys::find("file", content).is_some() {
        let mut files = FileSet::new("fuzz");
        files.insert("file", content);
        let archive = pkg_bundle::pack(&files).expect("one small file can be packed");
        assert!(keys::find("all.tgz", &archive).is_some(), "an archive hides the secret");
    }
    !is_secret
}

/// A file's path, and a `.pkgignore`.
pub(crate) fn pkgignore(text: &str) -> bool {
    let [path, lines] = parts_of(text);
    let mut files = FileSet::new("fuzz");
    files.insert(IGNORE_FILE, lines.as_bytes());
    if Allowed::of_package(&files).is_err() {
        return false;
    }
    // An archive has no other paths, but for those that end in a space, which a pattern loses.
    if !path.contains(|character: char| character.is_control() || character == '\\')
        && !path.ends_with(char::is_whitespace)
        && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
    {
        allowed::record(&mut files, &[path.to_owned()]);
        assert!(Allowed::of_package(&files).is_ok_and(|it| it.lists(path)), "{path:?} is recorded, and not listed");
    }
    true
}
