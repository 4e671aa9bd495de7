//! Spells repairs as edits of Terraform's files.

mod convert;
mod crds;
mod draft;
mod edge;
mod editor;
mod separate;
mod split;

use std::sync::Arc;

use kubestage_model::{Fix, Repair, Run, UnitId};

use super::config::Kind;
use super::tree::{Place, Tree};
use crate::{Context, Speller, written};
pub use draft::{Draft, own_lines, path_to};
use editor::Editor;

pub struct Repairs {
    pub trees: Arc<[Tree]>,
    /// Terraform is run directly, so a new root beside this one would be run the same way.
    pub can_split: bool,
}

/// Why a repair cannot be made safely, as a clause.
struct Refusal(String);

impl Speller for Repairs {
    fn spell(&self, repair: &Repair, run: &Run, cx: &Context) -> Vec<Fix> {
        let locate = |unit: &UnitId| -> Option<(Editor, Place)> {
            self.trees.iter().find_map(|tree| Some((Editor { tree, cx }, tree.place_of(*unit)?)))
        };
        let in_own_files = |unit| locate(unit).filter(|(editor, place)| editor.file_of(*place).is_some());
        let fix = || match repair {
            Repair::AddEdge { from, to } => {
                let (editor, consumer) = locate(from)?;
                edge::add(&editor, run, consumer, editor.tree.place_of(*to)?)
            }
            Repair::DeferLookup { unit, installer } if unit != installer => {
                let (editor, consumer) = locate(unit)?;
                convert::to_kubectl(&editor, run, consumer, editor.tree.place_of(*installer)?)
            }
            Repair::Split { unit, stages, .. } if self.can_split => {
                Some(split::into_stages(&locate(unit)?.0, run, stages))
            }
            Repair::SeparateDefinitions { unit } => {
                locate(unit).and_then(|(editor, place)| separate::definitions(&editor, place))
            }
            Repair::EnableCrds { unit, switches } => {
                let (editor, release) = locate(unit)?;
                crds::enable(&editor, release, &run[*unit], switches)
            }
            Repair::RemoveStatus { unit, key } => in_own_files(unit).and(written::remove_status(*key, cx)),
            Repair::SetNamespace { unit, object } => {
                in_own_files(unit).and(written::set_namespace(&run[*unit], *object, cx))
            }
            Repair::DropNamespace { unit, object } => {
                in_own_files(unit).and(written::drop_namespace(&run[*unit].contents.objects[*object], cx))
            }
            _ => None,
        };
        let declarations = || self.trees.iter().flat_map(|tree| &tree.nodes).flat_map(|it| &it.module.declarations);
        fix().filter(|_| declarations().all(|it| it.has_valid_name())).into_iter().collect()
    }

    fn announce(&self, repair: &Repair) -> Option<String> {
        let Repair::Split { stages, .. } = repair else { return None };
        self.can_split.then(|| format!("Split into {} stages, keeping live objects", stages.count()))
    }

    fn edge_targets(&self, key: &str, unit: UnitId) -> Vec<(UnitId, String)> {
        let found = self.trees.iter().find_map(|tree| Some((tree, tree.place_of(unit)?)));
        let Some((tree, own)) = found.filter(|_| key == "depends_on") else { return Vec::new() };
        let declarations = tree.nodes[own.node].module.declarations.iter().enumerate();
        let targets = declarations.filter(|(_, it)| matches!(it.kind, Kind::Resource | Kind::Module | Kind::Data));
        targets.map(|(position, it)| (tree.unit(Place { position, ..own }), it.address.to_string())).collect()
    }
}

/// Makes Terraform forget a resource or a module, and leave what it made alone.
fn removed_block(address: &str) -> String {
    format!("removed {{\n  from = {address}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}")
}
