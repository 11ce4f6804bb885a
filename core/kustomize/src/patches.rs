//! `patches`, `patchesStrategicMerge` and `patchesJson6902`: reading each patch, and finding what it applies to.

use pkg_document::yaml::Dialect;
use pkg_document::{Diagnostic, Map, Node, Source};
use pkg_resource::{JsonPatchRules, json_patch};

use crate::context::Context;
use crate::directory::Directory;
use crate::resource::Resource;
use crate::selector::{self, Selector};
use crate::set::ResourceSet;
use crate::shape::{given, is_on};
use crate::{Result, merge, spelling};

/// YAML that is in a file or written out in a string.
pub(crate) enum Text<'a> {
    File(Source),
    Inline(&'a Node),
}

impl<'a> Text<'a> {
    /// From an entry that has either a `path` or the field `inline`.
    fn of_entry(cx: &Context, directory: &Directory, entry: &'a Node, inline: &str) -> Result<Self> {
        match (given(&entry["path"]), entry[inline].text().trim().is_empty()) {
            (Some(_), true) => Ok(Self::File(directory.source(cx, &entry["path"])?)),
            (None, false) => Ok(Self::Inline(&entry[inline])),
            _ => Err(Diagnostic::error(format!("a patch needs exactly one of `path` and `{inline}`")).at(entry.origin)),
        }
    }

    /// Whether a string that may be a path holds documents itself.
    pub(crate) fn is_inline(string: &Node) -> bool {
        string.text().trim().contains('\n') || string.text().trim_start().starts_with('{')
    }

    fn parse(&self, cx: &Context, dialect: Dialect) -> Result<Vec<Node>> {
        match self {
            Self::File(source) => cx.parse(source, dialect),
            Self::Inline(string) => cx.parse_inline(string, dialect),
        }
    }

    /// The operations of a JSON patch, in which `yes` is a boolean although it is a string in other patches.
    fn operations(&self, cx: &Context) -> Result<Node> {
        let mut documents = self.parse(cx, Dialect::Kubernetes)?.into_iter();
        let operations = documents.next().unwrap_or_default();
        if let Some(second) = documents.next() {
            let warning = Diagnostic::warning("Kustomize reads only the first document of a JSON patch");
            cx.warn(warning.at(second.origin).without_excerpt());
        }
        Ok(operations)
    }
}

/// One entry of `patches`.
pub(crate) fn patch(cx: &Context, directory: &Directory, set: &mut ResourceSet, entry: &Node) -> Result<()> {
    let text = Text::of_entry(cx, directory, entry, "patch")?;
    let documents = text.parse(cx, Dialect::Kustomize)?;
    if documents.first().is_some_and(|first| first.as_seq().is_some()) {
        return apply_json(cx, set, entry, &text.operations(cx)?, true);
    }
    let patches = Resource::all(cx, documents)?;
    match (entry.get("target"), patches.as_slice()) {
        (_, []) => cx.warn(Diagnostic::warning("this patch is empty").at(entry.origin)),
        (None, _) => {
            for patch in &patches {
                let at = own_target(set, patch)?;
                apply_strategic(cx, set, at, &patch.node, &entry["options"])?;
            }
        }
        (Some(target), [patch]) => {
            let patch = with_string_metadata(cx, &patch.node);
            for at in targets(cx, set, target)? {
                apply_strategic(cx, set, at, &patch, &entry["options"])?;
            }
        }
        (Some(target), _) => {
            let error = Diagnostic::error("a patch with a `target` must be one document").at(target.origin);
            return Err(error.hint("give each document an entry of its own, or leave out the target"));
        }
    }
    Ok(())
}

/// The entries of `patchesStrategicMerge`, each a path or a patch.
pub(crate) fn strategic(cx: &Context, directory: &Directory, set: &mut ResourceSet, entries: &[Node]) -> Result<()> {
    let mut patches = Vec::new();
    for entry in entries {
        let text = if Text::is_inline(entry) { Text::Inline(entry) } else { Text::File(directory.source(cx, entry)?) };
        patches.extend(Resource::all(cx, text.parse(cx, Dialect::Kustomize)?)?);
    }
    if patches.is_empty() {
        let error = Diagnostic::error("the strategic merge patches are all empty");
        return Err(error.at(entries.first().map(|entry| entry.origin).unwrap_or_default()));
    }
    for patch in &patches {
        let at = own_target(set, patch)?;
        apply_strategic(cx, set, at, &with_string_metadata(cx, &patch.node), &Node::default())?;
    }
    Ok(())
}

/// One entry of `patchesJson6902`, whose operations may be in the field `inline`.
pub(crate) fn json(
    cx: &Context,
    directory: &Directory,
    set: &mut ResourceSet,
    entry: &Node,
    inline: &str,
) -> Result<()> {
    if given(&entry["target"]["name"]).is_none() {
        return Err(Diagnostic::error("this patch needs a `target` with a `name`").at(entry.origin));
    }
    let operations = Text::of_entry(cx, directory, entry, inline)?.operations(cx)?;
    if operations.items().is_empty() {
        return Err(Diagnostic::error("a JSON patch must be a list of at least one operation").at(entry.origin));
    }
    apply_json(cx, set, entry, &operations, false)
}

