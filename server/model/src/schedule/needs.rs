//! Which run has to come before which.

use std::cmp::Reverse;

use kubestage_kinds::{GroupKind, builtin, group_matches};
use petgraph::Direction;
use petgraph::algo::{DfsSpace, has_path_connecting, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Awaited, Chosen};
use crate::{Provided, Provision, Unit};

/// Nodes have the positions of the chosen runs, and arrows lead to the later run.
pub(super) struct Graph {
    graph: DiGraph<(), ()>,
    is_applied: Vec<bool>,
    /// For each run, the CRDs that others wait for.
    pub awaited: Vec<Vec<Awaited>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Need<'a> {
    Kind(&'a GroupKind),
    Namespace(&'a str),
    /// The webhook of a group.
    Admission(&'a str),
    /// What we cannot see into, and what a controller registers.
    Other,
}

type Offer<'a> = (usize, &'a Unit, &'a Provision);

impl Graph {
    /// Of edges that would close a cycle, those for kinds and namespaces win over what labels say.
    pub fn new(runs: &[Chosen]) -> Graph {
        let offers = offers(runs);
        let mut graph = DiGraph::new();
        for _ in runs {
            graph.add_node(());
        }
        let mut space = DfsSpace::new(&graph);
        let mut connect = |first: usize, then: usize| {
            let (first, then) = (NodeIndex::new(first), NodeIndex::new(then));
            let is_possible = !has_path_connecting(&graph, then, first, Some(&mut space));
            is_possible.then(|| graph.update_edge(first, then, ())).is_some()
        };
        let mut is_applied: Vec<bool> = runs.iter().map(|it| it.is_selected).collect();
        let mut applied: Vec<usize> = (0..runs.len()).filter(|it| is_applied[*it]).collect();
        let mut awaited = vec![Vec::new(); runs.len()];
        let mut visited = 0;
        while let Some(&position) = applied.get(visited) {
            visited += 1;
            for (provider, unit, provision) in providers(runs, position, &offers) {
                if connect(provider, position) {
                    awaited[provider].extend(Awaited::of(unit, provision));
                    applied.extend((!std::mem::replace(&mut is_applied[provider], true)).then_some(provider));
                }
            }
        }
        let follows =
            |then: usize, first: usize| runs[then].run.follows.iter().any(|it| runs[first].run.labels.contains(it));
        for &then in applied.iter().filter(|it| !runs[**it].run.follows.is_empty()) {
            for &first in applied.iter().filter(|first| follows(then, **first) && !follows(**first, then)) {
                connect(first, then);
            }
        }
        Graph { graph, is_applied, awaited }
    }

    pub fn in_order(&self) -> impl Iterator<Item = usize> {
        let sorted = toposort(&self.graph, None).unwrap_or_default();
        sorted.into_iter().map(NodeIndex::index).filter(|it| self.is_applied[*it])
    }

    pub fn before(&self, run: usize) -> impl Iterator<Item = usize> {
        self.graph.neighbors_directed(NodeIndex::new(run), Direction::Incoming).map(NodeIndex::index)
    }
}

impl Awaited {
    /// `None` unless the CRD surely comes, on a cluster that a kubeconfig leads to.
    pub(super) fn of(unit: &Unit, provision: &Provision) -> Option<Awaited> {
        let Provided::Kind(definition) = &provision.what else { return None };
        let is_sure = provision.is_certain && unit.presence == crate::Presence::Certain && !unit.is_on_demand;
        let is_reachable = unit.cluster.host.is_none() && unit.cluster.source.is_none();
        (is_sure && is_reachable && !definition.plural.is_empty()).then(|| Awaited {
            context: unit.cluster.context.clone(),
            crd: format!("{}.{}", definition.plural, definition.name.group),
        })
    }
}

fn offers<'a>(runs: &[Chosen<'a>]) -> FxHashMap<Need<'a>, Vec<Offer<'a>>> {
    let mut offers: FxHashMap<Need, Vec<Offer>> = FxHashMap::default();
    for (position, chosen) in runs.iter().enumerate() {
        for (unit, provision) in
            chosen.run.units.iter().flat_map(|it| it.contents.provisions.iter().map(move |p| (it, p)))
        {
            let need = match &provision.what {
                Provided::Kind(definition) => Need::Kind(&definition.name),
                Provided::Namespace { name, .. } => name.known().map_or(Need::Other, Need::Namespace),
                Provided::Webhook { group, .. } => Need::Admission(group),
                Provided::Groups(_) | Provided::Unseen { .. } => Need::Other,
            };
            offers.entry(need).or_default().push((position, unit, provision));
        }
    }
    offers
}

/// For each thing that a run needs and does not provide: the selected run, or else the nearest, that does.
fn providers<'a>(runs: &[Chosen<'a>], position: usize, offers: &FxHashMap<Need<'a>, Vec<Offer<'a>>>) -> Vec<Offer<'a>> {
    let run = runs[position].run;
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    for (unit, object) in run.units.iter().flat_map(|it| it.contents.objects.iter().map(move |object| (it, object))) {
        let kind = &object.gvk.name;
        let custom = builtin::find(kind).is_none().then_some([Need::Kind(kind), Need::Admission(&kind.group)]);
        let namespace = object.namespace.as_ref().and_then(|it| it.known()).filter(|it| *it != "default");
        for need in custom.into_iter().flatten().chain(namespace.map(Need::Namespace)).filter(|it| seen.insert(*it)) {
            let may_give_kind = |(.., it): &&Offer| match &it.what {
                Provided::Groups(pattern) => pattern != "*" && group_matches(pattern, &kind.group),
                other => other.is_namesake_of(kind),
            };
            let exact = offers.get(&need);
            let guesses = offers.get(&Need::Other).filter(|_| exact.is_none() && need == Need::Kind(kind));
            let all = exact.into_iter().flatten().chain(guesses.into_iter().flatten().filter(may_give_kind));
            let best = all.filter(|(_, other, _)| other.cluster.may_be(&unit.cluster)).min_by_key(|(other, _, it)| {
                let shared = runs[*other].run.anchor.iter().zip(run.anchor.iter()).take_while(|(a, b)| a == b).count();
                (*other != position, !runs[*other].is_selected, !it.is_certain, Reverse(shared))
            });
            found.extend(best.filter(|(other, ..)| *other != position).copied());
        }
    }
    found
}
