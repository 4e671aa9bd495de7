//! The edits that repairs are made of, in Terraform's native syntax and in JSON.

use std::sync::Arc;

use kubestage_syntax::edit::{indentation, line_end};
use kubestage_syntax::hcl::{ExprKind, edit};
use kubestage_syntax::{SourceFile, Span, TextEdit};

use crate::Context;
use crate::terraform::config::{Kind, is_json};
use crate::terraform::tree::{Place, Tree};

pub struct Editor<'a> {
    pub tree: &'a Tree,
    pub cx: &'a Context<'a>,
}

impl Editor<'_> {
    /// The file of a declaration, if it is the user's own and parses.
    pub fn file_of(&self, place: Place) -> Option<Arc<SourceFile>> {
        let (node, declaration) = (&self.tree.nodes[place.node], self.tree.declaration(place));
        let file = declaration.header.file;
        let is_editable = node.downloaded_at.is_none()
            && !declaration.block.is_broken
            && node.module.errors.iter().all(|it| it.span.file != file);
        self.cx.reader.file(file).ok().filter(|_| is_editable)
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
        let (place, file) = candidates.find_map(|place| Some((place, self.file_of(place).filter(is_own)?)))?;
        let end = line_end(&file.text, self.tree.declaration(place).block.braces.end as usize);
        Some(TextEdit::new(Span::new(file.id, end..end), &format!("\n\n{block}"), &file.text))
    }

    /// `wanted`, or that with a number, so that `prefix` and the name is a new address in each of the modules.
    pub fn unused_name(&self, nodes: &[usize], prefix: &str, wanted: &str) -> String {
        let mut candidates =
            (1..).map(|number| if number == 1 { wanted.to_owned() } else { format!("{wanted}_{number}") });
        let is_free =
            |name: &String| nodes.iter().all(|node| self.tree.find(*node, &format!("{prefix}{name}")).is_none());
        candidates.find(is_free).unwrap_or_default()
    }
}
