//! Makefiles, Taskfiles and CI workflows, as named lists of shell commands.

mod ci;
mod make;
mod task;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_syntax::{SourceFile, Span, Text, Value};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::Shell;
use super::arguments::{Arguments, known};
use crate::Context;

#[derive(Default)]
pub(crate) struct Recipes {
    pub recipes: Vec<Recipe>,
}

/// A target, a task or a job.
pub(crate) struct Recipe {
    pub name: SmolStr,
    actions: Vec<Action>,
}

enum Action {
    /// Another recipe of the file.
    Recipe(SmolStr),
    /// Runs in a shell of its own.
    Script { script: Text, folder: Option<Text>, environment: Vec<(SmolStr, Text)>, is_certain: bool },
    /// Something that may change the cluster, and is no script.
    Opaque(Span),
}

impl Recipes {
    pub fn is_file(path: &Path) -> bool {
        let name = path.file_name().and_then(|it| it.to_str()).unwrap_or_default();
        make::NAMES.contains(&name) || task::NAMES.contains(&name) || ci::is_file(path)
    }

    /// The recipes of a file that [`Recipes::is_file`], and the folder in which they run.
    pub fn read(file: &SourceFile, cx: &Context) -> (Recipes, PathBuf) {
        if ci::is_file(&file.path) {
            return ci::read(file);
        }
        let recipes = if task::NAMES.contains(&file.name()) { task::read(file) } else { make::read(file, &[], cx) };
        (recipes, file.folder().to_owned())
    }
}

impl Shell<'_> {
    pub fn run_recipe(&mut self, recipes: &Recipes, name: &str) {
        self.run_once(recipes, name, &mut FxHashSet::default());
    }

    fn run_once(&mut self, recipes: &Recipes, name: &str, done: &mut FxHashSet<SmolStr>) {
        if self.nesting >= super::NESTING || !done.insert(name.into()) {
            return;
        }
        self.nesting += 1;
        for action in recipes.recipes.iter().filter(|it| it.name == name).flat_map(|it| &it.actions) {
            match action {
                Action::Recipe(name) => self.run_once(recipes, name, done),
                Action::Opaque(span) => {
                    self.span = *span;
                    self.lose_track("this step is not a script that could be followed");
                }
                Action::Script { script, folder, environment, is_certain } => self.in_subshell(|shell| {
                    if let Some(folder) = folder {
                        shell.scope.folders = shell.locate(folder).into_iter().collect();
                    }
                    shell
                        .scope
                        .variables
                        .extend(environment.iter().map(|(name, it)| (name.clone(), [it.clone()].into())));
                    if *is_certain { shell.run_text(script) } else { shell.maybe(|shell| shell.run_text(script)) }
                }),
            }
        }
        self.nesting -= 1;
    }

    pub(super) fn make(&mut self, words: &[Text]) {
        let arguments = Arguments::parse(words, "-C --directory -f --file");
        let (settings, targets): (Vec<Text>, Vec<Text>) =
            arguments.operands.iter().cloned().partition(|it| it.as_str().contains('='));
        let names = known(arguments.value("-f --file")).map_or(make::NAMES.to_vec(), |it| vec![it]);
        let file = self.find_in(arguments.value("-C --directory"), &names);
        self.run_recipes(file.map(|it| (make::read(&it, &settings, self.cx), it)), &targets, None);
    }

    pub(super) fn task(&mut self, words: &[Text]) {
        let arguments = Arguments::parse(words, "-d --dir -t --taskfile");
        let tasks: Vec<Text> = arguments.operands.iter().filter(|it| !it.as_str().contains('=')).cloned().collect();
        let names = known(arguments.value("-t --taskfile")).map_or(task::NAMES.to_vec(), |it| vec![it]);
        let file = self.find_in(arguments.value("-d --dir"), &names);
        self.run_recipes(file.map(|it| (task::read(&it), it)), &tasks, Some("default"));
    }

    fn find_in(&self, folder: Option<&Text>, names: &[&str]) -> Option<Arc<SourceFile>> {
        let folder = if folder.is_some() { known(folder)? } else { "." };
        let path = names.iter().find_map(|name| self.locate(&Text::computed(&format!("{folder}/{name}"), self.span)));
        self.cx.reader.peek(&path?).ok()
    }

    /// With no `default`, the first recipe is.
    fn run_recipes(&mut self, found: Option<(Recipes, Arc<SourceFile>)>, names: &[Text], default: Option<&str>) {
        let Some((recipes, file)) = found else { return self.lose_track("its recipes could not be found") };
        let default = default.or(recipes.recipes.first().map(|it| it.name.as_str())).filter(|_| names.is_empty());
        self.trace.calls.push(file.path.clone());
        self.in_subshell(|shell| {
            shell.scope.folders = [file.folder().to_owned()].into();
            for name in names.iter().map(Text::as_str).chain(default) {
                if recipes.recipes.iter().any(|it| it.name == name) {
                    shell.run_recipe(&recipes, name);
                } else {
                    shell.lose_track("its recipe could not be found");
                }
            }
        });
    }
}

/// Replaces each `open` ... `}}` in `text` by what `value_of` gives for its content, or else by a hole.
fn interpolate(text: &Text, open: &str, value_of: impl Fn(&str) -> Option<Text>) -> Text {
    let (mut result, mut rest) = (Text::default(), text.as_str());
    while let Some((before, (expression, after))) =
        rest.split_once(open).and_then(|(a, b)| Some((a, b.split_once("}}")?)))
    {
        result.push_text(&text.part(before));
        match value_of(expression.trim()) {
            Some(value) => result.push_text(&value),
            None => result.push_hole(Default::default(), text.part(expression).span_of(0..expression.len())),
        }
        rest = after;
    }
    result.push_text(&text.part(rest));
    result
}

/// A scalar of a YAML file as text that keeps its place.
fn text_of(value: &Value, file: &SourceFile) -> Option<Text> {
    let printed = || {
        Some(Text::computed(&value.to_json().filter(|it| it.is_number() || it.is_boolean())?.to_string(), value.span))
    };
    value.as_str().map(|string| Text::embedded(string, value.span, &file.text)).or_else(printed)
}
