//! Keeps the paths in a declaration pointing at the same files from its new folder.

use kubestage_syntax::Span;
use kubestage_syntax::hcl::{Attribute, Body, Expr, ExprKind, Part, edit};

use super::{Refusal, Split};
use crate::terraform::config::Kind;
use crate::terraform::tree::{Place, join_written};

/// Arguments that take a path from the working folder, and those that may take something else.
const PATH_ARGUMENTS: [&str; 2] = ["config_path", "working_dir"];
const POSSIBLE_PATH_ARGUMENTS: [&str; 4] = ["chart", "filename", "path", "pattern"];
/// Through how many locals a path is followed.
const DEEPEST_LOCAL: usize = 8;

/// Whether a string is a path even if nothing is there, as with a key file that is not committed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IsPath {
    Surely,
    IfOnDisk,
}

impl Split<'_> {
    /// Where a stage keeps its version of a module, from the original root.
    pub(super) fn folder_of(&self, stage: usize, node: usize) -> String {
        let tree = self.editor.tree;
        let mut calls: Vec<&str> = tree.calls_above(node).map(|call| tree.declaration(call).name()).collect();
        calls.reverse();
        match stage {
            0 => tree.nodes[node].written_path.clone(),
            _ => {
                calls.iter().fold(self.stages[stage].folder.clone(), |folder, call| format!("{folder}/modules/{call}"))
            }
        }
    }

    pub(super) fn rebase_paths(
        &mut self,
        stage: usize,
        place: Place,
        is_chosen: &impl Fn(&str) -> bool,
    ) -> Result<(), Refusal> {
        let (tree, declaration, file) =
            (self.editor.tree, self.editor.tree.declaration(place), self.editor.editable(place)?);
        let depth = self.folder_of(stage, place.node).split('/').count();
        let to_module = join_written(&"../".repeat(depth), &tree.nodes[place.node].written_path);
        if let Some(source) = declaration.block.body.expr("source").filter(|_| declaration.kind == Kind::Module) {
            let moved = match self.layout.stage(place) {
                None => Some(format!("./modules/{}", declaration.name())),
                Some(_) => declaration.local_source().map(|source| join_written(&to_module, source)),
            };
            moved.into_iter().for_each(|moved| self.stages[stage].draft.replace(source.span, edit::quote(&moved)));
        }
        let mut arguments: Vec<&Attribute> = Vec::new();
        match &declaration.local {
            Some(local) => arguments.push(local),
            None => collect_arguments(&declaration.block.body, is_chosen, &mut arguments),
        }
        let (mut anchors, mut paths) = (Vec::new(), Vec::new());
        for argument in arguments {
            let (name, value) = (argument.name.as_str(), &argument.value);
            if !matches!(declaration.kind, Kind::Local | Kind::Module) {
                let is_local_file = name == "filename" && declaration.type_name().starts_with("local_");
                if PATH_ARGUMENTS.contains(&name) || is_local_file {
                    paths.push((value, IsPath::Surely));
                } else if POSSIBLE_PATH_ARGUMENTS.contains(&name) {
                    paths.push((value, IsPath::IfOnDisk));
                }
            }
            let state = value.member("path").filter(|_| declaration.is(Kind::Data, "terraform_remote_state"));
            paths.extend(state.map(|it| (it, IsPath::IfOnDisk)));
            let kubeconfig = value.member("config_path").filter(|_| declaration.kind == Kind::Provider);
            paths.extend(kubeconfig.map(|it| (it, IsPath::Surely)));
            argument.value.walk(&mut |expr| match &expr.kind {
                ExprKind::Variable(name, steps) if name == "path" => {
                    anchors.extend(steps.first().and_then(|it| it.attribute()).map(|it| (expr.span, it)))
                }
                ExprKind::Call { name, arguments, .. }
                    if name.starts_with("file") || name == "templatefile" || name == "abspath" =>
                {
                    paths.extend(arguments.first().map(|it| (it, IsPath::Surely)))
                }
                _ => {}
            });
        }
        for (span, anchor) in anchors {
            let way = if anchor == "module" { to_module.as_str() } else { ".." };
            let way = edit::quote(way).trim_matches('"').to_owned();
            if file.text[..span.start as usize].ends_with("${") && file.text[span.end as usize..].starts_with('}') {
                self.stages[stage].draft.replace(span.at_end().shifted(1), format!("/{way}"));
            } else {
                self.stages[stage].draft.replace(span, format!("\"${{path.{anchor}}}/{way}\""));
            }
        }
        paths.into_iter().for_each(|(path, is_path)| self.rebase_relative(stage, place, path, is_path, 0));
        Ok(())
    }

    /// Puts `../` before a path that starts from the working folder, at the place where it starts.
    fn rebase_relative(&mut self, stage: usize, place: Place, path: &Expr, is_path: IsPath, depth: usize) {
        let (tree, session) = (self.editor.tree, &self.evaluation.session);
        let is_relative_path = |start: &str| {
            let first = start.trim_start_matches("./").split('/').next().unwrap_or_default();
            let is_on_disk =
                || first.contains('*') || first == ".." || session.cx.reader.resolve(&session.path(first)).is_some();
            let is_absolute = start.starts_with(['/', '~', '\\']) || first.contains(':');
            !is_absolute && !start.is_empty() && (is_path == IsPath::Surely || is_on_disk())
        };
        let inside_quote = Span { start: path.span.start + 1, end: path.span.start + 1, ..path.span };
        let prefix = |start: &str| {
            (
                Span { end: inside_quote.end + if start.starts_with("./") { 2 } else { 0 }, ..inside_quote },
                "../".to_owned(),
            )
        };
        let edit = match &path.kind {
            ExprKind::Literal(value) => value.as_str().filter(|it| is_relative_path(it)).map(prefix),
            ExprKind::Template(parts) => match parts.first() {
                Some(Part::Literal(start)) if start.span_of(0..0) == inside_quote => {
                    Some(start.as_str()).filter(|it| is_relative_path(it)).map(prefix)
                }
                Some(Part::Interpolation(start)) => return self.rebase_relative(stage, place, start, is_path, depth),
                _ => None,
            },
            ExprKind::Variable(name, steps) if name == "local" && steps.len() == 1 && depth < DEEPEST_LOCAL => {
                let local = steps[0].attribute().and_then(|name| tree.find(place.node, &format!("local.{name}")));
                let value = local.and_then(|it| tree.declaration(it).local.as_ref());
                return value
                    .into_iter()
                    .for_each(|local| self.rebase_relative(stage, place, &local.value, is_path, depth + 1));
            }
            ExprKind::Variable(name, _) if name == "var" || name == "each" => {
                // A data source lists its matches with the folders of its pattern, which is rebased already.
                let is_listed =
                    tree.declaration(place).references.iter().any(|it| it.is_meta() && it.address.starts_with("data."));
                let site = self.evaluation.sites(place).into_iter().next();
                let value = site.and_then(|site| {
                    Some(
                        self.evaluation
                            .within(site, self.evaluation.repetition(site).instances.first()?, |it| it.eval(path)),
                    )
                });
                let is_relative = place.node == 0
                    && !is_listed
                    && value.is_some_and(|value| value.as_str().is_some_and(is_relative_path));
                let file = self.editor.file_of(place).filter(|_| is_relative);
                file.map(|file| (path.span, format!("\"../${{{}}}\"", &file.text[path.span.range()])))
            }
            _ => None,
        };
        edit.into_iter().for_each(|(span, text)| self.stages[stage].draft.replace(span, text));
    }
}

fn collect_arguments<'a>(body: &'a Body, is_chosen: &dyn Fn(&str) -> bool, arguments: &mut Vec<&'a Attribute>) {
    arguments.extend(body.attributes.iter().filter(|it| is_chosen(&it.name)).map(|it| &**it));
    body.blocks
        .iter()
        .filter(|it| is_chosen(&it.kind))
        .for_each(|block| collect_arguments(&block.body, &|_| true, arguments));
}
