//! Compares a named stack with the releases that the cluster has as its members.

use std::collections::{BTreeSet, HashSet};

use pkg_deploy::{Membership, Record};
use pkg_document::{Diagnostic, Origin, Remedy};
use pkg_plan::ReleaseId;
use pkg_release::Session;

use crate::StackOptions;
use crate::member::Member;
use crate::read::Stack;

/// The members that the stack no longer declares, each as a release to uninstall.
///
/// Teams that share a cluster may choose the same name. So a release counts only if it is in one of the stack's
/// namespaces, or was applied with the same default namespace.
pub(crate) async fn former_members(
    session: &Session,
    stack: &Stack,
    options: &StackOptions,
) -> Result<Vec<Member>, Diagnostic> {
    let Some(name) = &options.name else {
        let error = Diagnostic::error("only a stack that has a name can be pruned").hint("name it with --stack");
        return if options.prune { Err(error) } else { Ok(Vec::new()) };
    };
    ReleaseId::new(name, "default").map_err(|_| {
        Diagnostic::error(format!("`{name}` cannot be a stack's name"))
            .hint("use at most 63 lower-case letters, digits, `-` and `.`")
    })?;
    let namespaces: BTreeSet<&str> = stack.declared.iter().map(|id| id.namespace.as_str()).collect();
    let readable: Vec<&str> = namespaces.union(&[session.namespace()].into()).copied().collect();
    let mut found = Record::members(&session.cluster, name, &readable).await?;
    found.retain(|(id, membership)| {
        !stack.declared.contains(id)
            && (membership.home == session.namespace() || namespaces.contains(id.namespace.as_str()))
    });
    Ok(found.into_iter().map(|(id, membership)| Member::new(id, Origin::NONE, membership.depends_on)).collect())
}

pub(crate) fn membership(session: &Session, member: &Member, options: &StackOptions) -> Option<Membership> {
    let name = options.name.clone().filter(|_| member.is_wanted())?;
    Some(Membership { name, home: session.namespace().to_owned(), depends_on: member.depends_on.clone() })
}

/// A release that two stacks claim would be pruned by the one that drops it.
pub(crate) fn refuse_other_stack(record: &Record, options: &StackOptions) -> Result<(), Diagnostic> {
    match (&record.stack, &options.name) {
        (Some(own), Some(name)) if own.name != *name && !options.allow.adopt => Err(Diagnostic::error(format!(
            "{} is a member of the stack `{}`",
            record.release, own.name
        ))
        .remedy(Remedy::Adopt, format!("take it out of that stack's files, and pass --adopt to move it to `{name}`"))),
        _ => Ok(()),
    }
}

/// Each dependency that the stack does not declare must be installed, and must stay so.
pub(crate) async fn check_outside_dependencies(session: &Session, stack: &Stack) -> Result<(), Diagnostic> {
    let pruned: HashSet<&ReleaseId> = stack.members.iter().filter(|it| !it.is_wanted()).map(|it| &it.id).collect();
    let mut checked = HashSet::new();
    for member in stack.members.iter().filter(|member| member.is_wanted()) {
        for id in member.depends_on.iter().filter(|id| !stack.declared.contains(id) && checked.insert(*id)) {
            let state = match pruned.contains(id) {
                true => "which has left the stack and would be uninstalled",
                false if Record::load(&session.cluster, id).await?.last_good().is_some() => continue,
                false => "which is neither in the stack nor installed",
            };
            let error = Diagnostic::error(format!("`{}` depends on {id}, {state}", member.id.name));
            return Err(error
                .at(member.origin)
                .without_excerpt()
                .suggest(&id.name, stack.declared.iter().map(|it| &it.name)));
        }
    }
    Ok(())
}
