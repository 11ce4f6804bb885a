//! Finds the one object that a strategic-merge or JSON patch is for, and applies the patch to it.

use pkg_document::yaml::{self, Dialect};
use pkg_document::{Diagnostic, Node, Origin, Sources, nearest};
use pkg_resource::{
    JsonPatchRules, LabelSelector, ObjectId, Resource, Schemas, json_patch, split_api_version, strategic_merge,
};

use super::objects::Objects;
use crate::manifest::{expect_keys, optional};
use crate::validate::placed;

/// How many objects a message lists.
const SHOWN: usize = 5;

/// What a patch says of its object. What it leaves out matches anything.
struct Selector<'a> {
    kind: Option<&'a str>,
    name: Option<&'a str>,
    namespace: Option<&'a str>,
    group: Option<&'a str>,
    version: Option<&'a str>,
    /// As written, and as read. Only with labels may several objects match.
    labels: Option<(&'a str, LabelSelector)>,
    origin: Origin,
}

impl<'a> Selector<'a> {
    /// The version is left out, so that a patch outlives the promotion of its object's API.
    fn of_partial_object(patch: &'a Node) -> Result<Self, Diagnostic> {
        let metadata = &patch["metadata"];
        let (Some(kind), Some(name)) = (optional(patch, "kind")?, optional(metadata, "name")?) else {
            return Err(Diagnostic::error("this document is not an overlay")
                .at(patch.origin)
                .without_excerpt()
                .hint("a ytt overlay has `#@overlay/match by=…` above its `---`")
                .hint("a strategic-merge patch has `kind` and `metadata.name`; a JSON patch, `target` and `patch`"));
        };
        let group = optional(patch, "apiVersion")?.map(|api_version| split_api_version(api_version).0);
        let namespace = optional(metadata, "namespace")?;
        let origin = metadata["name"].origin;
        Ok(Self { kind: Some(kind), name: Some(name), namespace, group, version: None, labels: None, origin })
    }

    fn of_target(target: &'a Node) -> Result<Self, Diagnostic> {
        expect_keys(target, &["kind", "name", "namespace", "apiVersion", "group", "version", "labelSelector"])?;
        let (kind, parsed) = (optional(target, "kind")?, LabelSelector::parse(&target["labelSelector"])?);
        let labels = optional(target, "labelSelector")?.filter(|_| !parsed.is_empty()).map(|text| (text, parsed));
        if kind.is_none() && labels.is_none() {
            return Err(Diagnostic::error("`target` needs a `kind` or a `labelSelector`").at(target.origin));
        }
        let (group, version) = optional(target, "apiVersion")?.map(split_api_version).unzip();
        Ok(Self {
            kind,
            name: optional(target, "name")?,
            namespace: optional(target, "namespace")?,
            group: optional(target, "group")?.or(group),
            version: optional(target, "version")?.or(version),
            labels,
            origin: target.origin,
        })
    }

    fn describe(&self) -> String {
        let named = match (self.kind, self.name) {
            (Some(kind), None) => format!("a {kind}"),
            (kind, name) => format!("{}/{}", kind.unwrap_or("*"), name.unwrap_or("*")),
        };
        let placed = self.namespace.map(|namespace| format!(" in {namespace}"));
        let labelled = self.labels.as_ref().map(|(text, _)| format!(" with the labels `{text}`"));
        [named].into_iter().chain(placed).chain(labelled).collect()
    }
}

pub(super) struct Patcher<'a> {
    pub(super) sources: &'a Sources,
    pub(super) schemas: &'a Schemas,
    pub(super) namespace: &'a str,
    pub(super) objects: &'a mut Objects,
}

