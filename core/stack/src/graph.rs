//! Which releases wait for which, and running work in that order.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use pkg_document::Diagnostic;

use crate::member::Member;

/// Its nodes are the indices of the members.
pub(crate) struct Graph {
    /// For each release, those that must have succeeded before it starts.
    needs: Vec<Vec<usize>>,
    /// For each release, those that must only have ended.
    follows: Vec<Vec<usize>>,
}

impl Graph {
    /// Uninstalls come after all else, and among themselves in reverse.
    pub(crate) fn of(members: &[Member]) -> Result<Self, Diagnostic> {
        let mut graph = Self { needs: vec![Vec::new(); members.len()], follows: vec![Vec::new(); members.len()] };
        let mut link = |later: usize, earlier: usize| match (members[later].is_wanted(), members[earlier].is_wanted()) {
            (true, true) => graph.needs[later].push(earlier),
            (false, false) => graph.needs[earlier].push(later),
            _ => {}
        };
        let by_id: HashMap<_, usize> = members.iter().enumerate().map(|(index, member)| (&member.id, index)).collect();
        let mut stages: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (index, member) in members.iter().enumerate() {
            member.depends_on.iter().filter_map(|id| by_id.get(id)).for_each(|earlier| link(index, *earlier));
            stages.entry((member.is_wanted(), member.stage)).or_default().push(index);
        }
        for ((before, earlier), (after, later)) in stages.iter().zip(stages.iter().skip(1)) {
            for later in later.iter().filter(|_| before.1.0 == after.1.0) {
                earlier.iter().for_each(|earlier| link(*later, *earlier));
            }
        }
        let (wanted, unwanted): (Vec<usize>, Vec<usize>) =
            (0..members.len()).partition(|index| members[*index].is_wanted());
        unwanted.into_iter().for_each(|index| graph.follows[index].clone_from(&wanted));

        let Some(cycle) = graph.cycle() else { return Ok(graph) };
        let names: Vec<&str> = cycle.iter().chain(&cycle[..1]).map(|index| members[*index].id.name.as_str()).collect();
        let error = Diagnostic::error(format!("the releases depend on each other in a cycle: {}", names.join(" → ")));
        Err(error.at(members[cycle[0]].origin).without_excerpt().hint("drop one of these dependencies"))
    }

    pub(crate) fn needs(&self, index: usize) -> &[usize] {
        &self.needs[index]
    }

    /// All that the release waits for, whether or not they must succeed.
    pub(crate) fn before(&self, index: usize) -> impl Iterator<Item = usize> {
        self.needs[index].iter().chain(&self.follows[index]).copied()
    }

    /// What the release needs, to any depth, the nearest first.
    pub(crate) fn ancestors(&self, index: usize) -> Vec<usize> {
        self.reach(index, |at| self.needs[at].iter().copied())
    }

    fn reach<I: Iterator<Item = usize>>(&self, start: usize, next: impl Fn(usize) -> I) -> Vec<usize> {
        let (mut found, mut is_seen) = (vec![start], vec![false; self.needs.len()]);
        let mut done = 0;
        while let Some(&at) = found.get(done) {
            found.extend(next(at).filter(|other| !std::mem::replace(&mut is_seen[*other], true)));
            done += 1;
        }
        found.split_off(1)
    }

    /// Makes `later` wait for `earlier`, unless the declared order is the other way round.
    pub(crate) fn imply(&mut self, later: usize, earlier: usize, must_succeed: bool) {
        if later != earlier && !self.reach(earlier, |at| self.before(at)).contains(&later) {
            let list = if must_succeed { &mut self.needs[later] } else { &mut self.follows[later] };
            list.push(earlier);
        }
    }

    /// Each release after all that it waits for, and otherwise as they are declared. Those behind a cycle are missing.
    pub(crate) fn sorted(&self) -> Vec<usize> {
        let (mut queue, mut order) = (Queue::of(self), Vec::new());
        while let Some(index) = queue.ready.pop_first() {
            queue.finish(index);
            order.push(index);
        }
        order
    }

