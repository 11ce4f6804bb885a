//! Renders a path, then each unit among its objects, and so on.
//!
//! A unit that lacks an object waits until no other is left that could render it.

use std::collections::HashMap;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use pkg_document::{Diagnostic, Node};
use pkg_fetch::Fetcher;
use pkg_report::{Documents, Error, Located};
use pkg_worker::compute;

use crate::files::{Place, Replacements, Snapshot};
use crate::git::Changes;
use crate::helmfile::read_helmfile;
use crate::index::Index;
use crate::job::{Job, Output, Used};
use crate::repository::Repository;
use crate::superseded::Superseded;
use crate::unit::{Declared, Kind, Unit};
use crate::{Result, TreeOptions};

/// How many units a tree may have. A chart can declare another of itself without end.
const MAX_UNITS: usize = 20_000;
/// How many are rendered at once. Most wait for a registry at first.
pub(crate) const CONCURRENCY: usize = 8;

/// One side of a comparison.
pub(crate) struct Side<'a> {
    pub(crate) repository: &'a Arc<Repository>,
    root: Place,
    /// The other side's units by their names, and how its files differ.
    other: Option<(HashMap<&'a str, &'a Unit>, &'a Changes)>,
    pub(crate) concurrency: usize,
}

impl<'a> Side<'a> {
    pub(crate) fn new(repository: &'a Arc<Repository>, replacements: Replacements) -> Self {
        let root = Place::top_of(&Snapshot::on_disk("", repository.root.clone(), replacements));
        Self { repository, root, other: None, concurrency: CONCURRENCY }
    }

    /// Reuses the results of the other side's units that `changes` do not affect.
    pub(crate) fn beside(self, units: &'a [Unit], changes: &'a Changes) -> Self {
        Self { other: Some((units.iter().map(|unit| (unit.declared.name.as_str(), unit)).collect(), changes)), ..self }
    }

    /// Each unit comes after its parent, and the path's own is the first.
    pub(crate) async fn follow(&self) -> Result<Vec<Unit>> {
        let mut superseded = Superseded::new(&self.repository.sources);
        loop {
            let units = self.follow_but_for(&superseded).await?;
            if !superseded.learn_from(&units) {
                return Ok(units);
            }
        }
    }

    async fn follow_but_for(&self, superseded: &Superseded<'_>) -> Result<Vec<Unit>> {
        let (options, namespace) = (&self.repository.options, self.repository.settings().cluster.namespace());
        let outside =
            || Diagnostic::error(format!("{} is outside {}", options.path.display(), self.repository.root.display()));
        let path = self.repository.inner_path(&options.path).ok_or_else(outside)?;
        let mut index = Index::default();
        self.repository.given.iter().for_each(|object| index.add(object, &namespace));
        let (mut units, mut due) =
            (Vec::new(), vec![Declared::new(Kind::Top(path.clone()), Node::default(), &namespace)]);
        if pkg_stack::is_helmfile(&options.path) {
            let (top, releases) = self.read_helmfile(due.remove(0), path).await?;
            (units, due) = (vec![top], releases);
        }
        let (mut seen, mut waits_for_optional) = (Names::default(), true);
        while !due.is_empty() {
            let shared = Arc::new(index.clone());
            let renders =
                std::mem::take(&mut due).into_iter().map(|declared| self.render(declared, &shared, waits_for_optional));
            let wave: Vec<Unit> = stream::iter(renders).buffered(self.concurrency).try_collect().await?;
            let (waiting, done): (Vec<_>, Vec<_>) =
                wave.into_iter().partition(|unit| unit.output.is_err() && unit.used.is_waiting.get());
            if done.is_empty() && !waits_for_optional {
                units.extend(waiting);
                break;
            }
            waits_for_optional = !done.is_empty();
            due.extend(waiting.into_iter().map(|unit| unit.declared));
            for unit in done {
                if let Ok(Output { objects, namespace: own, home }) = &unit.output {
                    let namespace = if own.is_empty() { &namespace } else { own };
                    objects.iter().for_each(|object| index.add(object, namespace));
                    let more =
                        objects.iter().filter(|_| options.follow).filter_map(|object| Declared::by(object, namespace));
                    let more = more.filter(|declared| !(unit.is_top() && superseded.has(&declared.object)));
                    let more = more.filter_map(|declared| seen.admit(declared, &unit));
                    due.extend(more.map(|declared| Declared {
                        parent: Some(units.len()),
                        home: home.clone(),
                        ..declared
                    }));
                }
                let left_out = unit.left_out();
                units.push(unit);
                units.extend(left_out);
            }
            if seen.count > MAX_UNITS {
                return Err(Diagnostic::error(format!("the tree is past the limit of {MAX_UNITS} releases")));
            }
        }
        Ok(units)
    }

