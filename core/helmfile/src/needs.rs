//! Resolves `needs`, and refuses duplicates and cycles.

use std::collections::HashMap;

use pkg_document::{Diagnostic, Node};

use crate::Result;
use crate::merge::either;
use crate::nested::{Declarations, Declared};

/// A release as `needs` names it: by its own `kubeContext`, namespace and name.
type Key = (String, String, String);

fn key_of(spec: &Node) -> Key {
    (spec["kubeContext"].text().into(), spec["namespace"].text().into(), spec["name"].text().into())
}

/// What an entry leaves out is the same as in the release that has it.
fn needed_key(release: &Declared, entry: &Node) -> Key {
    let (context, namespace, _) = key_of(&release.spec);
    // A context's name can have slashes in it.
    let mut parts = entry.text().rsplitn(3, '/').map(str::to_owned);
    let name = parts.next().unwrap_or_default();
    let namespace = Node::from(parts.next().unwrap_or(namespace));
    let namespace = either(&release.scope.state.spec["namespace"], &namespace).text().to_owned();
    (parts.next().unwrap_or(context), namespace, name)
}

/// As in helmfile, a release can need only one of its own file.
pub(crate) fn resolve(declared: &mut Declarations, include_needs: bool) -> Result<()> {
    let mut files = declared.releases.chunk_by_mut(|a, b| a.scope.order == b.scope.order);
    files.try_for_each(|releases| resolve_file(releases, include_needs))
}

fn resolve_file(releases: &mut [Declared], include_needs: bool) -> Result<()> {
    let index = index(releases)?;
    // helmfile checks a file only if something in it is selected, and drops the unselected ones of several namesakes.
    let is_in_use = releases.iter().any(|release| release.selected);
    let mut edges = vec![Vec::new(); releases.len()];
    for (at, release) in releases.iter().enumerate() {
        let is_checked = is_in_use && (release.selected || index[&key_of(&release.spec)].count == 1);
        for entry in release.spec["needs"].items() {
            match index.get(&needed_key(release, entry)) {
                Some(needed) => edges[at].push(needed.at),
                None if is_checked => return Err(undefined(releases, release, entry)),
                None => {}
            }
        }
    }
    if is_in_use {
        refuse_cycles(releases, &edges)?;
    }
    let mut pending: Vec<usize> = (0..releases.len()).filter(|at| include_needs && releases[*at].selected).collect();
    while let Some(at) = pending.pop() {
        for &needed in &edges[at] {
            if releases[needed].enabled && !std::mem::replace(&mut releases[needed].selected, true) {
                pending.push(needed);
            }
        }
    }
    for (at, needs) in edges.iter().enumerate() {
        releases[at].needs = needs.iter().map(|needed| releases[*needed].id()).collect();
    }
    Ok(())
}

/// The releases that have one key.
struct Namesakes {
    /// The position of the selected one, or else of an enabled one.
    at: usize,
    count: usize,
}

fn index(releases: &[Declared]) -> Result<HashMap<Key, Namesakes>> {
    let mut index = HashMap::new();
    for (at, release) in releases.iter().enumerate() {
        let namesakes = index.entry(key_of(&release.spec)).or_insert(Namesakes { at, count: 0 });
        let first = &releases[namesakes.at];
        namesakes.count += 1;
        if namesakes.count > 1 && release.selected && first.selected {
            let error = Diagnostic::error(format!("the release {} is declared twice", release.id()));
            return Err(error.at(release.spec.origin).label(first.spec.origin, "this is the first"));
        }
        if (release.selected, release.enabled) > (first.selected, first.enabled) {
            namesakes.at = at;
        }
    }
    Ok(index)
}

fn undefined(releases: &[Declared], release: &Declared, entry: &Node) -> Diagnostic {
    let (id, name) = (release.id(), needed_key(release, entry).2);
    let error =
        Diagnostic::error(format!("the release {id} needs `{}`, which its file does not declare", entry.text()))
            .at(entry.origin);
    match releases.iter().find(|other| other.spec["name"].text() == name) {
        Some(other) => error
            .label(other.spec.origin, "this one has another namespace or `kubeContext`")
            .hint("write NAMESPACE/NAME, or CONTEXT/NAMESPACE/NAME"),
        None => error.suggest(&name, releases.iter().map(|other| other.spec["name"].text())),
    }
}

/// Searches depth first from each release, without recursion.
fn refuse_cycles(releases: &[Declared], edges: &[Vec<usize>]) -> Result<()> {
    let (mut entered, mut left) = (vec![false; edges.len()], vec![false; edges.len()]);
    for start in 0..edges.len() {
        if std::mem::replace(&mut entered[start], true) {
            continue;
        }
        let mut path = vec![(start, edges[start].iter())];
        while let Some((at, rest)) = path.last_mut() {
            match rest.next().copied() {
                None => {
                    left[*at] = true;
                    path.pop();
                }
                Some(next) if left[next] => {}
                Some(next) if entered[next] => {
                    let cycle = path.iter().map(|(at, _)| *at).skip_while(|at| *at != next).chain([next]);
                    let names: Vec<String> = cycle.map(|at| releases[at].id().to_string()).collect();
                    let error =
                        Diagnostic::error(format!("releases need each other in a cycle: {}", names.join(" -> ")));
                    return Err(error.at(releases[next].spec["needs"].origin));
                }
                Some(next) => {
                    entered[next] = true;
                    path.push((next, edges[next].iter()));
                }
            }
        }
    }
    Ok(())
}
