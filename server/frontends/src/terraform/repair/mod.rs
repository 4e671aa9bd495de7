//! Spells repairs as edits of Terraform's files.

mod edge;
mod editor;

use std::sync::Arc;

use kubestage_model::{Fix, Repair, Run, UnitId};

use super::tree::{Place, Tree};
use crate::{Context, Speller};
use editor::Editor;

pub struct Repairs {
    pub trees: Arc<[Tree]>,
}

impl Repairs {
    fn locate(&self, unit: UnitId) -> Option<(&Tree, Place)> {
        self.trees.iter().find_map(|tree| Some((tree, tree.place_of(unit)?)))
    }
}

impl Speller for Repairs {
    fn spell(&self, repair: &Repair, run: &Run, cx: &Context) -> Vec<Fix> {
        let fix = || match repair {
            Repair::AddEdge { from, to } => {
                let (tree, consumer) = self.locate(*from)?;
                edge::add(&Editor { tree, cx }, run, consumer, tree.place_of(*to)?)
            }
            _ => None,
        };
        fix().into_iter().collect()
    }
}