impl Patcher<'_> {
    /// Returns the patch's warnings.
    pub(super) fn apply(&mut self, patch: &Node) -> Result<Vec<Diagnostic>, Diagnostic> {
        if patch.get("kind").is_none() && (patch.get("target").is_some() || patch.get("patch").is_some()) {
            self.json(patch)?;
            return Ok(Vec::new());
        }
        let selector = Selector::of_partial_object(patch)?;
        let mut patch = patch.clone();
        if patch["$patch"].text() == "add" {
            patch.remove("$patch");
            self.objects.push(Resource::new(patch)?.into_node());
            return Ok(Vec::new());
        }
        let at = self.find(&selector, "to add a new object, give it `$patch: add`")?[0];
        if patch["$patch"].text() == "delete" {
            self.objects.set(at, Node::default());
            return Ok(Vec::new());
        }
        if patch["$patch"].text() == "replace" {
            inherit_identity(&mut patch, &self.objects.slots()[at]);
        } else {
            remove_identity(&mut patch);
        }
        self.objects.change(at, |object| strategic_merge(self.sources, self.schemas, object, &patch))
    }

    fn json(&mut self, patch: &Node) -> Result<(), Diagnostic> {
        expect_keys(patch, &["target", "patch"])?;
        let (Some(target), Some(written)) = (patch.get("target"), patch.get("patch")) else {
            return Err(Diagnostic::error("a JSON patch needs both `target` and `patch`").at(patch.origin));
        };
        // A kustomization holds its operations as text, and people copy them from there.
        let operations = match written.as_str() {
            Some(text) => {
                let documents = yaml::parse_with(text, Dialect::Kubernetes, |_| written.origin)?.documents;
                <[Node; 1]>::try_from(documents).map_or_else(|_| written.clone(), |[operations]| operations)
            }
            None => written.clone(),
        };
        for at in self.find(&Selector::of_target(target)?, "`target` takes the kind and name as they are rendered")? {
            let id = ObjectId::of(&self.objects.slots()[at]);
            self.objects
                .change(at, |object| json_patch(self.sources, object, &operations, JsonPatchRules::Strict))
                .map_err(|error| error.context(id))?;
        }
        Ok(())
    }

    /// At least one position, and more only for a selector with labels.
    fn find(&self, selector: &Selector<'_>, hint: &str) -> Result<Vec<usize>, Diagnostic> {
        let mut found: Vec<usize> = match selector.name {
            Some(name) => self.objects.named(name),
            None => (0..self.objects.slots().len()).collect(),
        };
        found.retain(|&at| self.matches(selector, &self.objects.slots()[at]));
        match found.as_slice() {
            [_, more @ ..] if more.is_empty() || selector.labels.is_some() => Ok(found),
            [] => {
                let error = Diagnostic::error(format!("no object matches {}", selector.describe())).at(selector.origin);
                Err(self.list(error, "the package has", self.nearest(selector)).hint(hint))
            }
            _ => {
                let message = format!("{} objects match {}, but a patch is for one", found.len(), selector.describe());
                let objects = found.iter().map(|&at| &self.objects.slots()[at]).collect();
                Err(self.list(Diagnostic::error(message).at(selector.origin), "it matches", objects).hint(
                    "give its name, namespace or apiVersion; to change several, use a `labelSelector` or a ytt overlay",
                ))
            }
        }
    }

    fn matches(&self, selector: &Selector<'_>, object: &Node) -> bool {
        if object.is_null() || selector.kind.is_some_and(|kind| object["kind"].text() != kind) {
            return false;
        }
        let id = placed(ObjectId::of(object), self.schemas, self.namespace);
        let (_, version) = split_api_version(object["apiVersion"].text());
        selector.name.is_none_or(|name| id.name == name)
            && selector.labels.as_ref().is_none_or(|(_, labels)| labels.matches(&object["metadata"]["labels"]))
            && selector.group.is_none_or(|group| id.group == group)
            && selector.version.is_none_or(|wanted| wanted == version)
            && selector.namespace.is_none_or(|namespace| id.namespace.is_empty() || id.namespace == namespace)
    }

    /// The objects that come closest, by kind and name together.
    fn nearest(&self, selector: &Selector<'_>) -> Vec<&Node> {
        let distance = |wanted: &str, actual: &str| match nearest(wanted, [actual]) {
            _ if wanted == actual => 0,
            Some(_) => 1,
            None => 3,
        };
        let score = |object: &Node| -> usize {
            let name = object["metadata"]["name"].text();
            selector.kind.map_or(0, |wanted| distance(wanted, object["kind"].text()))
                + selector.name.map_or(0, |wanted| distance(wanted, name))
        };
        let mut scored: Vec<(usize, &Node)> = self
            .objects
            .slots()
            .iter()
            .filter(|object| !object.is_null())
            .map(|object| (score(object), object))
            .collect();
        scored.sort_by_key(|(score, _)| *score);
        let best = scored.first().map_or(0, |(score, _)| *score);
        scored.into_iter().take_while(|(score, _)| *score <= best + 1).map(|(_, object)| object).collect()
    }

    fn list(&self, error: Diagnostic, verb: &str, objects: Vec<&Node>) -> Diagnostic {
        objects.into_iter().take(SHOWN).fold(error, |error, object| {
            let id = ObjectId::of(object).seen_from(self.namespace);
            error.label(object.origin, format!("{verb} {id}, of {}", object["apiVersion"].text()))
        })
    }
}

/// What picks the object is not a change to it.
fn remove_identity(patch: &mut Node) {
    patch.remove("apiVersion");
    patch.remove("kind");
    if let Some(metadata) = patch.get_mut("metadata").filter(|metadata| metadata.get("$patch").is_none()) {
        metadata.remove("name");
        metadata.remove("namespace");
    }
}

fn inherit_identity(patch: &mut Node, object: &Node) {
    if patch["apiVersion"].is_null() {
        patch.set(&["apiVersion"], object["apiVersion"].clone());
    }
    if let Some(namespace) = object["metadata"].get("namespace") {
        patch.set(&["metadata", "namespace"], namespace.clone());
    }
}