    fn cycle(&self) -> Option<Vec<usize>> {
        let mut is_stuck = vec![true; self.needs.len()];
        self.sorted().into_iter().for_each(|index| is_stuck[index] = false);
        // Each release that is stuck waits for another that is, so a walk among them must come round.
        let (mut path, mut place) = (vec![is_stuck.iter().position(|it| *it)?], HashMap::new());
        loop {
            let at = *path.last()?;
            if let Some(start) = place.insert(at, path.len() - 1) {
                return Some(path[start..path.len() - 1].to_vec());
            }
            path.push(self.before(at).find(|other| is_stuck[*other])?);
        }
    }

    /// Calls `start` for each release once all that it waits for have ended, with the results so far. At most `limit`
    /// run at once.
    pub(crate) async fn run<T, F: Future<Output = T>>(
        &self,
        limit: usize,
        mut start: impl FnMut(usize, &[Option<T>]) -> F,
    ) -> Vec<T> {
        let (mut queue, mut running) = (Queue::of(self), FuturesUnordered::new());
        let mut results: Vec<Option<T>> = self.needs.iter().map(|_| None).collect();
        loop {
            while running.len() < limit
                && let Some(index) = queue.ready.pop_first()
            {
                let work = Box::pin(start(index, &results));
                running.push(async move { (index, work.await) });
            }
            let Some((index, result)) = running.next().await else { return results.into_iter().flatten().collect() };
            results[index] = Some(result);
            queue.finish(index);
        }
    }
}

struct Queue {
    ready: BTreeSet<usize>,
    /// For each release, how many it still waits for.
    waiting: Vec<usize>,
    dependents: Vec<Vec<usize>>,
}

impl Queue {
    fn of(graph: &Graph) -> Self {
        let all = 0..graph.needs.len();
        let mut dependents = vec![Vec::new(); all.len()];
        all.clone().for_each(|index| graph.before(index).for_each(|earlier| dependents[earlier].push(index)));
        let waiting: Vec<usize> = all.clone().map(|index| graph.before(index).count()).collect();
        Self { ready: all.filter(|index| waiting[*index] == 0).collect(), waiting, dependents }
    }

    fn finish(&mut self, index: usize) {
        for &dependent in &self.dependents[index] {
            self.waiting[dependent] -= 1;
            self.ready.extend((self.waiting[dependent] == 0).then_some(dependent));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::FutureExt;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn graph(edges: &[(usize, usize)]) -> Graph {
        let mut graph = Graph { needs: vec![Vec::new(); 8], follows: vec![Vec::new(); 8] };
        edges.iter().for_each(|(later, earlier)| graph.needs[*later].push(*earlier));
        graph
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_graph_has_a_real_cycle_or_runs_each_release_after_what_it_needs(
            edges in prop::collection::vec((0..8usize, 0..8usize), 0..10),
            implied in prop::collection::vec((0..8usize, 0..8usize), 0..10),
        ) {
            let mut graph = graph(&edges);
            if let Some(cycle) = graph.cycle() {
                for (index, later) in cycle.iter().enumerate() {
                    prop_assert!(edges.contains(&(*later, cycle[(index + 1) % cycle.len()])));
                }
                return Ok(());
            }
            implied.iter().for_each(|(later, earlier)| graph.imply(*later, *earlier, true));
            let started = Cell::new(0);
            let run = graph.run(3, |index, done: &[Option<usize>]| {
                started.set(started.get() + 1);
                assert!(graph.ancestors(index).iter().all(|earlier| done[*earlier].is_some()));
                assert!(started.get() - done.iter().flatten().count() <= 3);
                async move { index }
            });
            let mut run = Box::pin(run);
            let results = (0..100).find_map(|_| (&mut run).now_or_never());
            prop_assert_eq!(results, Some((0..8).collect::<Vec<_>>()));
        }
    }
}
