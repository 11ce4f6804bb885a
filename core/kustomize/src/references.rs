//! Makes the fields that name another object follow it to its final name and namespace.

use foldhash::{HashMap, HashSet};
use pkg_document::{Node, Str};

use crate::config::Reference;
use crate::context::Context;
use crate::field_spec::{Create, FieldSpec, unexpected};
use crate::resource::{CLUSTER, Gvk, Resource};
use crate::set::{ResourceSet, ambiguous};
use crate::{Result, spelling};

pub(crate) fn follow(cx: &Context, set: &mut ResourceSet, references: &[Reference]) -> Result<()> {
    if set.iter().all(|(_, resource)| resource.history.ids.is_empty()) {
        return Ok(());
    }
    let mut moves: HashMap<Str, HashSet<Str>> = HashMap::default();
    for (_, resource) in set.iter() {
        moves.entry(resource.original_id().namespace.clone()).or_default().insert(resource.id.namespace.clone());
    }
    let mut specs_by_kind: HashMap<Gvk, Vec<(&Gvk, &FieldSpec)>> = HashMap::default();
    let positions: Vec<usize> = set.iter().map(|(at, _)| at).collect();
    for at in positions {
        let Some(resource) = set.get(at) else { continue };
        let gvk = &resource.original_id().gvk;
        let specs = specs_by_kind.entry(gvk.clone()).or_insert_with(|| specs_for(references, gvk));
        if specs.is_empty() {
            continue;
        }
        let referrer = Referrer { cx, set: &*set, resource, namespaces: visible_namespaces(resource), moves: &moves };
        let mut node = resource.node.clone();
        for &(target, spec) in specs.iter() {
            let visited = spec.visit(&mut node, Create::Nothing, &mut |field| referrer.update(field, target, spec));
            visited.map_err(|error| error.context(&resource.id))?;
        }
        set.edit(cx, at, |resource| {
            resource.node = node;
            Ok(())
        })?;
    }
    Ok(())
}

fn specs_for<'a>(references: &'a [Reference], gvk: &Gvk) -> Vec<(&'a Gvk, &'a FieldSpec)> {
    let all =
        references.iter().flat_map(|reference| reference.referrers.iter().map(move |spec| (&reference.target, spec)));
    all.filter(|(_, spec)| spec.gvk.admits(gvk)).collect()
}

/// The namespaces that an object can refer into; `None` for all. A RoleBinding also sees those of its subjects.
fn visible_namespaces(resource: &Resource) -> Option<Vec<Str>> {
    if resource.id.is_cluster_scoped() {
        return None;
    }
    let mut namespaces = vec![resource.id.namespace.clone(), Str::new(CLUSTER)];
    if resource.id.gvk.kind == "RoleBinding" {
        let accounts =
            resource.node["subjects"].items().iter().filter(|subject| subject["kind"].text() == "ServiceAccount");
        namespaces.extend(accounts.map(|subject| spelling::plain(&subject["namespace"])));
    }
    namespaces.sort();
    namespaces.dedup();
    Some(namespaces)
}

struct Referrer<'a> {
    cx: &'a Context<'a>,
    set: &'a ResourceSet,
    resource: &'a Resource,
    namespaces: Option<Vec<Str>>,
    /// For each namespace that objects started in, those that they are in now.
    moves: &'a HashMap<Str, HashSet<Str>>,
}

impl<'a> Referrer<'a> {
    fn update(&self, field: &mut Node, target: &Gvk, spec: &FieldSpec) -> Result<()> {
        if let Some(items) = field.as_seq_mut() {
            return items.iter_mut().try_for_each(|item| self.update(item, target, spec));
        }
        if field.as_map().is_some() {
            return self.update_map(field, target, spec);
        }
        let candidates = self.candidates(&spelling::plain(field), target, spec);
        if let Some(found) = self.choose(candidates, false, field)? {
            self.copy(field, &found.node["metadata"]["name"]);
        }
        Ok(())
    }

