//! The transformers that set fields named by specs: namespace, name prefix and suffix, labels, annotations, replicas.

use pkg_document::{Diagnostic, Node, Origin, Str};

use crate::context::Context;
use crate::field_spec::{self, Create, FieldSpec, unexpected};
use crate::resource::{Gvk, Resource};
use crate::set::ResourceSet;
use crate::{Result, spelling};

/// Which subjects of a role binding move to the namespace.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Subjects {
    NamedDefault,
    ServiceAccounts,
    None,
}

pub(crate) struct Namespace<'a> {
    pub(crate) name: &'a Node,
    pub(crate) specs: &'a [FieldSpec],
    pub(crate) unset_only: bool,
    pub(crate) subjects: Subjects,
}

impl Namespace<'_> {
    pub(crate) fn apply(&self, cx: &Context, set: &mut ResourceSet) -> Result<()> {
        if self.name.text().is_empty() {
            return Ok(());
        }
        set.edit_all(cx, |resource| {
            // A chart was given the namespace, and has put it where it wants it.
            if resource.history.from_helm {
                return Ok(());
            }
            resource.remember_id();
            self.apply_to(cx, resource)
        })?;
        let unique = set.iter().try_for_each(|(at, _)| set.check_unique(at));
        unique.map_err(|error| error.label(self.name.origin, "this moves both into one namespace"))
    }

    pub(crate) fn apply_to(&self, cx: &Context, resource: &mut Resource) -> Result<()> {
        let create = Create::Scalar(self.name.origin);
        let mut put = |node: &mut Node| -> Result<()> {
            if self.unset_only && !spelling::plain(node).is_empty() {
                return Ok(());
            }
            set_scalar(cx, node, self.name)
        };
        if !resource.id.is_cluster_scoped() {
            FieldSpec::new(Gvk::default(), "metadata/namespace", true).visit(&mut resource.node, create, &mut put)?;
        }
        let is_binding = |kind: &str| matches!(kind, "RoleBinding" | "ClusterRoleBinding");
        if is_binding(&resource.id.gvk.kind) {
            for subject in resource.node.get_mut("subjects").and_then(Node::as_seq_mut).into_iter().flatten() {
                let moves = match self.subjects {
                    Subjects::NamedDefault => subject["name"].text() == "default",
                    Subjects::ServiceAccounts => subject["kind"].text() == "ServiceAccount",
                    Subjects::None => false,
                };
                if moves {
                    FieldSpec::new(Gvk::default(), "namespace", true).visit(subject, create, &mut put)?;
                }
            }
        }
        let is_core = resource.node["apiVersion"].text() == "v1";
        for spec in self.specs.iter().filter(|spec| spec.gvk.admits(&resource.id.gvk)) {
            let handled = spec.is(&["metadata", "namespace"])
                || (spec.is(&["metadata", "name"]) && !is_core)
                || (spec.is(&["subjects", "namespace"]) && is_binding(&spec.gvk.kind));
            if !handled {
                spec.visit(&mut resource.node, create, &mut put)?;
            }
        }
        Ok(())
    }
}

fn set_scalar(cx: &Context, node: &mut Node, value: &Node) -> Result<()> {
    if !spelling::is_scalar(node) {
        return Err(unexpected("a scalar", node));
    }
    cx.overwrite(node, value.value.clone(), value.origin);
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Affix {
    Prefix,
    Suffix,
}

pub(crate) fn affix(cx: &Context, set: &mut ResourceSet, side: Affix, affix: &Node, specs: &[FieldSpec]) -> Result<()> {
    let text = affix.text();
    if text.is_empty() {
        return Ok(());
    }
    set.edit_all(cx, |resource| {
        let gvk = resource.original_id().gvk.clone();
        let has_fixed_name = matches!(
            (gvk.group.as_str(), gvk.kind.as_str()),
            (_, "CustomResourceDefinition" | "Namespace") | ("apiregistration.k8s.io", "APIService")
        );
        for spec in specs.iter().filter(|spec| !has_fixed_name && spec.gvk.admits(&gvk)) {
            if spec.is(&["metadata", "name"]) {
                resource.remember_id();
                let history = &mut resource.history;
                let affixes = if side == Affix::Prefix { &mut history.prefixes } else { &mut history.suffixes };
                affixes.push(Str::new(text));
            }
            spec.visit(&mut resource.node, Create::Scalar(affix.origin), &mut |node| {
                let old = spelling::written(cx, node);
                let new = if side == Affix::Prefix { format!("{text}{old}") } else { format!("{old}{text}") };
                cx.count_bytes(new.len())?;
                set_scalar(cx, node, &Node::new(new, affix.origin))
            })?;
        }
        Ok(())
    })
}

/// Adds labels or annotations to every map that `specs` name.
pub(crate) fn pairs(cx: &Context, set: &mut ResourceSet, pairs: &Node, specs: &[FieldSpec]) -> Result<()> {
    if pairs.fields().next().is_none() {
        return Ok(());
    }
    set.edit_all(cx, |resource| {
        field_spec::visit_all(specs, resource, Create::Map(pairs.origin), &mut |node| {
            if node.is_null() {
                return Ok(());
            }
            if node.as_map().is_none() {
                return Err(unexpected("a map", node));
            }
            cx.count_copy(pairs).map_err(|error| error.at(pairs.origin))?;
            for (key, value) in pairs.fields() {
                cx.put(node, &[key], value.value.clone(), value.origin);
            }
            Ok(())
        })
    })
}

pub(crate) fn replicas(cx: &Context, set: &mut ResourceSet, entry: &Node, specs: &[FieldSpec]) -> Result<()> {
    let name = entry["name"].text();
    let at: Origin = entry["count"].origin.or(entry.origin);
    let count = Node::new(entry["count"].as_i64().unwrap_or_default(), at);
    let scales = |resource: &Resource| {
        resource.ids().any(|id| id.name == name && specs.iter().any(|spec| spec.gvk.admits(&id.gvk)))
    };
    let found: Vec<usize> = set.named(name).into_iter().filter(|(_, r)| scales(r)).map(|(at, _)| at).collect();
    if found.is_empty() {
        let scalable = set.iter().map(|(_, r)| &r.id).filter(|id| specs.iter().any(|spec| spec.gvk.admits(&id.gvk)));
        let error = Diagnostic::error(format!("no object with replicas is named `{name}`")).at(entry.origin);
        return Err(error.suggest(name, scalable.map(|id| id.name.as_str())));
    }
    found.into_iter().try_for_each(|position| {
        set.edit(cx, position, |resource| {
            field_spec::visit_all(specs, resource, Create::Scalar(at), &mut |node| set_scalar(cx, node, &count))
        })
    })
}
