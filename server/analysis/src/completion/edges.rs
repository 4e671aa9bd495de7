//! What a unit can be made to wait for.

use kubestage_model::{Order, Unit};

use super::{Category, Completer, Completion};
use crate::cursor::Syntax;
use crate::describe::counted;
use crate::installers::kinds_of;
use crate::site::key_above;

impl Completer<'_> {
    /// What installs a kind that the unit needs comes first. What would close a cycle is left out.
    pub(super) fn edge_targets(&mut self) -> Vec<Completion> {
        let frames = &self.cursor.frames;
        let is_block_item = self.cursor.frame().syntax == Syntax::Block && self.cursor.frame().members.len() == 1;
        let Some(list) = frames.iter().rev().take(1 + usize::from(is_block_item)).find(|it| it.is_list) else {
            return Vec::new();
        };
        let holder = self.workspace.unit_above(self.file.id, self.cursor.word.range.start);
        let Some((holder, key)) = holder.zip(key_above(frames, frames.len() - 1)) else { return Vec::new() };
        let (run, order) = (holder.run(), Order::new(holder.run()));
        let speller = holder.checked.speller.iter();
        let mut targets: Vec<_> = speller.flat_map(|it| it.edge_targets(key, holder.id)).collect();
        targets.retain(|(unit, address)| {
            *unit != holder.id && !order.precedes(holder.id, *unit) && list.others().all(|it| it.value != address)
        });
        let objects = &holder.unit().contents.objects;
        let is_needed = |unit: &Unit| kinds_of(unit).iter().any(|kind| objects.iter().any(|it| it.gvk.name == **kind));
        targets.sort_by_cached_key(|(unit, _)| (!is_needed(&run[*unit]), run[*unit].contents.provisions.is_empty()));
        self.narrow(&mut targets, |(_, address)| address);
        let target = |(unit, address): (_, String)| {
            let kinds = kinds_of(&run[unit]).len();
            let detail = if kinds == 0 { String::new() } else { format!("installs {}", counted(kinds, "kind")) };
            let template = self.writer.verbatim(&address);
            Completion::new(address, Category::Address, detail, template)
        };
        targets.into_iter().map(target).collect()
    }
}