fn targets(cx: &Context, set: &ResourceSet, target: &Node) -> Result<Vec<usize>> {
    let found = Selector::read(target)?.patch_targets(set);
    if found.is_empty() {
        let message = format!("the target {} matches no object, so the patch does nothing", selector::describe(target));
        cx.warn(Diagnostic::warning(message).at(target.origin));
    }
    Ok(found)
}

/// The object that a patch without a `target` names.
fn own_target(set: &ResourceSet, patch: &Resource) -> Result<usize> {
    let id = &patch.id;
    set.find(id).map_err(|error| error.at(patch.origin()).without_excerpt())?.ok_or_else(|| {
        let error = Diagnostic::error(format!("there is no {id} to patch")).at(patch.origin()).without_excerpt();
        let kin = set.iter().map(|(_, resource)| resource).filter(|resource| resource.id.gvk.kind == id.gvk.kind);
        match set.named(&id.name).into_iter().find(|(_, resource)| resource.id.gvk.kind == id.gvk.kind) {
            Some((_, near)) => error.label(near.origin(), format!("{} has another `apiVersion` or namespace", near.id)),
            None => error.suggest(&id.name, kin.map(|resource| resource.id.name.as_str())),
        }
    })
}

/// Some kinds of patch have their labels and annotations made strings first, which defeats a null.
fn with_string_metadata(cx: &Context, patch: &Node) -> Node {
    let mut patch = patch.clone();
    let Some(metadata) = patch.get_mut("metadata") else { return patch };
    for section in ["labels", "annotations"] {
        for (key, value) in metadata[section].fields().filter(|(_, value)| value.is_null()) {
            let warning =
                Diagnostic::warning(format!("Kustomize sets `{key}` to a string here, and does not remove it"));
            cx.warn(warning.at(value.origin).hint("use an entry of `patches` that has no `target`, or a JSON patch"));
        }
        spelling::stringify(cx, metadata, section);
    }
    patch
}

fn apply_strategic(cx: &Context, set: &mut ResourceSet, at: usize, patch: &Node, options: &Node) -> Result<()> {
    let (may_rename, may_rekind) = (is_on(&options["allowNameChange"]), is_on(&options["allowKindChange"]));
    cx.count_copy(patch).map_err(|error| error.at(patch.origin))?;
    set.edit(cx, at, |resource| {
        if may_rename || may_rekind {
            resource.remember_id();
        }
        let fixed: [(&[&str], bool); 4] = [
            (&["apiVersion"], true),
            (&["kind"], !may_rekind),
            (&["metadata", "name"], !may_rename),
            (&["metadata", "namespace"], true),
        ];
        let before = fixed.map(|(path, _)| path.iter().fold(&resource.node, |node, key| &node[*key]).clone());
        merge::patch_object(cx, resource, patch)?;
        if resource.node.is_null() {
            return Ok(());
        }
        for ((path, _), value) in fixed.into_iter().zip(before).filter(|((_, keep), _)| *keep) {
            if !spelling::plain(&value).is_empty() {
                resource.node.set(path, value);
            } else if let Some(parent) = resource.node.get_path_mut(&path[..path.len() - 1]) {
                parent.remove(path[path.len() - 1]);
            }
        }
        Ok(())
    })?;
    set.check_unique(at)
}

/// References follow an object that a patch renames only if `remember` is set.
fn apply_json(cx: &Context, set: &mut ResourceSet, entry: &Node, operations: &Node, remember: bool) -> Result<()> {
    let Some(target) = entry.get("target") else {
        return Err(Diagnostic::error("a JSON patch needs a `target`").at(entry.origin));
    };
    let copies = operations.items().iter().any(|operation| operation["op"].text() == "copy");
    for at in targets(cx, set, target)? {
        set.edit(cx, at, |resource| {
            if remember {
                resource.remember_id();
            }
            // Kustomize keeps history in annotations, so patches rely on that map being there.
            if !resource.history.ids.is_empty() && resource.node["metadata"]["annotations"].is_null() {
                resource.node.set(&["metadata", "annotations"], Node::new(Map::new(), operations.origin));
            }
            json_patch(cx.sources, &mut resource.node, operations, JsonPatchRules::Kustomize)?;
            cx.count_copy(if copies { &resource.node } else { operations }).map_err(|error| error.at(entry.origin))?;
            if let Some(metadata) = resource.node.get_mut("metadata") {
                spelling::stringify(cx, metadata, "annotations");
            }
            resource.history.json_patched = true;
            Ok(())
        })?;
    }
    Ok(())
}
