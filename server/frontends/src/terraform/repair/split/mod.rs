//! Splits a root into stages: the original root, and a new one inside it for each later stage.
//!
//! A new root mirrors the modules that it takes resources from, so every address stays as it was. The original root
//! forgets what moved, and the new one adopts each object if the cluster has it, which works on an empty cluster too.

mod adoption;
mod backend;
mod layout;
mod paths;
mod render;
mod stage;
mod transfer;

use kubestage_model::{Fix, Grade, Run, Stages};
use kubestage_syntax::TextEdit;

use super::draft::Draft;
use super::editor::Editor;
use super::{Refusal, removed_block};
use crate::terraform::config::{Kind, is_json};
use crate::terraform::instances::Evaluation;
use crate::terraform::tree::Place;
use layout::Layout;
use stage::Stage;

struct Split<'a> {
    editor: &'a Editor<'a>,
    run: &'a Run,
    layout: Layout,
    evaluation: Evaluation<'a>,
    /// The first stands for the original root, and holds only what is added to it.
    stages: Vec<Stage>,
}

pub fn into_stages(editor: &Editor, run: &Run, stages: &Stages) -> Fix {
    let (tree, folder) = (editor.tree, &editor.tree.nodes[0].folder);
    let taken = editor.cx.reader.list(folder);
    let names = (2..)
        .map(|number| format!("stage-{number}"))
        .filter(|name| taken.iter().all(|entry| entry.name != name.as_str()));
    let mut split = Split {
        editor,
        run,
        layout: Layout::new(tree, stages),
        evaluation: editor.evaluation(),
        stages: [String::new()].into_iter().chain(names).take(stages.count()).map(Stage::new).collect(),
    };
    match split.edits() {
        Ok(edits) => Fix { title: split.title(), grade: Grade::Unsafe, edits },
        Err(Refusal(reason)) => Fix::refusal(format!("It cannot be split into stages safely: {reason}")),
    }
}

impl Split<'_> {
    fn edits(&mut self) -> Result<Vec<TextEdit>, Refusal> {
        self.ensure_movable()?;
        // Later stages ask earlier ones for outputs, so they go first.
        for stage in (1..self.stages.len()).rev() {
            for place in self.layout.of_stage(stage) {
                self.include(stage, place)?;
            }
            self.adopt(stage)?;
            self.add_backend(stage)?;
        }
        let forgotten =
            self.moved_resources().into_iter().map(|place| removed_block(&self.run[self.editor.tree.unit(place)].name));
        let note = "# These moved to a later stage. Terraform forgets them here and leaves the objects alone.\n\
                    # The blocks can go once every workspace has applied them.";
        let forgotten = format!("{note}\n{}", forgotten.collect::<Vec<_>>().join("\n\n"));
        self.stages[0].additions.push((0, transfer::HANDOVER_FILE, forgotten));
        let mut edits = self
            .removals()?
            .finish(self.editor.cx)
            .ok_or_else(|| Refusal("its JSON has a form that we cannot edit".into()))?;
        for stage in 0..self.stages.len() {
            edits.extend(self.new_files(stage)?);
        }
        Ok(edits)
    }

    fn title(&self) -> String {
        let moved = self.moved_resources();
        let what = match &moved[..] {
            [only] => format!("`{}`", self.run[self.editor.tree.unit(*only)].name),
            all => format!("{} blocks", all.len()),
        };
        let folders: Vec<String> = self.stages[1..].iter().map(|stage| format!("{}/", stage.folder)).collect();
        format!(
            "Split into {} stages: move {what} to {}, keeping live objects",
            self.stages.len(),
            folders.join(" and ")
        )
    }

    /// The resources and whole modules that leave the original root.
    fn moved_resources(&self) -> Vec<Place> {
        let is_managed =
            |place: &Place| matches!(self.editor.tree.declaration(*place).kind, Kind::Resource | Kind::Module);
        (1..self.stages.len()).flat_map(|stage| self.layout.of_stage(stage)).filter(is_managed).collect()
    }

    fn ensure_movable(&self) -> Result<(), Refusal> {
        let tree = self.editor.tree;
        if tree.nodes.iter().flat_map(|node| &node.module.settings).any(|block| block.is_broken) {
            return Err(Refusal("a `terraform` block could not be read in full".into()));
        }
        for place in (1..self.stages.len()).flat_map(|stage| self.layout.of_stage(stage)) {
            let (declaration, name) = (tree.declaration(place), &self.run[tree.unit(place)].name);
            self.editor.editable(place)?;
            self.editor.ensure_unnamed_by_other_blocks(place)?;
            if declaration.kind == Kind::Provider {
                return Err(Refusal(format!(
                    "`{name}` is configured from something that has to move, and the state still needs it"
                )));
            }
            let mut namesakes =
                tree.nodes.iter().enumerate().filter(|(_, node)| node.folder == tree.nodes[place.node].folder);
            if namesakes.any(|(node, _)| node != place.node) {
                return Err(Refusal(format!("`{name}` lies in a module that is called more than once")));
            }
            if tree.nodes[place.node].module.files.iter().any(|file| file.name().contains("override.")) {
                return Err(Refusal(format!("an override file may change `{name}`")));
            }
        }
        Ok(())
    }

    /// Takes out of the original files what moved, and the locals and data sources that only it used.
    fn removals(&self) -> Result<Draft, Refusal> {
        let (tree, mut draft) = (self.editor.tree, Draft::default());
        let mut gone: Vec<Place> = (1..self.stages.len()).flat_map(|stage| self.layout.of_stage(stage)).collect();
        gone.extend(self.layout.parted_calls().filter(|call| !self.layout.keeps_part_of(tree, *call)));
        let is_helper = |place: &Place| {
            matches!(tree.declaration(*place).kind, Kind::Local | Kind::Data)
                && self.editor.ensure_unnamed_by_other_blocks(*place).is_ok()
        };
        let helpers: Vec<Place> =
            self.stages.iter().flat_map(|stage| &stage.included).copied().filter(is_helper).collect();
        let is_used = |helper: Place, gone: &[Place]| {
            let address = &tree.declaration(helper).address;
            let users =
                (0..tree.nodes[helper.node].module.declarations.len()).map(|position| Place { position, ..helper });
            users.filter(|user| !gone.contains(user)).any(|user| tree.declaration(user).names(address))
        };
        while let Some(unused) = helpers.iter().find(|helper| !gone.contains(helper) && !is_used(**helper, &gone)) {
            gone.push(*unused);
        }
        for &place in &gone {
            let (declaration, file) = (tree.declaration(place), self.editor.editable(place)?);
            let is_last_local = declaration.block.body.attributes.iter().all(|local| {
                tree.find(place.node, &format!("local.{}", local.name)).is_some_and(|it| gone.contains(&it))
            });
            match &declaration.local {
                Some(local) if !is_last_local || is_json(&file) => draft.remove(&file, local.name_span, local.span()),
                _ => draft.remove(&file, declaration.block.header, declaration.block.span()),
            }
            if let Some(call) =
                tree.nodes[place.node].call.filter(|call| declaration.kind == Kind::Variable && !gone.contains(call))
            {
                let (argument, file) =
                    (tree.declaration(call).block.body.attribute(declaration.name()), self.editor.editable(call)?);
                argument.into_iter().for_each(|argument| draft.remove(&file, argument.name_span, argument.span()));
            }
        }
        Ok(draft)
    }
}
