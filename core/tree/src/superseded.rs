//! Finds the declarations among the path's own files that a unit deploys in another form.
//!
//! If the path is a repository's root, it has a HelmRelease as it is written, and a Kustomization deploys the same file
//! with its variables and patches. Only that form reaches the cluster, so only that is followed.

use std::collections::{HashMap, HashSet};

use pkg_document::{Node, Sources};

use crate::unit::{Declared, Unit};

/// The file and the offset in it at which an object is written.
type Position = (String, usize);

pub(crate) struct Superseded<'a> {
    sources: &'a Sources,
    positions: HashSet<Position>,
}

impl<'a> Superseded<'a> {
    pub(crate) fn new(sources: &'a Sources) -> Self {
        Self { sources, positions: HashSet::new() }
    }

    pub(crate) fn has(&self, object: &Node) -> bool {
        !self.positions.is_empty() && self.position(object).is_some_and(|it| self.positions.contains(&it))
    }

    /// Tells whether it has found more. The first unit is the path's own, and each comes after its parent.
    pub(crate) fn learn_from(&mut self, units: &[Unit]) -> bool {
        let of_the_path = units.iter().filter(|unit| unit.declared.parent == Some(0)).map(|unit| &unit.declared.object);
        let written: HashMap<Position, &Node> = of_the_path.filter_map(|it| Some((self.position(it)?, it))).collect();
        let (known, mut roots, mut needed) = (self.positions.len(), Vec::<Option<Position>>::new(), HashSet::new());
        for unit in units {
            // The declaration among the path's own from which the unit descends.
            let root = match unit.declared.parent {
                Some(0) => self.position(&unit.declared.object),
                parent => parent.and_then(|parent| roots[parent].clone()),
            };
            roots.push(root.clone());
            let Some(root) = root.filter(|root| !self.positions.contains(root)) else { continue };
            let declarations = unit.objects().iter().filter(|object| Declared::by(object, "").is_some());
            let deployed: Vec<_> = declarations.filter_map(|it| Some((self.position(it)?, it))).collect();
            // One that deploys itself, as Flux's own does, stands for the path.
            if deployed.iter().any(|(position, _)| *position == root) {
                continue;
            }
            for (position, object) in deployed {
                if written.get(&position).is_some_and(|it| differs(it, object)) && !needed.contains(&position) {
                    self.positions.insert(position);
                    needed.insert(root.clone());
                }
            }
        }
        self.positions.len() > known
    }

    fn position(&self, object: &Node) -> Option<Position> {
        let (source, offset) = self.sources.resolve(object["kind"].origin)?;
        Some((pkg_kustomize::join("", source.name()), offset))
    }
}

fn differs(one: &Node, other: &Node) -> bool {
    one["spec"] != other["spec"]
        || ["name", "namespace"].iter().any(|key| one["metadata"][*key] != other["metadata"][*key])
}
