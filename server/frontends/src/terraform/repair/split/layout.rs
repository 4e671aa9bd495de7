//! Which declarations belong to which stage, with each module that can stay in one piece counted as one.

use std::collections::BTreeMap;

use kubestage_model::Stages;

use crate::terraform::config::Kind;
use crate::terraform::tree::{Callee, Place, Tree};

pub struct Layout {
    /// `None` for the call of a module whose contents part ways. What lies in any other module is not listed.
    stages: BTreeMap<Place, Option<usize>>,
}

impl Layout {
    pub fn new(tree: &Tree, stages: &Stages) -> Layout {
        let mut layout = Layout { stages: BTreeMap::new() };
        let mut nodes = vec![0];
        while let Some(node) = nodes.pop() {
            for place in tree.places_in(node) {
                let stage = match tree.callee_node(place) {
                    Some(child) => stage_as_a_whole(tree, stages, place, child),
                    None => Some(stages.of(tree.unit(place))),
                };
                nodes.extend(tree.callee_node(place).filter(|_| stage.is_none()));
                layout.stages.insert(place, stage);
            }
        }
        layout
    }

    /// `None` for a module that is parted.
    pub fn stage(&self, place: Place) -> Option<usize> {
        self.stages.get(&place).copied().flatten()
    }

    pub fn of_stage(&self, stage: usize) -> Vec<Place> {
        self.stages.iter().filter(|(_, it)| **it == Some(stage)).map(|(place, _)| *place).collect()
    }

    pub fn parted_calls(&self) -> impl Iterator<Item = Place> {
        self.stages.iter().filter(|(_, stage)| stage.is_none()).map(|(place, _)| *place)
    }

    /// Whether the original root still has to call a parted module.
    pub fn keeps_part_of(&self, tree: &Tree, call: Place) -> bool {
        let matters =
            |place: &Place| matches!(tree.declaration(*place).kind, Kind::Resource | Kind::Module | Kind::Output);
        tree.callee_node(call)
            .is_some_and(|node| tree.places_below(node).filter(matters).any(|place| self.stage(place) == Some(0)))
    }
}

/// A module stays whole if all its resources are in its last stage, and nothing before that reads it.
fn stage_as_a_whole(tree: &Tree, stages: &Stages, call: Place, node: usize) -> Option<usize> {
    let stage_of = |place: Place| stages.of(tree.unit(place));
    let last = tree.places_below(node).chain([call]).map(stage_of).max()?;
    let is_managed = |place: &Place| {
        tree.declaration(*place).kind == Kind::Resource || matches!(tree.callee(*place), Some(Callee::Absent { .. }))
    };
    let address = &tree.declaration(call).address;
    let reads_in_time = |reader: Place| match tree.callee_node(reader) {
        _ if last == 0 || !tree.declaration(reader).names(address) => true,
        Some(inside) => {
            tree.places_below(inside).filter(is_managed).all(|place| stage_of(place) >= last)
                && stage_of(reader) >= last
        }
        None => stage_of(reader) >= last,
    };
    let is_whole = tree.places_below(node).filter(is_managed).all(|place| stage_of(place) == last)
        && tree.places_in(call.node).all(reads_in_time);
    is_whole.then_some(last)
}
