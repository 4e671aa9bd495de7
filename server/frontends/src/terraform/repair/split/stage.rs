//! What one new root holds: what moves there, and a copy of what that needs.

use std::collections::BTreeSet;

use kubestage_syntax::hcl::{Expr, ExprKind};
use rustc_hash::FxHashMap;

use super::{Draft, Refusal, Split};
use crate::terraform::config::{Kind, Reference, is_json, references_in};
use crate::terraform::tree::Place;

pub struct Stage {
    /// Inside the original root.
    pub folder: String,
    pub included: BTreeSet<Place>,
    /// How the included declarations differ from their originals.
    pub draft: Draft,
    /// New blocks, each with its module and the name of its file.
    pub additions: Vec<(usize, &'static str, String)>,
    /// New arguments of the calls of mirrored modules.
    pub arguments: Vec<(Place, String)>,
    /// The name of the output that carries each expression of a module to later stages.
    pub exports: FxHashMap<(usize, String), String>,
    /// The earlier stages whose outputs it reads.
    pub reads: BTreeSet<usize>,
}

impl Stage {
    pub fn new(folder: String) -> Stage {
        let (included, draft, additions, arguments, exports, reads) = Default::default();
        Stage { folder, included, draft, additions, arguments, exports, reads }
    }
}

impl Split<'_> {
    pub(super) fn include(&mut self, stage: usize, place: Place) -> Result<(), Refusal> {
        if !self.stages[stage].included.insert(place) {
            return Ok(());
        }
        let (tree, declaration) = (self.editor.tree, self.editor.tree.declaration(place));
        self.editor.editable(place)?;
        if let Some(call) = tree.nodes[place.node].call {
            self.include(stage, call)?;
            if declaration.kind == Kind::Variable {
                self.bring(stage, call, |argument| argument == declaration.name())?;
            }
        }
        let is_mirrored = self.layout.stage(place).is_none();
        self.bring(stage, place, |argument| !is_mirrored || matches!(argument, "count" | "for_each" | "depends_on"))?;
        let inside =
            tree.callee_node(place).filter(|_| !is_mirrored).into_iter().flat_map(|node| tree.places_below(node));
        let mut providers: Vec<Place> = inside.chain([place]).filter_map(|user| tree.provider_of(user)).collect();
        providers.extend(tree.handed_configurations(place));
        for provider in providers {
            if self.layout.stage(provider).is_none() {
                let name = &self.run[tree.unit(place)].name;
                return Err(Refusal(format!("`{name}` configures a provider of its own, which the state still needs")));
            }
            self.include(stage, provider)?;
        }
        Ok(())
    }

    /// Makes the chosen arguments of a declaration work in a stage.
    fn bring(&mut self, stage: usize, place: Place, is_chosen: impl Fn(&str) -> bool) -> Result<(), Refusal> {
        let declaration = self.editor.tree.declaration(place);
        let of_validation =
            if declaration.kind == Kind::Variable { references_in(&declaration.block.body) } else { Vec::new() };
        for reference in declaration.references.iter().chain(&of_validation).filter(|it| is_chosen(&it.argument)) {
            if reference.argument != "depends_on" {
                self.satisfy(stage, place, reference)?;
            }
        }
        if is_chosen("depends_on") {
            self.prune_depends_on(stage, place)?;
        }
        self.rebase_paths(stage, place, &is_chosen)
    }

    fn satisfy(&mut self, stage: usize, user: Place, reference: &Reference) -> Result<(), Refusal> {
        let tree = self.editor.tree;
        let Some(target) = tree.find(user.node, &reference.address) else { return Ok(()) };
        if !matches!(tree.declaration(target).kind, Kind::Resource | Kind::Module) {
            return self.include(stage, target);
        }
        match self.home_of(user, reference) {
            Some(home) if home == stage => Ok(()),
            Some(home) if home < stage => self.read_from_earlier_stage(stage, home, user, reference),
            _ => Err(Refusal(format!(
                "`{}` reads all of `{}`, which has to be parted",
                self.run[tree.unit(user)].name,
                reference.address
            ))),
        }
    }

    /// The stage that has what a reference names.
    fn home_of(&self, user: Place, reference: &Reference) -> Option<usize> {
        let tree = self.editor.tree;
        let output = || self.layout.stage(tree.place_of(tree.target(user.node, reference)?)?);
        self.layout.stage(tree.find(user.node, &reference.address)?).or_else(output)
    }

    /// An earlier stage is applied before this one starts, so what lies there is no longer waited for.
    fn prune_depends_on(&mut self, stage: usize, place: Place) -> Result<(), Refusal> {
        let (tree, declaration, file) =
            (self.editor.tree, self.editor.tree.declaration(place), self.editor.editable(place)?);
        let Some(argument) = declaration.block.body.attribute("depends_on").filter(|_| declaration.local.is_none())
        else {
            return Ok(());
        };
        let is_here = |reference: &Reference| {
            let parted = tree
                .find(place.node, &reference.address)
                .and_then(|call| tree.callee_node(call))
                .filter(|_| reference.output.is_none());
            let has_part_here =
                parted.is_some_and(|node| tree.places_below(node).any(|it| self.layout.stage(it) == Some(stage)));
            self.home_of(place, reference) == Some(stage) || has_part_here
        };
        let stays = |item: &&Expr| declaration.references.iter().any(|it| item.span.contains(it.span) && is_here(it));
        let (kept, dropped): (Vec<&Expr>, Vec<&Expr>) = argument.value.items().iter().partition(stays);
        let draft = &mut self.stages[stage].draft;
        let is_one_line = !file.text[argument.value.span.range()].contains('\n');
        if kept.is_empty() && !is_json(&file) {
            draft.remove_around_comments(&file, argument.span());
        } else if (is_json(&file) || is_one_line) && matches!(argument.value.kind, ExprKind::Tuple(_)) {
            let items: Vec<&str> = kept.iter().map(|item| &file.text[item.span.range()]).collect();
            draft.replace(argument.value.span, format!("[{}]", items.join(", ")));
        } else {
            dropped.iter().for_each(|item| draft.remove_around_comments(&file, item.span));
        }
        Ok(())
    }
}
