//! Keeps the paths in a declaration pointing at the same files from its new folder.

use kubestage_syntax::hcl::{Attribute, Body, Expr, ExprKind, For, Part, edit};
use kubestage_syntax::{SourceFile, Span};

use super::{Refusal, Split};
use crate::terraform::config::{Kind, is_json};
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
        let (mut anchors, mut paths, mut patterns, mut loops) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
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
                ExprKind::Variable(_, steps) if is_anchor(expr) => {
                    anchors.extend(steps.first().and_then(|it| it.attribute()).map(|it| (expr.span, it)))
                }
                ExprKind::Call { name, arguments, .. }
                    if name.starts_with("file") || name == "templatefile" || name == "abspath" =>
                {
                    paths.extend(arguments.first().map(|it| (it, IsPath::Surely)));
                    patterns.extend(arguments.get(1).filter(|_| name == "fileset").map(|it| it.span));
                }
                ExprKind::For { over, .. } => loops.push((expr.span, &**over)),
                _ => {}
            });
        }
        for (span, anchor) in anchors {
            // A pattern starts from the folder before it, which is rebased, so the pattern has to keep its value.
            if anchor != "cwd" && patterns.iter().any(|pattern| pattern.contains(span)) && !is_json(&file) {
                let value = if anchor == "module" { &tree.nodes[place.node].written_path } else { "." };
                self.stages[stage].draft.replace(span, edit::quote(value));
                continue;
            }
            let way = if anchor == "module" { to_module.as_str() } else { ".." };
            let way = edit::quote(way).trim_matches('"').to_owned();
            if file.text[..span.start as usize].ends_with("${") && file.text[span.end as usize..].starts_with('}') {
                self.stages[stage].draft.replace(span.at_end().shifted(1), format!("/{way}"));
            } else {
                self.stages[stage].draft.replace(span, format!("\"${{path.{anchor}}}/{way}\""));
            }
        }
        for (path, is_path) in paths {
            let is_relative = match collection_behind(path, &loops) {
                Some(collection) => self.are_relative(place, collection, 0),
                None => self.is_relative(place, path, is_path, 0),
            };
            if is_relative {
                self.rebase_relative(stage, &file, path);
            }
        }
        Ok(())
    }

    /// Puts `../` before a path that starts from the working folder. A local in it stays, since it may be a name too.
    fn rebase_relative(&mut self, stage: usize, file: &SourceFile, path: &Expr) {
        let (written, draft) = (&file.text[path.span.range()], &mut self.stages[stage].draft);
        if matches!(path.kind, ExprKind::Variable(..)) {
            let quote = if is_json(file) { "\\\"" } else { "\"" };
            draft.replace(path.span, format!("{quote}../${{{written}}}{quote}"));
        } else if let Some(content) = written.trim_start_matches('\\').strip_prefix('"') {
            let start = path.span.end as usize - content.len();
            draft.replace(Span::new(file.id, start..start + if content.starts_with("./") { 2 } else { 0 }), "../");
        }
    }

    fn are_relative(&self, place: Place, paths: &Expr, depth: usize) -> bool {
        match &paths.kind {
            ExprKind::Tuple(items) => items.iter().all(|it| self.is_relative(place, it, IsPath::Surely, depth)),
            ExprKind::Call { name, arguments, .. } => match (name.as_str(), &arguments[..]) {
                ("fileset", _) => true,
                ("toset" | "tolist" | "sort", [list]) => self.are_relative(place, list, depth),
                _ => false,
            },
            _ => self.local_behind(place, paths, depth).is_some_and(|it| self.are_relative(place, it, depth + 1)),
        }
    }

    fn local_behind(&self, place: Place, expr: &Expr, depth: usize) -> Option<&Expr> {
        let ExprKind::Variable(root, steps) = &expr.kind else { return None };
        let [step] = &steps[..] else { return None };
        let name = step.attribute().filter(|_| root == "local" && depth < DEEPEST_LOCAL)?;
        let tree = self.editor.tree;
        Some(&tree.declaration(tree.find(place.node, &format!("local.{name}"))?).local.as_ref()?.value)
    }

    fn is_relative(&self, place: Place, path: &Expr, is_path: IsPath, depth: usize) -> bool {
        let (tree, session) = (self.editor.tree, &self.evaluation.session);
        let starts_relative = |start: &str| {
            let first = start.trim_start_matches("./").split('/').next().unwrap_or_default();
            let is_on_disk =
                || first.contains('*') || first == ".." || session.cx.reader.resolve(&session.path(first)).is_some();
            let is_absolute = start.starts_with(['/', '~', '\\']) || first.contains(':');
            !is_absolute && !start.is_empty() && (is_path == IsPath::Surely || is_on_disk())
        };
        match &path.kind {
            ExprKind::Literal(value) => value.as_str().is_some_and(starts_relative),
            ExprKind::Template(parts) => match parts.first() {
                Some(Part::Literal(start)) => starts_relative(start.as_str()),
                Some(Part::Interpolation(start)) => self.is_relative(place, start, is_path, depth),
                _ => false,
            },
            _ if let Some(local) = self.local_behind(place, path, depth) => {
                self.is_relative(place, local, is_path, depth + 1)
            }
            ExprKind::Variable(name, _) if place.node == 0 && (name == "var" || name == "each") => {
                // A data source lists its matches with the folders of its pattern, which is rebased already.
                let is_listed =
                    tree.declaration(place).references.iter().any(|it| it.is_meta() && it.address.starts_with("data."));
                let value = self.evaluation.sites(place).into_iter().next().and_then(|site| {
                    let repetition = self.evaluation.repetition(site);
                    Some(self.evaluation.within(site, repetition.instances.first()?, |it| it.eval(path)))
                });
                let is_anchored =
                    |start: &str| name == "each" && start.starts_with("./") && self.repeats_over_anchor(place);
                !is_listed
                    && value.is_some_and(|it| it.as_str().is_some_and(|it| starts_relative(it) && !is_anchored(it)))
            }
            _ => false,
        }
    }

    /// Whether `for_each` or a local behind it has `path.module` or its like, which is rebased where it stands.
    fn repeats_over_anchor(&self, place: Place) -> bool {
        let (tree, declaration) = (self.editor.tree, self.editor.tree.declaration(place));
        let has_anchor = |attribute: &Attribute| {
            let mut is_found = false;
            attribute.value.walk(&mut |expr| is_found |= is_anchor(expr));
            is_found
        };
        let references = declaration.references.iter().filter(|it| it.argument == "for_each");
        let inputs = references.filter_map(|it| tree.target(place.node, it));
        let local = |place: Place| tree.declaration(place).local.as_ref();
        declaration.repetition().is_some_and(has_anchor)
            || tree.search(inputs, |it| local(it).is_some(), |it| local(it).is_some_and(|it| has_anchor(it))).is_some()
    }
}

/// What the innermost loop goes through, if `path` is that loop's item. `loops` has each one after those around it.
fn collection_behind<'a>(path: &Expr, loops: &[(Span, &'a For)]) -> Option<&'a Expr> {
    let ExprKind::Variable(name, steps) = &path.kind else { return None };
    let binds = |(span, over): &&(Span, &For)| span.contains(path.span) && over.value == *name && steps.is_empty();
    loops.iter().rfind(binds).map(|(_, over)| &over.collection)
}

fn is_anchor(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Variable(name, _) if name == "path")
}

fn collect_arguments<'a>(body: &'a Body, is_chosen: &dyn Fn(&str) -> bool, arguments: &mut Vec<&'a Attribute>) {
    arguments.extend(body.attributes.iter().filter(|it| is_chosen(&it.name)).map(|it| &**it));
    body.blocks
        .iter()
        .filter(|it| is_chosen(&it.kind))
        .for_each(|block| collect_arguments(&block.body, &|_| true, arguments));
}
