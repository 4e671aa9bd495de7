//! The order that a run's edges give its units.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, VisitMap, Visitable};
use rustc_hash::FxHashMap;

use crate::{Edge, Run, Unit, UnitId};

/// Arrows lead from a unit to those that start after it.
type Graph = DiGraph<(), ()>;
type UnitSet = <Graph as Visitable>::Map;

pub struct Order<'a> {
    run: &'a Run,
    graph: OnceCell<Graph>,
    /// Installers are few and their consumers many, so the search starts from the installer.
    followers: RefCell<FxHashMap<UnitId, Rc<UnitSet>>>,
}

impl<'a> Order<'a> {
    pub fn new(run: &'a Run) -> Order<'a> {
        Order { run, graph: OnceCell::new(), followers: RefCell::default() }
    }

    /// Whether `first` is finished before `second` starts.
    pub fn precedes(&self, first: UnitId, second: UnitId) -> bool {
        if first == second {
            return false;
        }
        let followers =
            self.followers.borrow_mut().entry(first).or_insert_with(|| self.followers_of([first]).into()).clone();
        followers.is_visited(&node(second))
    }

    /// Tells which units start after at least one of `firsts`.
    pub fn after_any(&self, firsts: impl IntoIterator<Item = UnitId>) -> impl Fn(UnitId) -> bool + 'static {
        let followers = self.followers_of(firsts);
        move |unit| followers.is_visited(&node(unit))
    }

    /// Each largest set of units that wait for each other, in the order of the run.
    pub fn cycles(&self) -> Vec<Vec<UnitId>> {
        if self.run.units.iter().all(|unit| unit.after.is_empty()) {
            return Vec::new();
        }
        let graph = &self.graph_of(|unit| unit.after.iter());
        let components = kosaraju_scc(graph).into_iter().filter(|it| it.len() > 1 || graph.contains_edge(it[0], it[0]));
        let mut cycles: Vec<Vec<UnitId>> =
            components.map(|nodes| nodes.iter().map(|node| UnitId(node.index() as u32)).collect()).collect();
        cycles.iter_mut().for_each(|cycle| cycle.sort());
        cycles.sort();
        cycles
    }

    fn followers_of(&self, firsts: impl IntoIterator<Item = UnitId>) -> UnitSet {
        let graph = self.graph();
        let mut search = Dfs::empty(graph);
        search.stack.extend(firsts.into_iter().flat_map(|first| graph.neighbors(node(first))));
        while search.next(graph).is_some() {}
        search.discovered
    }

    fn graph(&self) -> &Graph {
        self.graph.get_or_init(|| self.graph_of(|unit| unit.after.iter().chain(&unit.maybe_after)))
    }

    fn graph_of<I: Iterator<Item = &'a Edge>>(&self, edges: impl Fn(&'a Unit) -> I) -> Graph {
        let mut graph = Graph::with_capacity(self.run.units.len(), 0);
        for _ in &self.run.units {
            graph.add_node(());
        }
        graph.extend_with_edges(
            self.run.units().flat_map(|(id, unit)| edges(unit).map(move |edge| (node(edge.to), node(id)))),
        );
        graph
    }
}

fn node(unit: UnitId) -> NodeIndex {
    NodeIndex::new(unit.index())
}
