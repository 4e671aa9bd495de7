//! Python, TypeScript and JavaScript programs, followed by one abstract interpreter and never run.
//!
//! It takes both sides of a condition that it cannot work out, and one round of such a loop.

mod calls;
mod edit;
mod expressions;
mod heap;
mod library;
mod methods;
mod modules;
mod naming;
mod node_files;
mod parse;
mod python;
pub mod repair;
mod resources;
mod statements;
mod tree;
mod typescript;

use std::path::Path;
use std::sync::Arc;

use kubestage_model::UnitId;
use kubestage_syntax::{FileId, Span, Value};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::declaration::{Flow, Program, Symbols};
use super::project::{Project, Runtime, Stack};
use crate::Context;
use heap::{Heap, Role, TableId, Val};

/// Steps of evaluation for one stack.
const FUEL: usize = 2_000_000;

struct Interpreter<'a> {
    project: &'a Project,
    stack: &'a Stack,
    cx: &'a Context<'a>,
    heap: Heap,
    program: Program,
    symbols: Symbols,
    fuel: usize,
    depth: usize,
    scope: TableId,
    frames: Vec<calls::Frame>,
    /// The values that the running function may return.
    returned: Vec<Val>,
    /// What the running comprehension collects into.
    collector: Option<TableId>,
    /// The innermost condition above this point that could not be worked out.
    condition: Option<Span>,
    /// The branches of `if` that lead here, known or not.
    branches: Vec<Span>,
    /// What the enclosing `apply` callbacks wait for.
    awaited: Flow,
    undo: statements::UndoLog,
    modules: modules::Modules,
    /// One for each declaration.
    sites: Vec<resources::Site>,
    /// A consumer and an installer, and once the consumer is declared, how to name the installer there.
    wanted_edge: Option<(UnitId, UnitId)>,
    found_edge: Option<naming::EdgeSite>,
}

pub fn evaluate(project: &Project, stack: &Stack, cx: &Context) -> Program {
    let mut interpreter = Interpreter::new(project, stack, cx);
    interpreter.run();
    let Interpreter { mut program, modules, .. } = interpreter;
    if !modules.half_typed.is_empty() {
        relocate(&mut program, &modules.half_typed);
    }
    program
}

/// Moves the spans of last good texts to where they lie now.
fn relocate(program: &mut Program, half_typed: &FxHashMap<FileId, Arc<parse::Module>>) {
    let locate = |span: Span| half_typed.get(&span.file).map_or(span, |module| module.statements.locate(span));
    for declaration in &mut program.declarations {
        declaration.span = locate(declaration.span);
        declaration.condition = declaration.condition.map(locate);
        declaration.properties = declaration.properties.respanned(&locate);
        declaration.options.version = declaration.options.version.as_ref().map(|it| it.respanned(&locate));
    }
    program.gap.iter_mut().for_each(|gap| gap.span = locate(gap.span));
}

impl<'a> Interpreter<'a> {
    fn new(project: &'a Project, stack: &'a Stack, cx: &'a Context<'a>) -> Interpreter<'a> {
        let mut heap = Heap::default();
        Interpreter {
            project,
            stack,
            cx,
            scope: heap.add(Role::Scope { outer: None }),
            heap,
            program: Program::default(),
            symbols: Symbols::default(),
            fuel: FUEL,
            depth: 0,
            frames: Vec::new(),
            returned: Vec::new(),
            collector: None,
            condition: None,
            branches: Vec::new(),
            awaited: Flow::default(),
            undo: Default::default(),
            modules: Default::default(),
            sites: Vec::new(),
            wanted_edge: None,
            found_edge: None,
        }
    }

    fn is_python(&self) -> bool {
        self.project.runtime == Runtime::Python
    }

    /// Runs `step` one level deeper. `None` once the program has taken too much work, which leaves a gap.
    fn spend<T>(&mut self, span: Span, step: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.fuel == 0 || self.depth == kubestage_syntax::limits::DEPTH {
            self.program.give_up(span, "the program is too long or too deeply nested to follow");
            return None;
        }
        self.fuel -= 1;
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        Some(result)
    }

    /// Charges for work on this many members or words. False if there was not enough left.
    fn afford(&mut self, amount: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(amount);
        self.fuel > 0
    }

    fn export(&mut self, value: &Val, flow: &mut Flow) -> Value {
        self.heap.export(value, flow, &mut self.fuel)
    }

    /// All that the values carry, at any depth.
    fn flow_of<'v>(&mut self, values: impl IntoIterator<Item = &'v Val>) -> Flow {
        let mut flow = Flow::default();
        for value in values {
            self.export(value, &mut flow);
        }
        flow
    }

    fn object(&mut self, role: Role, entries: Vec<(SmolStr, Span, Val)>, span: Span) -> Val {
        let id = self.heap.add(role);
        for (key, key_span, value) in entries {
            self.heap[id].set(&key, key_span, value);
        }
        Val::new(heap::Kind::Table(id), span)
    }

    fn path_value(path: &Path, span: Span) -> Val {
        Val::str(&path.to_string_lossy(), span)
    }
}
