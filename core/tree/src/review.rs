//! Compares a tree with what a commit has of it: which objects change, in which release, and because of which line.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use pkg_document::{FileSet, Node, Report};
use pkg_fetch::Fetcher;
use pkg_plan::Redactor;
use pkg_report::{Change, FieldChange, Located, ObjectName, Result, json};
use pkg_resource::{ObjectId, Path};
use serde::Serialize;

use crate::TreeOptions;
use crate::cause::{Causes, Edits};
use crate::files::Replacements;
use crate::follow::{Side, is_reached};
use crate::git::{Changes, changes_since};
use crate::repository::Repository;
use crate::unit::{Declared, Unit};

/// How a work tree's objects differ from those of a commit.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Review {
    /// The commit, as it was named.
    pub base: String,
    /// Empty if the two render alike.
    pub objects: Vec<ReviewedObject>,
    /// How many objects are the same on both sides.
    pub unchanged: usize,
    /// What could not be rendered, and so was not compared.
    pub unfollowed: Vec<Unfollowed>,
    /// What makes the comparison less than exact, such as a file that no key decrypts.
    pub caveats: Vec<String>,
}

/// An object that is not the same on both sides.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ReviewedObject {
    /// With the namespace that it ends up in.
    #[serde(flatten)]
    pub object: ObjectName,
    /// What renders it, such as `HelmRelease apps/shop`.
    pub release: String,
    /// Create, update or delete.
    pub change: Change,
    /// The fields that differ, if both sides have the object.
    pub fields: Vec<CausedChange>,
    /// The whole object, if only one side has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<serde_json::Value>,
    /// The edited lines that led to that, each as `FILE:LINE`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<String>,
}

/// A field that differs, and why.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CausedChange {
    /// How it differs.
    #[serde(flatten)]
    pub field: FieldChange,
    /// The edited lines that led to it, each as `FILE:LINE`.
    pub causes: Vec<String>,
}

/// Something that could not be rendered, on one side or on both.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unfollowed {
    /// What it is, such as `Application argocd/shop`.
    pub release: String,
    /// Why it could not.
    pub reason: Report,
    /// Whether the edit has reached it, so that it may hide a change.
    pub changed: bool,
}

impl Review {
    /// Whether an object differs, or something that could not be rendered may.
    pub fn has_changes(&self) -> bool {
        !self.objects.is_empty() || self.unfollowed.iter().any(|it| it.changed)
    }
}

pub async fn review(fetcher: &Fetcher, options: &TreeOptions, base: &str, show_secrets: bool) -> Result<Review> {
    let repository = &Arc::new(Repository::open(fetcher, options)?);
    let (sources, changes) = (&repository.sources, &changes_since(&repository.root, base)?);
    let commit = || Side::new(repository, changes.before.clone());
    let mut before = commit().follow().await.located(sources)?;
    repository.trust_no_more_hosts();
    let after = Side::new(repository, Replacements::new()).beside(&before, changes).follow().await.located(sources)?;
    after[0].error().map_or(Ok(()), Err).located(sources)?;
    // The commit must also do without the directories that only the work tree cannot build.
    if after[0].used.left_out.borrow().len() > before[0].used.left_out.borrow().len() {
        before = commit().beside(&after, changes).follow().await.located(sources)?;
    }

    let read = |path: &str| FileSet::read_file(&repository.root.join(path)).ok();
    let sides = Sides::new([&before, &after], Edits::new(sources, changes, [&before, &after], read));
    let all: Vec<_> = before.iter().chain(&after).flat_map(Unit::objects).chain(&repository.given).collect();
    let redactor = pkg_pipeline::offline_redactor(sources, &all)?;
    let (objects, unchanged) = sides.differences(Some(&redactor).filter(|_| !show_secrets));

    let mut unfollowed = sides.unfollowed(repository, changes);
    for text in unfollowed.iter_mut().flat_map(|it| [&mut it.release, &mut it.reason.message]) {
        *text = redactor.text(text);
    }
    let caveat =
        |unit: &Unit| unit.used.caveats.borrow().iter().map(|it| it.report(sources).message).collect::<Vec<_>>();
    let mut caveats: BTreeSet<String> = after.iter().flat_map(caveat).collect();
    if !options.follow && after[0].objects().iter().any(|object| Declared::by(object, "").is_some()) {
        caveats.insert("only the documents are compared; --follow also compares what they deploy".into());
    }
    Ok(Review { base: base.to_owned(), objects, unchanged, unfollowed, caveats: caveats.into_iter().collect() })
}

