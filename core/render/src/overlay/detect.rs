//! Recognises a Secret that holds an overlay for a release, so that one left unattached can be pointed out.

use pkg_document::{FileSet, Node, Sources};
use pkg_resource::Resource;

use super::{Action, Overlayer, Siblings, is_library};
use crate::Target;

/// Whether any of `files` is an overlay aimed at `objects`. Most Secrets are dismissed without being parsed.
pub fn overlay_targets(files: &FileSet, objects: &[Resource], values: &Node, target: &Target) -> bool {
    files.iter().filter(|(path, _)| !is_library(path)).any(|(path, bytes)| {
        let Ok(text) = str::from_utf8(bytes) else { return false };
        let is_ytt = text.contains("#@overlay/match") && !text.contains("#@data/values");
        let names_an_object = || {
            let is_named = |object: &Resource| mentions(text, &object.id().kind) && mentions(text, &object.id().name);
            text.contains("kind") && objects.iter().any(is_named)
        };
        if !is_ytt && !names_an_object() {
            return false;
        }
        let sources = Sources::new();
        let documents = objects.iter().map(|object| object.node().clone()).collect();
        let mut trial = Overlayer::new(&sources, documents, values, target, &[]);
        match trial.run(path, &Siblings::of(files), &[path]) {
            // What only adds objects would fit any release.
            Ok(()) => trial.effects.iter().flat_map(|effect| &effect.changes).any(|it| it.action != Action::Added),
            // An overlay with a mistake in it is still meant for the objects that it names.
            Err(_) => is_ytt && names_an_object(),
        }
    })
}

/// Whether `word` is in `text`, other than as part of a longer name.
fn mentions(text: &str, word: &str) -> bool {
    let is_part = |character: char| character.is_ascii_alphanumeric() || matches!(character, '-' | '.');
    text.match_indices(word)
        .any(|(at, _)| !text[..at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part))
}
