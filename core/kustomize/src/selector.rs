//! The `target` of a patch and the `select` of a replacement: patterns for identity, and label selectors.

use pkg_document::Node;
use pkg_resource::LabelSelector;

use crate::Result;
use crate::pattern::Pattern;
use crate::resource::{Gvk, Resource, or};
use crate::set::ResourceSet;
use crate::shape::given;

pub(crate) struct Selector {
    group: Option<Pattern>,
    version: Option<Pattern>,
    kind: Option<Pattern>,
    name: Option<Pattern>,
    namespace: Option<Pattern>,
    labels: LabelSelector,
    annotations: LabelSelector,
}

impl Selector {
    pub(crate) fn read(settings: &Node) -> Result<Self> {
        let pattern = |key: &str| {
            given(&settings[key]).map(Pattern::whole).transpose().map_err(|error| error.at(settings[key].origin))
        };
        Ok(Self {
            group: pattern("group")?,
            version: pattern("version")?,
            kind: pattern("kind")?,
            name: pattern("name")?,
            namespace: pattern("namespace")?,
            labels: LabelSelector::parse(&settings["labelSelector"])?,
            annotations: LabelSelector::parse(&settings["annotationSelector"])?,
        })
    }

    /// The objects that a patch applies to: by their first or present name and namespace.
    pub(crate) fn patch_targets(&self, set: &ResourceSet) -> Vec<usize> {
        self.filter(set, |resource| {
            let ids = [resource.original_id(), &resource.id];
            ids.iter().any(|id| allows(&self.name, &id.name))
                && ids.iter().any(|id| allows(&self.namespace, &id.namespace))
                && self.matches_gvk(&resource.id.gvk)
                && self.matches_metadata(resource)
        })
    }

    /// The objects that a replacement applies to: by any identity that they have had, unless rejected.
    pub(crate) fn replacement_targets(&self, set: &ResourceSet, rejects: &[Selector]) -> Vec<usize> {
        self.filter(set, |resource| {
            self.matches_any_id(resource)
                && self.matches_metadata(resource)
                && !rejects.iter().any(|reject| reject.rejects(resource))
        })
    }

    fn rejects(&self, resource: &Resource) -> bool {
        let has_id = [&self.group, &self.version, &self.kind, &self.name, &self.namespace].iter().any(|p| p.is_some());
        let has_metadata = !self.labels.is_empty() || !self.annotations.is_empty();
        (has_id && self.matches_any_id(resource)) || (has_metadata && self.matches_metadata(resource))
    }

    fn filter(&self, set: &ResourceSet, keep: impl Fn(&Resource) -> bool) -> Vec<usize> {
        let name = self.name.as_ref().and_then(Pattern::literal);
        let namespace = self.namespace.as_ref().and_then(Pattern::literal);
        let candidates = match (name, namespace, self.labels.pair()) {
            (Some(name), Some(namespace), _) => set.placed(name, namespace),
            (Some(name), None, _) => set.named(name),
            (None, _, Some((key, value))) => set.labelled(key, value),
            (None, _, None) => match &self.name {
                Some(Pattern::Whole(dotted)) => set.named_like(dotted),
                _ => set.iter().collect(),
            },
        };
        candidates.into_iter().filter(|(_, resource)| keep(resource)).map(|(at, _)| at).collect()
    }

    fn matches_any_id(&self, resource: &Resource) -> bool {
        let matches = |gvk: &Gvk, name: &str, namespace: &str| {
            allows(&self.name, name) && self.matches_gvk(gvk) && allows(&self.namespace, namespace)
        };
        matches(&resource.id.gvk, &resource.id.name, &resource.namespace())
            || resource.history.ids.iter().any(|id| matches(&id.gvk, &id.name, &id.namespace))
    }

    fn matches_gvk(&self, gvk: &Gvk) -> bool {
        allows(&self.kind, &gvk.kind) && allows(&self.group, &gvk.group) && allows(&self.version, &gvk.version)
    }

    fn matches_metadata(&self, resource: &Resource) -> bool {
        let metadata = &resource.node["metadata"];
        self.labels.matches(&metadata["labels"]) && self.annotations.matches(&metadata["annotations"])
    }
}

/// A selector's kind and name, for messages.
pub(crate) fn describe(settings: &Node) -> String {
    format!("{}/{}", or(settings["kind"].text(), "*"), or(settings["name"].text(), "*"))
}

fn allows(pattern: &Option<Pattern>, text: &str) -> bool {
    pattern.as_ref().is_none_or(|pattern| pattern.matches(text))
}
