//! Follows shell scripts as far as they can be worked out, without running them.

mod arguments;
mod cluster;
mod expand;
mod filters;
mod helm;
mod programs;
mod recipes;
mod stream;
mod syntax;
mod work;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use kubestage_model::{Finding, Presence, Unit};
use kubestage_syntax::limits::Budget;
use kubestage_syntax::{SourceFile, Span, Text, normalize};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::Context;
pub(crate) use arguments::Arguments;
pub(crate) use cluster::VALUED as KUBECTL_OPTIONS;
pub(crate) use programs::mentions_cluster;
pub(crate) use recipes::Recipes;
use stream::{Chunk, Stream};
use syntax::{Redirect, Statement};

/// Statements that are followed in one run, loops and calls included.
const STATEMENTS: usize = 20_000;
/// Nesting of statements, with functions, scripts and targets that call each other.
const NESTING: usize = 150;
/// Candidates for the working folder.
const FOLDERS: usize = 64;

/// A command as it is run.
#[derive(Clone, Debug)]
pub struct Command {
    /// Starts with the program. A word may have holes.
    pub words: Vec<Text>,
    /// Several where it is not known from which folder the script is started, the likeliest first.
    pub folders: Arc<[PathBuf]>,
    pub span: Span,
}

/// What a script does.
#[derive(Default)]
pub(crate) struct Trace {
    /// A unit for each command that changes the cluster, in order and with no edges yet.
    pub steps: Vec<Unit>,
    pub findings: Vec<Finding>,
    /// The commands of programs that are not part of the shell.
    pub commands: Vec<Command>,
    /// The scripts that it calls.
    pub calls: Vec<Arc<Path>>,
}

pub(crate) struct Shell<'a> {
    cx: &'a Context<'a>,
    pub trace: Trace,
    scope: Scope,
    /// The files that the script has written.
    written: FxHashMap<PathBuf, Stream>,
    /// The aliases of `helm repo add`.
    repositories: FxHashMap<String, String>,
    context: Option<SmolStr>,
    /// The condition that decides whether the current statement runs, or whether its failure matters.
    doubt: Option<Span>,
    /// An `exit` or a `return` is under way.
    is_leaving: bool,
    has_given_up: bool,
    statements: usize,
    /// Shared with the other recipes of the file.
    budget: Rc<Budget>,
    nesting: usize,
    /// The latest command.
    span: Span,
    input: Stream,
    output: Stream,
}

/// What a subshell cannot change.
#[derive(Clone)]
struct Scope {
    /// `@` holds the arguments.
    variables: FxHashMap<SmolStr, Arc<[Text]>>,
    functions: FxHashMap<SmolStr, Arc<Statement>>,
    folders: Arc<[PathBuf]>,
}

impl Command {
    /// The name of the program's file.
    pub fn program(&self) -> &str {
        self.words.first().and_then(|it| it.as_str().rsplit('/').next()).unwrap_or_default()
    }
}

