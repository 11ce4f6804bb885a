//! Tracks the progress of each node of a plan's graph, and finds the steps that may start.

use std::collections::VecDeque;

use pkg_plan::{Graph, Milestone};

pub(super) struct Progress {
    steps: usize,
    after: Vec<Vec<(usize, Milestone)>>,
    /// For each node, how many of its edges are not yet satisfied.
    unmet: Vec<usize>,
    startable: VecDeque<usize>,
    unfinished: usize,
}

impl Progress {
    /// Unless `wait` is set, pruning does not wait for readiness.
    pub(super) fn new(graph: &Graph, steps: usize, wait: bool) -> Self {
        let mut after = graph.after();
        for (_, needs) in after.iter_mut().flatten().filter(|(to, _)| !wait && Some(*to) == graph.prune_gate) {
            *needs = Milestone::Written;
        }
        let unmet: Vec<usize> = graph.before.iter().map(Vec::len).collect();
        let startable = (0..unmet.len()).filter(|&node| unmet[node] == 0).collect();
        Self { steps, after, unmet, startable, unfinished: steps }
    }

    /// The next step that may start. Gates are passed on the way.
    pub(super) fn next(&mut self) -> Option<usize> {
        loop {
            let node = self.startable.pop_front()?;
            if node < self.steps {
                return Some(node);
            }
            self.reach(node, Milestone::Written);
            self.reach(node, Milestone::Ready);
        }
    }

    pub(super) fn reach(&mut self, node: usize, milestone: Milestone) {
        for &(to, _) in self.after[node].iter().filter(|(_, needs)| *needs == milestone) {
            self.unmet[to] -= 1;
            if self.unmet[to] == 0 {
                self.startable.push_back(to);
            }
        }
        self.unfinished -= usize::from(node < self.steps && milestone == Milestone::Ready);
    }

    /// Whether another step waits for this one to be ready.
    pub(super) fn is_awaited(&self, step: usize) -> bool {
        self.after[step].iter().any(|(_, needs)| *needs == Milestone::Ready)
    }

    pub(super) fn is_finished(&self) -> bool {
        self.unfinished == 0
    }
}