    /// Runs `work` on a thread that has the stack and the budget of a render.
    async fn run<T: Send + 'static>(
        &self,
        declared: Declared,
        (index, waits_for_optional, used): (Arc<Index>, bool, Used),
        work: impl FnOnce(&Declared, &Job) -> Result<T> + Send + 'static,
    ) -> Result<(Declared, Result<T>, Used)> {
        let (repository, root) = (self.repository.clone(), self.root.noting(&used.reads));
        compute(move || {
            let job = Job {
                repository: &repository,
                root,
                index: &index,
                namespace: &declared.namespace,
                waits_for_optional,
                used,
            };
            let result = work(&declared, &job);
            let used = job.used;
            Ok((declared, result, used))
        })
        .await
    }

    async fn read_helmfile(&self, top: Declared, path: String) -> Result<(Unit, Vec<Declared>)> {
        let read = move |_: &Declared, job: &Job| {
            let place = job.root.join(&path);
            if place.kind().is_some() { read_helmfile(job, &place) } else { Ok(Vec::new()) }
        };
        let (declared, read, used) = self.run(top, Default::default(), read).await?;
        let declare = |(document, release): &(Node, _)| Declared {
            parent: Some(0),
            ..Declared::new(Kind::OfHelmfile(Arc::clone(release)), document.clone(), &declared.namespace)
        };
        let releases = read.iter().flatten().map(declare).collect();
        let output = read.map(|_| Output { objects: Vec::new(), namespace: String::new(), home: None });
        Ok((Unit { declared, output, used }, releases))
    }

    async fn render(&self, declared: Declared, index: &Arc<Index>, waits_for_optional: bool) -> Result<Unit> {
        let used = Used::default();
        if let Some((units, changes)) = &self.other
            && let Some(other) = units.get(declared.name.as_str())
        {
            let finds_the_same = |(key, found): &(_, Option<Node>)| {
                index.get(key) == found.as_ref() && (found.is_some() || !waits_for_optional)
            };
            if other.declared.object == declared.object
                && other.used.objects.borrow().iter().all(finds_the_same)
                && !is_reached(other, changes)
            {
                return Ok(Unit { declared, output: other.output.clone(), used: other.used.clone() });
            }
            used.generated.replace(other.used.generated.borrow().clone());
            used.left_out.replace(other.used.left_out.borrow().clone());
        }
        let (declared, output, used) =
            self.run(declared, (index.clone(), waits_for_optional, used), Declared::render).await?;
        Ok(Unit { declared, output, used })
    }
}

/// The declarations that have been met, by their names.
#[derive(Default)]
struct Names {
    /// Each with its cluster, and without its object if it is one of the path's own files.
    met: HashMap<String, Vec<(String, Option<Node>)>>,
    count: usize,
}

impl Names {
    /// Drops a declaration that repeats another, as when a Kustomization applies the file that declares it. One that
    /// only has another's name is told from it by its parent.
    fn admit(&mut self, mut declared: Declared, parent: &Unit) -> Option<Declared> {
        if declared.cluster.is_empty() {
            declared.cluster.clone_from(&parent.declared.cluster);
        }
        let namesakes = self.met.entry(declared.name.clone()).or_default();
        let is_repeated = |(cluster, object): &(String, Option<Node>)| {
            *cluster == declared.cluster && object.as_ref().is_none_or(|it| it["spec"] == declared.object["spec"])
        };
        if namesakes.iter().any(is_repeated) {
            return None;
        }
        if !namesakes.is_empty() {
            declared.name = format!("{} of {}", declared.name, parent.declared.name);
        }
        namesakes.push((declared.cluster.clone(), (!parent.is_top()).then(|| declared.object.clone())));
        self.count += 1;
        Some(declared)
    }
}

/// Whether a file that the unit depends on has changed.
pub(crate) fn is_reached(unit: &Unit, changes: &Changes) -> bool {
    unit.used.reads.are_affected_by(&changes.changed)
}

pub async fn render_tree(fetcher: &Fetcher, options: &TreeOptions) -> pkg_report::Result<Documents> {
    let repository = &Arc::new(Repository::open(fetcher, options)?);
    let sources = &repository.sources;
    let units = Side::new(repository, Replacements::new()).follow().await.located(sources)?;
    let errors: Vec<Diagnostic> = units.iter().filter_map(Unit::error).collect();
    Error::of_all(&errors, sources).map_or(Ok(()), Err)?;
    let mut printed: HashMap<_, Vec<&Node>> = HashMap::new();
    let mut documents = Vec::new();
    for unit in &units {
        let caveats: Vec<_> =
            unit.used.caveats.borrow().iter().map(|it| it.clone().context(&unit.declared.name)).collect();
        fetcher.warn(&caveats, sources);
        // A Kustomization may apply the directory that declares it.
        for object in unit.objects() {
            let same_name = printed.entry(unit.identify(object)).or_default();
            if !same_name.contains(&object) {
                same_name.push(object);
                documents.push(object.clone());
            }
        }
    }
    Ok(Documents(documents))
}
