//! kapp's `resourceMatchers`, and the paths of its rules.

use pkg_document::{Diagnostic, Node};
use pkg_resource::{ObjectId, Path, Segment};

use crate::discovery::is_built_in;

#[derive(Clone, Debug)]
pub(super) enum Matcher {
    Any(Vec<Matcher>),
    All(Vec<Matcher>),
    Not(Box<Matcher>),
    GroupKind(Node),
    VersionKind(Node),
    KindNamespaceName(Node),
    Annotations(Node),
    Namespaces(Node),
    Custom,
    Empty(Path),
}

impl Matcher {
    /// Reads the `resourceMatchers` of a rule, of which any may match.
    pub(super) fn of_rule(rule: &Node) -> Result<Self, Diagnostic> {
        Self::list(&rule["resourceMatchers"]).map(Self::Any)
    }

    fn list(list: &Node) -> Result<Vec<Self>, Diagnostic> {
        list.items().iter().map(Self::parse).collect()
    }

    fn parse(node: &Node) -> Result<Self, Diagnostic> {
        let (name, body) = node.fields().next().unwrap_or(("", node));
        Ok(match name {
            "allMatcher" => Self::All(Vec::new()),
            "anyMatcher" => Self::Any(Self::list(&body["matchers"])?),
            "andMatcher" => Self::All(Self::list(&body["matchers"])?),
            "notMatcher" => Self::Not(Box::new(Self::parse(&body["matcher"])?)),
            "apiGroupKindMatcher" => Self::GroupKind(body.clone()),
            "apiVersionKindMatcher" => Self::VersionKind(body.clone()),
            "kindNamespaceNameMatcher" => Self::KindNamespaceName(body.clone()),
            "hasAnnotationMatcher" => Self::Annotations(body["keys"].clone()),
            "hasNamespaceMatcher" => Self::Namespaces(body["names"].clone()),
            "customResourceMatcher" => Self::Custom,
            "emptyFieldMatcher" => Self::Empty(path(&body["path"])?),
            _ => return Err(Diagnostic::error(format!("kapp has no resource matcher `{name}`")).at(node.origin)),
        })
    }

    pub(super) fn matches(&self, object: &Node) -> bool {
        let id = ObjectId::of(object);
        match self {
            Self::Any(matchers) => matchers.iter().any(|matcher| matcher.matches(object)),
            Self::All(matchers) => matchers.iter().all(|matcher| matcher.matches(object)),
            Self::Not(matcher) => !matcher.matches(object),
            Self::GroupKind(want) => id.is(want["apiGroup"].text(), want["kind"].text()),
            Self::VersionKind(want) => want["apiVersion"] == object["apiVersion"] && want["kind"] == object["kind"],
            Self::KindNamespaceName(want) => {
                id.kind == want["kind"].text()
                    && id.namespace == want["namespace"].text()
                    && id.name == want["name"].text()
            }
            Self::Annotations(keys) => {
                keys.items().iter().all(|key| object["metadata"]["annotations"].get(key.text()).is_some())
            }
            Self::Namespaces(names) => {
                let names = names.items();
                !id.namespace.is_empty() && (names.is_empty() || names.iter().any(|name| id.namespace == name.text()))
            }
            Self::Custom => !is_built_in(&id.group),
            Self::Empty(path) => path.get(object).is_none_or(|node| {
                node.is_null()
                    || node.as_seq().is_some_and(<[_]>::is_empty)
                    || node.as_map().is_some_and(|map| map.is_empty())
            }),
        }
    }
}

/// Reads `[spec, ports, {allIndexes: true}, nodePort]`.
pub(super) fn path(node: &Node) -> Result<Path, Diagnostic> {
    let segment = |part: &Node| match (part.as_str(), part["index"].as_i64(), part["allIndexes"].as_bool()) {
        (Some(key), ..) => Some(Segment::Key(key.into())),
        (_, Some(index), _) => usize::try_from(index).ok().map(Segment::Index),
        (.., Some(true)) => Some(Segment::All),
        _ => None,
    };
    let segments: Option<Vec<_>> = node.items().iter().map(segment).collect();
    segments.filter(|segments| !segments.is_empty()).map(Path).ok_or_else(|| {
        Diagnostic::error("a path is a list of keys, `{index: N}` and `{allIndexes: true}`").at(node.origin)
    })
}