    /// Updates a reference of the form `{name, namespace}`.
    fn update_map(&self, field: &mut Node, target: &Gvk, spec: &FieldSpec) -> Result<()> {
        let name = field.get("name").ok_or_else(|| unexpected("a name, or a map with a `name`", field))?;
        let mut candidates = self.candidates(&spelling::plain(name), target, spec);
        if let Some(namespace) = field.get("namespace").map(spelling::plain) {
            let is_original = self.moves.get(&namespace).is_some_and(|now| {
                self.namespaces.as_ref().is_none_or(|visible| visible.iter().any(|namespace| now.contains(namespace)))
            });
            candidates.retain(|found| {
                let id = if is_original { found.original_id() } else { &found.id };
                id.namespace == namespace
            });
        }
        let Some(found) = self.choose(candidates, true, field)? else { return Ok(()) };
        for key in ["name", "namespace"] {
            let value = &found.node["metadata"][key];
            if !spelling::plain(value).is_empty()
                && let Some(map) = field.as_map_mut()
            {
                self.copy(map.get_or_insert(key, value.origin), value);
            }
        }
        Ok(())
    }

    fn copy(&self, field: &mut Node, value: &Node) {
        if *field != *value {
            self.cx.overwrite(field, value.value.clone(), value.origin);
        }
    }

    /// The objects of the right kind, within reach, that once had this name.
    fn candidates(&self, name: &str, target: &Gvk, spec: &FieldSpec) -> Vec<&'a Resource> {
        let mut found = match &self.namespaces {
            None => self.set.named(name),
            Some(namespaces) => namespaces
                .iter()
                .flat_map(|namespace| {
                    self.set
                        .placed(name, namespace)
                        .into_iter()
                        .filter(move |(_, found)| found.id.namespace == *namespace)
                })
                .collect(),
        };
        found.sort_by_key(|(at, _)| *at);
        let role = &self.resource.node["roleRef"];
        let is_role = matches!(&*spec.path, [.., parent, key] if parent == "roleRef" && key == "name");
        let role = if is_role { Gvk::new(role["apiGroup"].text(), "", role["kind"].text()) } else { Gvk::default() };
        let own = &self.resource.id;
        let fits = |found: &&'a Resource| {
            let earlier = &found.history.ids;
            earlier.iter().any(|id| id.name == name)
                && earlier.iter().any(|id| target.admits(&id.gvk) && role.admits(&id.gvk))
                && (own.is_cluster_scoped()
                    || found.id.is_cluster_scoped()
                    || found.id.gvk.kind == "ServiceAccount"
                    || found.id.namespace == own.namespace)
        };
        found.into_iter().map(|(_, found)| found).filter(fits).collect()
    }

    /// Of several candidates, the one that got the same prefixes and suffixes as the referrer.
    fn choose(&self, mut found: Vec<&'a Resource>, with_namespace: bool, field: &Node) -> Result<Option<&'a Resource>> {
        let own = &self.resource.history;
        for allow_none in [true, false] {
            if found.len() > 1 {
                found.retain(|found| {
                    end_alike(&found.history.prefixes, &own.prefixes, allow_none)
                        && end_alike(&found.history.suffixes, &own.suffixes, allow_none)
                });
            }
        }
        let Some(&first) = found.first() else { return Ok(None) };
        let differs = |other: &&&Resource| {
            other.id.name != first.id.name || (with_namespace && other.id.namespace != first.id.namespace)
        };
        match found.iter().find(differs) {
            Some(second) => {
                let error = ambiguous("the name could refer to several objects".to_owned(), first, second);
                Err(error.at(field.origin).hint("give the objects different names in their bases"))
            }
            None => Ok(Some(first)),
        }
    }
}

fn end_alike(a: &[Str], b: &[Str], allow_none: bool) -> bool {
    if a.is_empty() || b.is_empty() { allow_none || a.len() == b.len() } else { a.ends_with(b) || b.ends_with(a) }
}
