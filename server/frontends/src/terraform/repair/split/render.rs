//! Writes the files of a stage. Each declaration goes to a file named like the one it came from.

use std::collections::{BTreeMap, BTreeSet};

use kubestage_syntax::edit::line_end;
use kubestage_syntax::hcl::{self, Block};
use kubestage_syntax::{SourceFile, Span, TextEdit};
use serde_json::{Value as Json, json};

use super::{Refusal, Split};
use crate::terraform::config::is_json;
use crate::terraform::lower::automatic_variable_files;
use crate::terraform::repair::draft::own_lines;
use crate::terraform::repair::editor::unused_name;
use crate::terraform::tree::Place;

const CALL_ARGUMENTS: [&str; 5] = ["source", "count", "for_each", "depends_on", "providers"];

#[derive(Default)]
struct NewFile {
    blocks: Vec<String>,
    /// The `locals` block from which the last of `blocks` was taken.
    last_locals: Option<Span>,
    json: Json,
}

impl Split<'_> {
    pub(super) fn new_files(&mut self, stage: usize) -> Result<Vec<TextEdit>, Refusal> {
        let (tree, reader) = (self.editor.tree, self.editor.cx.reader);
        let included: Vec<Place> = self.stages[stage].included.iter().copied().collect();
        for &call in included.iter().filter(|place| self.layout.stage(**place).is_none()).collect::<Vec<_>>() {
            self.fit_call_to_mirror(stage, call)?;
        }
        let mut files: BTreeMap<(usize, String), NewFile> = BTreeMap::new();
        for node in included.iter().map(|place| place.node).collect::<BTreeSet<_>>() {
            for settings in &tree.nodes[node].module.settings {
                let file = reader.file(settings.header.file).map_err(|error| Refusal(error.to_string()))?;
                self.add_block(stage, &file, settings, files.entry((node, file.name().into())).or_default())?;
            }
        }
        for place in included {
            let (declaration, file) = (tree.declaration(place), self.editor.editable(place)?);
            let new = files.entry((place.node, file.name().into())).or_default();
            match &declaration.local {
                None => self.add_block(stage, &file, &declaration.block, new)?,
                Some(local) if is_json(&file) => {
                    new.json["locals"][local.name.as_str()] = self.json_of(stage, &file, local.value.span)?
                }
                Some(local) => {
                    let line = format!("  {}\n}}", self.text_with_comments(stage, &file, local.span()).trim_start());
                    match new.blocks.last_mut().filter(|_| new.last_locals == Some(declaration.block.header)) {
                        Some(block) => block.replace_range(block.len() - 1.., &line),
                        None => new.blocks.push(format!("locals {{\n{line}")),
                    }
                    new.last_locals = Some(declaration.block.header);
                }
            }
        }
        for (node, name, block) in &self.stages[stage].additions {
            let existing = reader.list(&tree.nodes[*node].folder);
            let is_taken =
                |stem: &str| stage == 0 && existing.iter().any(|it| it.name == format!("{stem}.tf").as_str());
            let name = format!("{}.tf", unused_name(name.trim_end_matches(".tf"), is_taken));
            files.entry((*node, name)).or_default().blocks.push(block.clone());
        }
        self.add_variable_files(stage, &mut files);

        let model = tree.nodes[0].module.files.first().map_or("", |file| &file.text);
        let create = |((node, name), new): ((usize, String), NewFile)| {
            let text =
                if new.json.is_null() { hcl::align(&new.blocks.join("\n\n")) } else { format!("{:#}", new.json) };
            let path = format!("{}/{name}", self.folder_of(stage, node));
            let edit = reader
                .create(&tree.nodes[0].folder.join(&path), String::new())
                .ok_or_else(|| Refusal(format!("{path} cannot be made")))?;
            Ok(TextEdit::new(edit.span, &format!("{}\n", text.replace("\r\n", "\n")), model))
        };
        files.into_iter().map(create).collect()
    }

    /// A mirror takes only the variables that it uses, and the values of earlier stages.
    fn fit_call_to_mirror(&mut self, stage: usize, call: Place) -> Result<(), Refusal> {
        let (tree, file) = (self.editor.tree, self.editor.editable(call)?);
        let (block, stage) = (&tree.declaration(call).block, &mut self.stages[stage]);
        if is_json(&file) || !file.text[block.braces.range()].contains('\n') {
            return Err(Refusal(format!(
                "`{}` has to be parted, and is written in JSON or on one line",
                tree.declaration(call).address
            )));
        }
        let variable = |name: &str| tree.find(tree.callee_node(call)?, &format!("var.{name}"));
        let is_used = |name: &str| {
            CALL_ARGUMENTS.contains(&name) || variable(name).is_some_and(|it| stage.included.contains(&it))
        };
        for unused in block.body.attributes.iter().filter(|it| !is_used(&it.name)).collect::<Vec<_>>() {
            stage.draft.remove(&file, unused.name_span, unused.span());
        }
        let added: String =
            stage.arguments.iter().filter(|(it, _)| *it == call).map(|(_, line)| format!("\n  {line}")).collect();
        if let Some(source) = block.body.attribute("source").filter(|_| !added.is_empty()) {
            let end = line_end(&file.text, source.value.span.end as usize);
            stage.draft.add(TextEdit::new(Span::new(file.id, end..end), &format!("\n{added}"), &file.text));
        }
        Ok(())
    }

    fn add_block(&self, stage: usize, file: &SourceFile, block: &Block, new: &mut NewFile) -> Result<(), Refusal> {
        new.last_locals = None;
        if !is_json(file) {
            new.blocks.push(self.text_with_comments(stage, file, block.span()));
            return Ok(());
        }
        let slot =
            block.labels.iter().fold(&mut new.json[block.kind.as_str()], |json, label| &mut json[label.as_str()]);
        let body = self.json_of(stage, file, block.braces)?;
        match slot.take() {
            Json::Null => *slot = body,
            Json::Array(earlier) => *slot = earlier.into_iter().chain([body]).collect(),
            earlier => *slot = json!([earlier, body]),
        }
        Ok(())
    }

    fn text_with_comments(&self, stage: usize, file: &SourceFile, span: Span) -> String {
        self.stages[stage]
            .draft
            .text_of(file, own_lines(&file.text, span).unwrap_or(span.range()))
            .trim_end()
            .to_owned()
    }

    fn json_of(&self, stage: usize, file: &SourceFile, span: Span) -> Result<Json, Refusal> {
        let text = self.stages[stage].draft.text_of(file, span.range());
        serde_json::from_str(&text)
            .map_err(|_| Refusal(format!("a path or reference in {} cannot be rewritten in JSON", file.name())))
    }

    /// Copies the values of the stage's variables. A sensitive one is not copied to a second file.
    fn add_variable_files(&self, stage: usize, files: &mut BTreeMap<(usize, String), NewFile>) {
        let tree = self.editor.tree;
        let is_wanted = |name: &str| {
            let variable = tree.find(0, &format!("var.{name}")).filter(|it| self.stages[stage].included.contains(it));
            variable.is_some_and(|it| tree.declaration(it).block.body.attribute("sensitive").is_none())
        };
        for file in automatic_variable_files(&self.evaluation.session) {
            let mut new = NewFile::default();
            if is_json(&file) {
                for entry in file
                    .yaml()
                    .iter()
                    .flat_map(|document| document.value.entries())
                    .filter(|entry| is_wanted(&entry.key))
                {
                    new.json[entry.key.as_str()] = entry.value.to_json().unwrap_or_default();
                }
            } else {
                let parsed = hcl::parse_file(&file);
                let wanted = parsed.body.attributes.iter().filter(|it| is_wanted(&it.name));
                let lines: Vec<String> = wanted.map(|it| self.text_with_comments(stage, &file, it.span())).collect();
                new.blocks.extend((!lines.is_empty()).then(|| lines.join("\n")));
            }
            if !new.blocks.is_empty() || !new.json.is_null() {
                files.insert((0, file.name().into()), new);
            }
        }
    }
}
