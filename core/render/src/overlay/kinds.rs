//! What can be told of a render's overlays before they run.

use std::collections::BTreeSet;

use pkg_document::FileSet;

use crate::{Inputs, Kind, Package};

/// The text of every file among the overlays.
pub(crate) fn overlay_texts<'a>(package: &'a Package, inputs: &'a Inputs) -> impl Iterator<Item = &'a str> {
    let profile = inputs.profile.iter().map(|name| format!("profiles/{name}/overlays"));
    let directories = profile.chain(["overlays".to_owned()]).filter(|_| package.kind() == Kind::Package);
    let own = directories.flat_map(|directory| package.files().under(&directory));
    let given = inputs.overlays.iter().flat_map(|overlay| overlay.files.iter());
    own.chain(given).filter_map(|(_, bytes)| str::from_utf8(bytes).ok())
}

/// The kinds that patches may merge into, so that their CRDs can be fetched. It errs towards too many.
pub fn patched_kinds(package: &Package, inputs: &Inputs) -> BTreeSet<String> {
    let members = package.members();
    let kustomizations: Vec<FileSet> = members
        .iter()
        .flat_map(|member| member.package.own_parts())
        .filter(|part| inputs.merge_crds == Some(true) && Kind::of(part) == Kind::Kustomize)
        .collect();
    let nested = members.iter().skip(1).filter(|member| member.package.kind() == Kind::Package);
    let nested_overlays = nested.flat_map(|member| member.package.files().under("overlays"));
    let their_texts = kustomizations
        .iter()
        .flat_map(FileSet::iter)
        .chain(nested_overlays)
        .filter_map(|(_, bytes)| str::from_utf8(bytes).ok());
    // Patches may be templates, so they cannot be parsed yet.
    overlay_texts(package, inputs).chain(their_texts).flat_map(words_after_kind).map(str::to_owned).collect()
}

fn words_after_kind(text: &str) -> impl Iterator<Item = &str> {
    text.split("kind").skip(1).filter_map(|rest| {
        let value = rest.trim_start_matches(['"', '\'', ' ']).strip_prefix(':')?;
        value.split(|c: char| !c.is_ascii_alphanumeric()).find(|word| !word.is_empty())
    })
}
