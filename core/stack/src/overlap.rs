//! Where the objects of a stack's releases meet: one that two of them render, and an order that they imply.

use std::collections::HashMap;

use pkg_document::Diagnostic;
use pkg_plan::ReleaseId;
use pkg_release::Draft;
use pkg_report::{Error, Result};
use pkg_resource::{ObjectId, Resource};

use crate::graph::Graph;
use crate::member::Member;

/// Which release renders each object. It is an error if two do.
pub(crate) fn owners(members: &[Member], drafts: &[Option<Draft>]) -> Result<HashMap<ObjectId, ReleaseId>> {
    let mut first: HashMap<&ObjectId, (&Member, &Draft, &Resource)> = HashMap::new();
    let mut errors = Vec::new();
    for (member, draft) in members.iter().zip(drafts).filter(|(member, _)| member.is_wanted()) {
        let Some(draft) = draft else { continue };
        for object in draft.manifest().owned() {
            let Some((other, its_draft, its_object)) = first.insert(object.id(), (member, draft, object)) else {
                continue;
            };
            let (id, [one, two]) =
                (object.id().seen_from(&member.id.namespace), [other, member].map(|it| it.id.to_name()));
            let mut error = Diagnostic::error(format!("{id} is rendered by two releases, {one} and {two}"));
            if let Some(place) = its_draft.sources().locate(its_object.origin()) {
                error = error.note(format!("{place}: {one} renders it here"));
            }
            let error = error
                .at(object.origin())
                .without_excerpt()
                .hint("an object has one owner: rename it or leave it out in one");
            errors.push(Error::from(error.report(draft.sources())));
        }
    }
    let owners = first.into_iter().map(|(id, (member, ..))| (id.clone(), member.id.clone()));
    Error::join(errors).map_or_else(|| Ok(owners.collect()), Err)
}

/// A release needs the one that renders its Namespace. Those that bring the same shared CRD take turns, so that each
/// sees what the one before has written.
pub(crate) fn imply_order(graph: &mut Graph, members: &[Member], drafts: &[Option<Draft>]) {
    let manifests = || drafts.iter().enumerate().filter_map(|(index, draft)| Some((index, draft.as_ref()?.manifest())));
    let mut namespaces: HashMap<(bool, &str), usize> = HashMap::new();
    for (index, manifest) in manifests() {
        let own = manifest.objects.iter().filter(|object| object.id().is("", "Namespace"));
        namespaces.extend(own.map(|object| ((members[index].is_wanted(), object.id().name.as_str()), index)));
    }
    let mut last_writers: HashMap<&ObjectId, usize> = HashMap::new();
    for (index, manifest) in manifests() {
        let member = &members[index];
        let mut places: Vec<&str> = manifest.objects.iter().map(|object| object.id().namespace.as_str()).collect();
        places.push(&member.id.namespace);
        places.sort_unstable();
        places.dedup();
        for &owner in places.into_iter().filter_map(|place| namespaces.get(&(member.is_wanted(), place))) {
            let (later, earlier) = if member.is_wanted() { (index, owner) } else { (owner, index) };
            graph.imply(later, earlier, true);
        }
        let writes = member.is_wanted() && drafts[index].as_ref().is_some_and(Draft::differs);
        let mut earlier: Vec<usize> =
            manifest.shared().filter(|_| writes).filter_map(|crd| last_writers.insert(crd.id(), index)).collect();
        earlier.dedup();
        earlier.into_iter().for_each(|earlier| graph.imply(index, earlier, false));
    }
}