struct Sides<'a> {
    units: [&'a [Unit]; 2],
    by_name: [HashMap<&'a str, &'a Unit>; 2],
    edits: Edits<'a>,
}

/// An object, and the unit that renders it.
type Found<'a> = (&'a Unit, &'a Node);

impl<'a> Sides<'a> {
    fn new(units: [&'a [Unit]; 2], edits: Edits<'a>) -> Self {
        let by_name = units.map(|all| all.iter().map(|unit| (unit.declared.name.as_str(), unit)).collect());
        Self { units, by_name, edits }
    }

    fn both(&self, unit: &Unit) -> [Option<&'a Unit>; 2] {
        [0, 1].map(|side| self.by_name[side].get(unit.declared.name.as_str()).copied())
    }

    /// The unit and those above it.
    fn lineage(&self, side: usize, unit: &'a Unit) -> impl Iterator<Item = &'a Unit> {
        std::iter::successors(Some(unit), move |unit| Some(&self.units[side][unit.declared.parent?]))
    }

    /// The objects of one side that can be compared. What the other side has failed to render is unknown, and not gone.
    fn objects(&self, side: usize) -> Vec<Found<'a>> {
        let has_failed = |unit: &Unit| self.both(unit)[1 - side].is_some_and(|other| other.output.is_err());
        let known = self.units[side].iter().filter(|unit| !self.lineage(side, unit).any(has_failed));
        let mut all: Vec<Found> =
            known.flat_map(|unit| unit.objects().iter().map(move |object| (unit, object))).collect();
        // What the path itself has may also be applied by a unit, which is then the one to name.
        let applied: HashSet<_> =
            all.iter().filter(|(unit, _)| !unit.is_top()).map(|(unit, it)| unit.identify(it)).collect();
        all.retain(|(unit, object)| !unit.is_top() || !applied.contains(&unit.identify(object)));
        all
    }

    /// Pairs objects by their identity, also across releases, and what is left by its name without a generated hash.
    fn pairs(&self) -> Vec<[Option<Found<'a>>; 2]> {
        let key = |(unit, object): Found<'a>, round: usize| {
            let (cluster, mut id) = unit.identify(object);
            if let Some(stem) = id.name_without_hash().filter(|_| round == 2) {
                id.name = stem.into();
            }
            (if round == 1 { "" } else { unit.declared.name.as_str() }, cluster, id)
        };
        let mut old: Vec<Option<Found>> = self.objects(0).into_iter().map(Some).collect();
        let mut pairs: Vec<[Option<Found>; 2]> = self.objects(1).into_iter().map(|new| [None, Some(new)]).collect();
        for round in 0..3 {
            let mut unpaired: HashMap<_, Vec<usize>> = HashMap::new();
            for (index, found) in old.iter().enumerate().rev() {
                found.iter().for_each(|found| unpaired.entry(key(*found, round)).or_default().push(index));
            }
            for [before, after] in pairs.iter_mut().filter(|[before, _]| before.is_none()) {
                *before =
                    after.and_then(|it| unpaired.get_mut(&key(it, round))?.pop()).and_then(|index| old[index].take());
            }
        }
        pairs.extend(old.into_iter().flatten().map(|old| [Some(old), None]));
        pairs
    }