impl<'a> Shell<'a> {
    /// `folders` are those from which the script may be started.
    pub fn new(folders: Vec<PathBuf>, span: Span, cx: &'a Context<'a>) -> Shell<'a> {
        Shell {
            cx,
            trace: Trace::default(),
            scope: Scope { variables: FxHashMap::default(), functions: FxHashMap::default(), folders: folders.into() },
            written: FxHashMap::default(),
            repositories: FxHashMap::default(),
            context: None,
            doubt: None,
            is_leaving: false,
            has_given_up: false,
            statements: 0,
            budget: work::budget().into(),
            nesting: 0,
            span,
            input: Chunk::Unknown.into(),
            output: Stream::default(),
        }
    }

    pub fn run_text(&mut self, script: &Text) {
        let is_affordable = self.budget.spend(script.len() * work::PARSING);
        self.run(&if is_affordable { syntax::parse(script) } else { Statement::Block(Vec::new()) });
    }

    pub fn run_file(&mut self, file: &SourceFile) {
        let path: Arc<[Text]> = [Text::computed(&file.path.to_string_lossy(), self.span)].into();
        self.scope.variables.entry("0".into()).or_insert_with(|| path.clone());
        let outer = self.scope.variables.insert("BASH_SOURCE".into(), path);
        self.run(&file.parsed(|_| syntax::parse(&file.to_text())));
        self.scope.variables.extend(outer.map(|it| ("BASH_SOURCE".into(), it)));
        self.is_leaving = false;
    }

    fn run(&mut self, statement: &Statement) {
        if self.is_leaving || self.has_given_up {
            return;
        }
        self.statements += 1;
        if self.statements > STATEMENTS || self.nesting >= NESTING || !self.budget.spend(work::STATEMENT) {
            return self.give_up();
        }
        self.nesting += 1;
        self.run_unguarded(statement);
        self.nesting -= 1;
        if self.budget.is_spent() {
            self.give_up();
        }
    }

    /// Follows nothing from here on.
    fn give_up(&mut self) {
        if !std::mem::replace(&mut self.has_given_up, true) {
            self.lose_track("the script is too long or too deeply nested to follow");
        }
    }

    fn run_unguarded(&mut self, statement: &Statement) {
        match statement {
            Statement::Command { assignments, words, span } => {
                self.span = *span;
                let words: Vec<Text> = words.iter().flat_map(|word| self.expand(word)).collect();
                let outer = (!words.is_empty() && !assignments.is_empty()).then(|| self.saved_scope().variables);
                assignments.iter().for_each(|assignment| self.assign(assignment));
                self.span = *span;
                self.execute(&words);
                if let Some(variables) = outer {
                    self.scope.variables = variables;
                }
            }
            Statement::Block(statements) => statements.iter().for_each(|it| self.run(it)),
            Statement::Subshell(body) => self.in_subshell(|shell| shell.run(body)),
            Statement::Pipeline(stages) => {
                let outer = self.copy(&self.input);
                for stage in stages {
                    self.input = self.capture(|shell| shell.in_subshell(|shell| shell.run(stage)));
                }
                let output = std::mem::replace(&mut self.input, outer);
                self.output.extend(output);
            }
            Statement::And(pair) => {
                self.run(&pair[0]);
                if is_test(&pair[0]) { self.maybe(|shell| shell.run(&pair[1])) } else { self.run(&pair[1]) }
            }
            Statement::Or(pair) if gives_up(&pair[1]) => self.run(&pair[0]),
            Statement::Or(pair) => pair.iter().for_each(|it| self.maybe(|shell| shell.run(it))),
            Statement::Maybe(statements) => self.maybe(|shell| statements.iter().for_each(|it| shell.run(it))),
            Statement::Case { subject, arms } => {
                let subject = self.expand_whole(subject);
                for (patterns, body) in arms {
                    let patterns: Vec<Text> = patterns.iter().map(|it| self.expand_whole(it)).collect();
                    if subject.has_holes() || patterns.iter().any(Text::has_holes) {
                        self.maybe(|shell| shell.run(body));
                    } else if patterns.iter().any(|it| self.matches(it.as_str(), subject.as_str())) {
                        return self.run(body);
                    }
                }
            }
            Statement::For { variable, words, body } => {
                let values = match words.as_slice() {
                    [] => self.variable("@"),
                    words => words.iter().flat_map(|word| self.expand(word)).collect(),
                };
                for value in values.iter() {
                    self.scope.variables.insert(variable.clone(), [value.clone()].into());
                    self.run(body);
                }
            }
            Statement::Function { name, body } => drop(self.scope.functions.insert(name.clone(), body.clone())),
            Statement::Redirected { body, redirect } => self.run_redirected(body, redirect),
            Statement::Unparsed(text) if self.budget.spend(text.len()) && mentions_cluster(text.as_str()) => {
                self.span = text.span_of(0..text.len());
                self.lose_track("this part of the script is too large, or could not be parsed");
            }
            Statement::Unparsed(_) => {}
        }
    }

    fn run_redirected(&mut self, body: &Statement, redirect: &Redirect) {
        let input = match redirect {
            Redirect::FromText(word) => Chunk::text(self.expand_whole(word)).into(),
            Redirect::FromFile(word) => {
                let path = self.expand_whole(word);
                self.open(&path)
            }
            Redirect::ToFile { path, appends } => {
                let path = self.expand_whole(path);
                let mut content = if *appends { self.open(&path) } else { Stream::default() };
                content.extend(self.capture(|shell| shell.run(body)));
                return self.write(&path, content);
            }
        };
        let outer = std::mem::replace(&mut self.input, input);
        self.run(body);
        self.input = outer;
    }

    fn in_subshell(&mut self, run: impl FnOnce(&mut Self)) {
        if self.has_given_up {
            return;
        }
        let outer = self.saved_scope();
        run(self);
        (self.scope, self.is_leaving) = (outer, false);
    }

    fn saved_scope(&self) -> Scope {
        self.budget.spend((self.scope.variables.len() + self.scope.functions.len()) * work::NAME);
        self.scope.clone()
    }

    fn copy(&self, stream: &Stream) -> Stream {
        if self.budget.spend(stream.size()) { stream.clone() } else { Chunk::Unknown.into() }
    }

    fn capture(&mut self, run: impl FnOnce(&mut Self)) -> Stream {
        let outer = std::mem::take(&mut self.output);
        run(self);
        std::mem::replace(&mut self.output, outer)
    }

    /// Runs what may not run at all. Whatever it assigns is unknown afterwards.
    fn maybe(&mut self, run: impl FnOnce(&mut Self)) {
        let (doubt, before) = (self.doubt, self.saved_scope());
        self.doubt = Some(self.span);
        let output = self.capture(run);
        if !output.chunks.is_empty() {
            self.output.extend(Stream { chunks: vec![Chunk::Unknown], ..output });
        }
        (self.doubt, self.is_leaving) = (doubt, false);
        let unknown: Arc<[Text]> = [self.hole()].into();
        for (name, value) in &mut self.scope.variables {
            if before.variables.get(name).is_none_or(|old| !Arc::ptr_eq(old, value)) {
                *value = unknown.clone();
            }
        }
        if before.folders != self.scope.folders {
            let entered = self.scope.folders.first();
            let others = before.folders.iter().filter(|it| Some(*it) != entered);
            self.scope.folders = entered.into_iter().chain(others).take(FOLDERS).cloned().collect();
        }
    }

    /// The file or folder at `path`, if it is known and there.
    fn locate(&self, path: &Text) -> Option<PathBuf> {
        let mut candidates = self.scope.folders.iter().map(|folder| normalize(&folder.join(path.as_str())));
        candidates.find(|it| !path.has_holes() && self.cx.reader.resolve(it).is_some())
    }

    fn open(&self, path: &Text) -> Stream {
        let on_disk = || Some(Chunk::File(self.cx.reader.peek(&self.locate(path)?).ok()?).into());
        self.written_at(path).map(|it| self.copy(it)).or_else(on_disk).unwrap_or(Chunk::Unknown.into())
    }

    fn written_at(&self, path: &Text) -> Option<&Stream> {
        self.written.get(&self.absolute(path)).filter(|_| !path.has_holes())
    }

    fn write(&mut self, path: &Text, content: Stream) {
        self.written.insert(self.absolute(path), content);
    }

    fn absolute(&self, path: &Text) -> PathBuf {
        normalize(&self.scope.folders.first().map_or(Path::new("/"), PathBuf::as_path).join(path.as_str()))
    }

    fn add_step(&mut self, mut step: Unit) {
        step.cluster.context = step.cluster.context.or(self.context.clone());
        step.presence = self.doubt.map_or(Presence::Certain, |_| Presence::Unknown(step.span));
        self.budget.spend(work::OBJECT);
        self.trace.steps.push(step);
    }

    /// Takes note of a command that may do anything to the cluster.
    fn lose_track(&mut self, reason: &str) {
        let mut step = Unit::new("the script", self.span, &crate::kubectl::KUBECTL);
        step.contents.add_unevaluated(self.span, reason, Default::default());
        self.add_step(step);
    }
}

fn program_of(statement: &Statement) -> Option<&str> {
    match statement {
        Statement::Command { words, .. } => match &words.first()?.parts.first()?.0 {
            syntax::Part::Literal(program) => Some(program.as_str()),
            _ => None,
        },
        Statement::Redirected { body, .. } => program_of(body),
        Statement::And(pair) => program_of(&pair[1]),
        Statement::Block(statements) | Statement::Pipeline(statements) => program_of(statements.last()?),
        _ => None,
    }
}

/// Whether the statement is there for its exit status.
fn is_test(statement: &Statement) -> bool {
    matches!(statement, Statement::Maybe(_))
        || matches!(program_of(statement), Some("test" | "grep" | "command" | "which" | "type"))
        || matches!(statement, Statement::And(pair) if pair.iter().any(is_test))
}

fn gives_up(statement: &Statement) -> bool {
    matches!(program_of(statement), Some("exit" | "return" | "die" | "fail" | "fatal"))
}
