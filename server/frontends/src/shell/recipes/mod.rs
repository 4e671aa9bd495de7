//! Makefiles, Taskfiles and CI workflows, as named lists of shell commands.

mod ci;
mod make;
mod task;

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use kubestage_syntax::limits::Budget;
use kubestage_syntax::{SourceFile, Span, Text, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::arguments::{Arguments, known};
use super::{Shell, Trace, work};
use crate::Context;

#[derive(Default)]
pub(crate) struct Recipes {
    recipes: Vec<Recipe>,
    /// A Makefile may have several rules for one target.
    positions: FxHashMap<SmolStr, Vec<usize>>,
}

/// A target, a task or a job.
struct Recipe {
    name: SmolStr,
    actions: Vec<Action>,
}

enum Action {
    /// Another recipe of the file.
    Recipe(SmolStr),
    /// Runs in a shell of its own.
    Script { script: Text, folder: Option<Text>, environment: Arc<[(SmolStr, Text)]>, is_certain: bool },
    /// Something that may change the cluster, and is no script.
    Opaque(Span),
}

impl Recipes {
    pub fn is_file(path: &Path) -> bool {
        let name = path.file_name().and_then(|it| it.to_str()).unwrap_or_default();
        make::NAMES.contains(&name) || task::NAMES.contains(&name) || ci::is_file(path)
    }

    /// What each recipe does, of a file that [`Recipes::is_file`].
    pub fn traces(file: &SourceFile, cx: &Context) -> Vec<(SmolStr, Trace)> {
        let budget = Rc::new(work::budget());
        let (recipes, folder) = match file.name() {
            _ if ci::is_file(&file.path) => ci::read(file, &budget),
            name if task::NAMES.contains(&name) => (task::read(file, &budget), file.folder().to_owned()),
            _ => (make::read(file, &[], &budget, cx), file.folder().to_owned()),
        };
        let mut traces = Vec::new();
        // A file that is too much to read has no recipe to say so.
        let whole = budget.is_spent().then(|| SmolStr::new(file.name()));
        for name in whole.iter().chain(recipes.recipes.iter().map(|it| &it.name)) {
            let mut shell =
                Shell { budget: budget.clone(), ..Shell::new(vec![folder.clone()], file.span().at_start(), cx) };
            shell.run_recipe(&recipes, name);
            traces.push((name.clone(), shell.trace));
            if budget.is_spent() {
                break;
            }
        }
        traces
    }

    fn new(recipes: Vec<Recipe>) -> Recipes {
        let mut positions: FxHashMap<SmolStr, Vec<usize>> = FxHashMap::default();
        recipes.iter().enumerate().for_each(|(at, recipe)| positions.entry(recipe.name.clone()).or_default().push(at));
        Recipes { recipes, positions }
    }

    fn actions_of(&self, name: &str) -> impl Iterator<Item = &Action> {
        self.positions.get(name).into_iter().flatten().flat_map(|at| &self.recipes[*at].actions)
    }
}

impl Shell<'_> {
    fn run_recipe(&mut self, recipes: &Recipes, name: &str) {
        self.run_once(recipes, name, &mut FxHashSet::default());
    }

    fn run_once(&mut self, recipes: &Recipes, name: &str, done: &mut FxHashSet<SmolStr>) {
        if self.nesting >= super::NESTING || self.budget.is_spent() {
            return self.give_up();
        }
        if !done.insert(name.into()) {
            return;
        }
        self.nesting += 1;
        for action in recipes.actions_of(name) {
            match action {
                _ if self.has_given_up || !self.budget.spend(work::STATEMENT) => self.give_up(),
                Action::Recipe(name) => self.run_once(recipes, name, done),
                Action::Opaque(span) => {
                    self.span = *span;
                    self.lose_track("this step is not a script that could be followed");
                }
                Action::Script { script, folder, environment, is_certain } => self.in_subshell(|shell| {
                    if let Some(folder) = folder {
                        shell.scope.folders = shell.locate(folder).into_iter().collect();
                    }
                    for (name, value) in environment.iter() {
                        shell.budget.spend(work::NAME + value.size());
                        shell.scope.variables.insert(name.clone(), [value.clone()].into());
                    }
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
        self.run_recipes(file.map(|it| (make::read(&it, &settings, &self.budget, self.cx), it)), &targets, None);
    }

    pub(super) fn task(&mut self, words: &[Text]) {
        let arguments = Arguments::parse(words, "-d --dir -t --taskfile");
        let tasks: Vec<Text> = arguments.operands.iter().filter(|it| !it.as_str().contains('=')).cloned().collect();
        let names = known(arguments.value("-t --taskfile")).map_or(task::NAMES.to_vec(), |it| vec![it]);
        let file = self.find_in(arguments.value("-d --dir"), &names);
        self.run_recipes(file.map(|it| (task::read(&it, &self.budget), it)), &tasks, Some("default"));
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
                if recipes.positions.contains_key(name) {
                    shell.run_recipe(&recipes, name);
                } else {
                    shell.lose_track("its recipe could not be found");
                }
            }
        });
    }
}

/// Replaces each `open` ... `}}` in `text` by what `value_of` gives for its content, or else by a hole.
fn interpolate(text: &Text, open: &str, budget: &Budget, value_of: impl Fn(&str) -> Option<Text>) -> Text {
    let (mut result, mut rest) = (Text::default(), text.as_str());
    while let Some((before, (expression, after))) =
        rest.split_once(open).and_then(|(a, b)| Some((a, b.split_once("}}")?)))
    {
        result.push_text(&text.part(before));
        let value = budget.spend(work::STATEMENT).then(|| value_of(expression.trim())).flatten();
        match value.filter(|it| budget.spend(it.size())) {
            Some(value) => result.push_text(&value),
            None => result.push_hole(Default::default(), text.part(expression).span_of(0..expression.len())),
        }
        rest = after;
    }
    result.push_text(&text.part(rest));
    result
}

/// A scalar of a YAML file as text that keeps its place.
fn text_of(value: &Value, file: &SourceFile, budget: &Budget) -> Option<Text> {
    budget.spend(work::STATEMENT + value.as_str().map_or(0, str::len)).then_some(())?;
    let printed = || {
        Some(Text::computed(&value.to_json().filter(|it| it.is_number() || it.is_boolean())?.to_string(), value.span))
    };
    value.as_str().map(|string| Text::embedded(string, value.span, &file.text)).or_else(printed)
}