    /// What differs, and how many objects do not.
    fn differences(&self, redactor: Option<&Redactor>) -> (Vec<ReviewedObject>, usize) {
        let (mut found, mut unchanged, mut indirect) = (Vec::new(), 0, HashMap::<&str, Causes>::new());
        for [before, after] in self.pairs() {
            let Some((unit, object)) = after.or(before) else { continue };
            let ([old, new], id) =
                ([before, after].map(|side| side.map(|(_, object)| object)), unit.identify(object).1);
            if old == new {
                unchanged += 1;
                continue;
            }
            let mut causes = |values: [Option<&Node>; 2]| {
                let of_unit = || {
                    let mut lineage = self.lineage(usize::from(after.is_some()), unit);
                    lineage
                        .find_map(|it| Some(self.edits.to_inputs_of(self.both(it))).filter(|it| !it.is_empty()))
                        .unwrap_or_default()
                };
                let near = Some(self.edits.behind(values)).filter(|causes| !causes.is_empty());
                near.unwrap_or_else(|| indirect.entry(&unit.declared.name).or_insert_with(of_unit).clone())
            };
            let (name, release) = (ObjectName::of(&id), unit.declared.name.clone());
            found.push(match (old, new) {
                (Some(old), Some(new)) => {
                    let describe = |it: &pkg_resource::FieldChange| CausedChange {
                        field: shown_field(redactor, &id, it),
                        causes: causes([it.before.as_ref(), it.after.as_ref()]),
                    };
                    let fields = pkg_resource::diff(old, new).iter().map(describe).collect();
                    ReviewedObject {
                        object: name,
                        release,
                        change: Change::Update,
                        fields,
                        content: None,
                        causes: Vec::new(),
                    }
                }
                _ => {
                    let content = json(&redactor.map_or(object.clone(), |it| it.value(&id, &Path::default(), object)));
                    let change = if new.is_some() { Change::Create } else { Change::Delete };
                    ReviewedObject {
                        object: name,
                        release,
                        change,
                        fields: Vec::new(),
                        content: Some(content),
                        causes: causes([old, new]),
                    }
                }
            });
        }
        for name in found.iter_mut().flat_map(|it| [&mut it.object.name, &mut it.object.namespace, &mut it.release]) {
            redactor.iter().for_each(|redactor| *name = redactor.text(name));
        }
        (found, unchanged)
    }

    fn unfollowed(&self, repository: &Repository, changes: &Changes) -> Vec<Unfollowed> {
        let mut seen = HashSet::new();
        let failed = self
            .units
            .iter()
            .rev()
            .copied()
            .flatten()
            .filter(|unit| unit.output.is_err() && seen.insert(&unit.declared.name));
        let describe = |unit: &Unit| {
            let [before, after] = self.both(unit);
            let is_same = before.zip(after).is_some_and(|(before, after)| {
                before.output.is_err() == after.output.is_err()
                    && before.declared.object == after.declared.object
                    && before.used.objects == after.used.objects
                    && !is_reached(before, changes)
            });
            let mut error = unit.output.as_ref().err()?.clone().or_at(unit.declared.object["kind"].origin);
            if after.is_none_or(|after| after.output.is_ok()) {
                error = error.context("in the commit");
            }
            Some(Unfollowed {
                release: unit.declared.name.clone(),
                reason: error.without_excerpt().report(&repository.sources),
                changed: !is_same,
            })
        };
        let opaque = changes.opaque.iter().map(|path| Unfollowed {
            release: path.clone(),
            reason: Report::error(
                "a link or a submodule has changed",
                "both sides were rendered with what it leads to now",
            ),
            changed: true,
        });
        failed.filter_map(describe).chain(opaque).collect()
    }
}

fn shown_field(redactor: Option<&Redactor>, id: &ObjectId, field: &pkg_resource::FieldChange) -> FieldChange {
    let [before, after] = redactor.map_or([field.before.clone(), field.after.clone()], |it| it.change(id, field));
    let path = redactor.map_or(field.path.to_string(), |it| it.text(&field.path.to_string()));
    FieldChange::new(path, before.as_ref().map(json), after.as_ref().map(json), None)
}
