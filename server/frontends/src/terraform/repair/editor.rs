//! The edits that repairs are made of, in Terraform's native syntax and in JSON.

use std::sync::Arc;

use kubestage_syntax::edit::{indentation, line_end};
use kubestage_syntax::hcl::{Block, ExprKind, edit};
use kubestage_syntax::{SourceFile, Span, TextEdit, Value};

use super::Refusal;
use super::draft::Draft;
use crate::Context;
use crate::terraform::config::{ConfigFile, Kind, is_json};
use crate::terraform::eval::Session;
use crate::terraform::instances::Evaluation;
use crate::terraform::lower::with_variable_files;
use crate::terraform::tree::{Place, Tree};

pub struct Editor<'a> {
    pub tree: &'a Tree,
    pub cx: &'a Context<'a>,
}

impl<'a> Editor<'a> {
    /// The file of a declaration, if it is the user's own and parses.
    pub fn file_of(&self, place: Place) -> Option<Arc<SourceFile>> {
        let (node, declaration) = (&self.tree.nodes[place.node], self.tree.declaration(place));
        let file = declaration.header.file;
        let is_editable = node.downloaded_at.is_none()
            && !declaration.block.is_broken
            && node.module.errors.iter().all(|it| it.span.file != file);
        self.cx.reader.file(file).ok().filter(|_| is_editable)
    }

    pub fn editable(&self, place: Place) -> Result<Arc<SourceFile>, Refusal> {
        let address = &self.tree.declaration(place).address;
        self.file_of(place)
            .ok_or_else(|| Refusal(format!("`{address}` is in a downloaded module, or in a file that does not parse")))
    }

    /// Adds an address to `depends_on`, or adds that argument.
    pub fn depend(&self, place: Place, address: &str) -> Option<TextEdit> {
        let (file, block) = (self.file_of(place)?, &self.tree.declaration(place).block);
        let item = if is_json(&file) { format!("\"{address}\"") } else { address.to_owned() };
        match block.body.expr("depends_on") {
            Some(list) if matches!(list.kind, ExprKind::Tuple(_)) && list.span.file == file.id => {
                Some(edit::append_to_list(&file, list, &item))
            }
            Some(_) => None,
            None if is_json(&file) => {
                let first = block.body.attributes.first()?.name_span;
                let indent = indentation(&file.text, first.start as usize);
                let is_on_own_line = file.text[..first.start as usize].ends_with(&format!("\n{indent}"));
                let gap = if is_on_own_line { format!("\n{indent}") } else { " ".into() };
                Some(TextEdit::new(first.at_start(), &format!("\"depends_on\": [{item}],{gap}"), &file.text))
            }
            None => self.add_argument(place, &format!("depends_on = [{item}]")),
        }
    }

    pub fn add_argument(&self, place: Place, lines: &str) -> Option<TextEdit> {
        let file = self.file_of(place).filter(|file| !is_json(file))?;
        Some(edit::append_to_block(&file, &self.tree.declaration(place).block, lines))
    }

    /// Adds a block of `kind` to a module: after the last of its kind, or else after the declaration `beside`.
    pub fn add_declaration(&self, beside: Place, kind: Kind, block: &str) -> Option<TextEdit> {
        let node = &self.tree.nodes[beside.node];
        let siblings = (0..node.module.declarations.len()).rev().map(|position| Place { position, ..beside });
        let mut candidates = siblings.filter(|it| self.tree.declaration(*it).kind == kind).chain([beside]);
        let is_own = |file: &Arc<SourceFile>| {
            !is_json(file) && self.cx.reader.resolve(&node.folder).as_deref() == Some(file.folder())
        };
        self.after(candidates.find(|place| self.file_of(*place).as_ref().is_some_and(is_own))?, block).ok()
    }

    /// Adds top-level blocks after that of a declaration.
    pub fn after(&self, place: Place, blocks: &str) -> Result<TextEdit, Refusal> {
        let file = self.editable(place)?;
        let end = line_end(&file.text, self.tree.declaration(place).block.braces.end as usize);
        Ok(TextEdit::new(Span::new(file.id, end..end), &format!("\n\n{blocks}"), &file.text))
    }

    /// Points the references to a resource at another address. Outside `depends_on`, `translate` gives what to select
    /// there in place of what was selected.
    pub fn rename_references(
        &self,
        place: Place,
        new: &str,
        translate: impl Fn(&str) -> Option<String>,
        draft: &mut Draft,
    ) -> Result<(), Refusal> {
        let old = self.tree.declaration(place).address.as_str();
        for user in self.tree.places_in(place.node) {
            for reference in self.tree.declaration(user).references.iter().filter(|reference| reference.address == old)
            {
                let file = self.editable(user)?;
                let selection = file.text[reference.span.range()].strip_prefix(old).filter(|_| !is_json(&file));
                let selection = selection
                    .and_then(|it| if reference.argument == "depends_on" { Some(it.into()) } else { translate(it) });
                let reason = || {
                    Refusal(format!(
                        "`{}` reads `{old}` in a way that would change",
                        self.tree.declaration(user).address
                    ))
                };
                draft.replace(reference.span, format!("{new}{}", selection.ok_or_else(reason)?));
            }
        }
        Ok(())
    }

    /// The values of a root that Terraform is run on directly.
    pub fn evaluation(&self) -> Evaluation<'a> {
        let session = Session::new(self.cx, &self.tree.nodes[0].folder, false);
        let inputs = with_variable_files(&Value::map([], Span::default()), &session);
        Evaluation::new(self.tree, session, inputs)
    }

    /// Refuses a declaration that an `import`, `moved` or `check` block refers to, which we would leave dangling.
    pub fn ensure_unnamed_by_other_blocks(&self, place: Place) -> Result<(), Refusal> {
        // From a module above, such a block names the declaration by way of the calls.
        let mut suffix = self.tree.declaration(place).address.to_string();
        let mut holder = place;
        loop {
            for file in &self.tree.nodes[holder.node].module.files {
                let config = ConfigFile::of(file);
                let mut others =
                    config.body.blocks.iter().filter(|it| matches!(it.kind.as_str(), "import" | "moved" | "check"));
                let names = |block: &&Arc<Block>| mentions(file, block, &suffix);
                if let Some(block) = others.find(names) {
                    return Err(Refusal(format!("a `{}` block in {} names `{suffix}`", block.kind, file.name())));
                }
            }
            let Some(call) = self.tree.nodes[holder.node].call else { return Ok(()) };
            (suffix, holder) = (format!("{}.{suffix}", self.tree.declaration(call).address), call);
        }
    }

    /// A name that, after `prefix`, is a new address in each of the modules.
    pub fn unused_name(&self, nodes: &[usize], prefix: &str, wanted: &str) -> String {
        unused_name(wanted, |name| nodes.iter().any(|node| self.tree.find(*node, &format!("{prefix}{name}")).is_some()))
    }
}

/// `wanted`, or that with a number.
pub fn unused_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{wanted}_{number}"));
    [wanted.to_owned()].into_iter().chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

/// By its text, since the addresses in these blocks are not references.
fn mentions(file: &SourceFile, block: &Block, address: &str) -> bool {
    // Where something moved from, there is nothing left of it.
    let part = block.body.expr("to").filter(|_| block.kind == "moved").map_or(block.braces, |to| to.span);
    let without_keys: String = file.text[part.range()].split(['[', ']']).step_by(2).collect();
    let mut words = without_keys.split(|it: char| !it.is_alphanumeric() && !"._-".contains(it));
    words.any(|word| word.strip_prefix(address).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}
