//! An edge between two units is a dependency in `terragrunt.hcl`. Every other repair is Terraform's.

use std::sync::Arc;

use kubestage_model::{Fix, Grade, Order, Repair, Run, UnitId};
use kubestage_syntax::hcl::{self, ExprKind, edit};
use kubestage_syntax::relative_path;

use super::config::Config;
use crate::terraform::repair::Repairs;
use crate::{Context, Speller};

pub struct Dependencies {
    /// In the order of the trees.
    pub units: Vec<Arc<Config>>,
    pub within: Repairs,
}

impl Speller for Dependencies {
    fn spell(&self, repair: &Repair, run: &Run, cx: &Context) -> Vec<Fix> {
        let position = |unit: UnitId| self.within.trees.iter().position(|tree| tree.place_of(unit).is_some());
        match *repair {
            Repair::AddEdge { from, to } if position(from) != position(to) => {
                position(from).zip(position(to)).and_then(|(from, to)| self.add(from, to, run)).into_iter().collect()
            }
            _ => self.within.spell(repair, run, cx),
        }
    }

    fn edge_targets(&self, key: &str, unit: UnitId) -> Vec<(UnitId, String)> {
        self.within.edge_targets(key, unit)
    }
}

impl Dependencies {
    fn add(&self, from: usize, to: usize, run: &Run) -> Option<Fix> {
        let start = |position: usize| self.within.trees[position].nodes[0].start;
        let (file, path) = (&self.units[from].file, relative_path(&self.units[to].folder, &self.units[from].folder));
        let (parsed, quoted) = (hcl::parse_file(file), edit::quote(&path));
        if parsed.error.is_some() || Order::new(run).precedes(start(from), start(to)) {
            return None;
        }
        let edit = match parsed.body.blocks_of("dependencies").next().map(|block| block.body.expr("paths")) {
            None => edit::append_to_file(file, &format!("dependencies {{\n  paths = [{quoted}]\n}}")),
            Some(paths) => {
                edit::append_to_list(file, paths.filter(|it| matches!(it.kind, ExprKind::Tuple(_)))?, &quoted)
            }
        };
        Some(Fix { title: format!("Add `{path}` to the unit's `dependencies`"), grade: Grade::Safe, edits: vec![edit] })
    }
}
