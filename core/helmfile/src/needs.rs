//! Resolves `needs`, and refuses duplicates and cycles.

use std::collections::HashMap;

use pkg_document::{Diagnostic, Node};

use crate::merge::either;
use crate::nested::{Declarations, Declared};
use crate::{ReleaseId, Result};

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

pub(crate) fn resolve(declared: &mut Declarations, include_needs: bool) -> Result<()> {
    let releases = &mut declared.releases;
    let index = Index::new(releases)?;
    let find = |release: &Declared| -> Vec<Option<usize>> {
        release.spec["needs"].items().iter().map(|entry| index.find(release, entry)).collect()
    };
    let edges: Vec<Vec<Option<usize>>> = releases.iter().map(find).collect();

    let mut pending: Vec<usize> = (0..releases.len()).filter(|at| releases[*at].selected).collect();
    while let Some(at) = pending.pop() {
        if let Some(missing) = edges[at].iter().position(Option::is_none) {
            return Err(undefined(releases, &releases[at], &releases[at].spec["needs"][missing]));
        }
        for &needed in edges[at].iter().flatten().filter(|_| include_needs) {
            if releases[needed].enabled && !std::mem::replace(&mut releases[needed].selected, true) {
                pending.push(needed);
            }
        }
    }
    let edges: Vec<Vec<usize>> = edges.into_iter().map(|needs| needs.into_iter().flatten().collect()).collect();
    refuse_cycles(releases, &edges)?;
    for (at, needs) in edges.iter().enumerate() {
        releases[at].needs = needs.iter().map(|needed| ReleaseId::of(&releases[*needed])).collect();
    }
    Ok(())
}

/// The positions of releases. Of several with one key, the selected one counts, or else an enabled one.
struct Index {
    by_file: HashMap<(usize, Key), usize>,
    anywhere: HashMap<Key, usize>,
}

impl Index {
    fn new(releases: &[Declared]) -> Result<Self> {
        let mut index = Self { by_file: HashMap::new(), anywhere: HashMap::new() };
        let rank = |release: &Declared| (release.selected, release.enabled);
        for (at, release) in releases.iter().enumerate() {
            let in_file = index.by_file.entry((release.scope.order, key_of(&release.spec))).or_insert(at);
            if *in_file != at && release.selected && releases[*in_file].selected {
                let error = Diagnostic::error(format!("the release {} is declared twice", ReleaseId::of(release)));
                return Err(error.at(release.spec.origin).label(releases[*in_file].spec.origin, "this is the first"));
            }
            for chosen in [in_file, index.anywhere.entry(key_of(&release.spec)).or_insert(at)] {
                if rank(release) > rank(&releases[*chosen]) {
                    *chosen = at;
                }
            }
        }
        Ok(index)
    }

    fn find(&self, release: &Declared, entry: &Node) -> Option<usize> {
        let key = (release.scope.order, needed_key(release, entry));
        self.by_file.get(&key).or_else(|| self.anywhere.get(&key.1)).copied()
    }
}

fn undefined(releases: &[Declared], release: &Declared, entry: &Node) -> Diagnostic {
    let (id, name) = (ReleaseId::of(release), needed_key(release, entry).2);
    let error =
        Diagnostic::error(format!("the release {id} needs `{}`, which is not declared", entry.text())).at(entry.origin);
    match releases.iter().find(|other| other.spec["name"].text() == name) {
        Some(other) => error
            .label(other.spec.origin, "this one has another namespace or `kubeContext`")
            .hint("write NAMESPACE/NAME, or CONTEXT/NAMESPACE/NAME"),
        None => error.suggest(&name, releases.iter().map(|other| other.spec["name"].text())),
    }
}

/// Searches depth first from each selected release, without recursion.
fn refuse_cycles(releases: &[Declared], edges: &[Vec<usize>]) -> Result<()> {
    let (mut entered, mut left) = (vec![false; edges.len()], vec![false; edges.len()]);
    for start in (0..edges.len()).filter(|at| releases[*at].selected) {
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
                    let names: Vec<String> = cycle.map(|at| ReleaseId::of(&releases[at]).to_string()).collect();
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
