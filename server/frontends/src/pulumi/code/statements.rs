//! Runs statements, and joins the sides of conditions that cannot be worked out.

use kubestage_syntax::Span;
use smol_str::SmolStr;

use super::Interpreter;
use super::heap::{Kind, Role, TableId, Val};
use super::tree::{Block, Expr, Key, Operator, Stmt, Term};
use crate::pulumi::declaration::Flow;

/// Writes of a branch that one step of evaluation pays for searching.
const WRITES_PER_STEP: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Next,
    Continue,
    Break,
    Return,
    Throw,
}

/// The writes to take back at the end of a branch. Items that a branch adds to a list stay.
#[derive(Default)]
pub struct UndoLog {
    writes: Vec<(TableId, SmolStr, Option<Val>)>,
    /// Tables from this one on were made inside the branch.
    first_own: Option<TableId>,
}

/// The last value that a branch gave to a member.
struct Write {
    table: TableId,
    key: SmolStr,
    value: Val,
}

impl Interpreter<'_> {
    pub(super) fn execute(&mut self, statements: &[Stmt]) -> Exit {
        statements.iter().map(|it| self.statement(it)).find(|exit| *exit != Exit::Next).unwrap_or(Exit::Next)
    }

    pub(super) fn statement(&mut self, statement: &Stmt) -> Exit {
        match statement {
            Stmt::Expr(expression) => drop(self.evaluate(expression)),
            Stmt::Declare(pattern, value) => {
                let value = self.evaluate(value);
                self.bind(pattern, value, true);
            }
            Stmt::If(condition, yes, no) => {
                let value = self.evaluate(condition);
                return match self.truth(&value).or_else(|| self.gives_default(condition, yes).then_some(true)) {
                    Some(truth) => self.branch(if truth { yes } else { no }),
                    None => self.fork(condition.span, |it| it.branch(yes), |it| it.branch(no)),
                };
            }
            Stmt::For(pattern, items, body) => return self.repeat(pattern, items, body),
            Stmt::Block(block) => return self.block(block, |_| {}),
            Stmt::Return(value) => {
                let value = self.evaluate(value);
                self.returned.push(value);
                return Exit::Return;
            }
            Stmt::Collect(item) => self.collector.into_iter().for_each(|table| self.add_item(table, item)),
            Stmt::ImportAll(module) => {
                let module = self.evaluate(module);
                self.import_all(&module);
            }
            Stmt::Throw => return Exit::Throw,
            Stmt::Break => return Exit::Break,
            Stmt::Continue => return Exit::Continue,
        }
        Exit::Next
    }

    /// Whether it reads `if not name: name = ...` of a setting. With no stack to go by, a setting has its default.
    fn gives_default(&self, condition: &Expr, then: &Block) -> bool {
        let is_null = |it: &Expr| matches!(&it.term, Term::Literal(value) if value.is_null());
        let tested = match &condition.term {
            Term::Not(tested) => tested,
            Term::Binary(Operator::Equals, tested, other) if is_null(other) => tested,
            _ => return false,
        };
        let Term::Name(name) = &tested.term else { return false };
        let assigns = |statement: &Stmt| match statement {
            Stmt::Declare(target, _) => target.bound_name() == Some(name),
            Stmt::Expr(Expr { term: Term::Assign(target, _), .. }) => target.bound_name() == Some(name),
            _ => false,
        };
        let value = self.scopes(self.scope).find_map(|scope| self.heap[scope].get(name));
        value.is_some_and(|it| matches!(it.kind, Kind::Unset { .. })) && then.statements.iter().any(assigns)
    }

    fn branch(&mut self, block: &Block) -> Exit {
        self.branches.push(block.span);
        let exit = self.block(block, |_| {});
        self.branches.pop();
        exit
    }

    fn block(&mut self, block: &Block, prepare: impl FnOnce(&mut Self)) -> Exit {
        let outer = self.scope;
        // The variables of a comprehension are its own in Python too.
        if !self.is_python() || self.collector.is_some() {
            self.scope = self.heap.add(Role::Scope { outer: Some(outer) });
        }
        prepare(self);
        let exit = self.spend(block.span, |it| it.execute(&block.statements));
        self.scope = outer;
        exit.unwrap_or(Exit::Return)
    }

    fn repeat(&mut self, pattern: &Expr, items: &Expr, body: &Block) -> Exit {
        let collection = self.evaluate(items);
        let (known, rest) = self.iterate(&collection);
        let round = |it: &mut Self, item: Val| it.block(body, |it| it.bind(pattern, item, true));
        let (outer, returns) = (self.condition, self.returned.len());
        let mut exit = Exit::Next;
        for item in known {
            let before = self.condition;
            exit = round(self, item);
            if matches!(exit, Exit::Break | Exit::Return | Exit::Throw) {
                break;
            }
            if self.returned.len() == returns {
                self.condition = before;
            }
        }
        if let Some(item) = rest.filter(|_| matches!(exit, Exit::Next | Exit::Continue)) {
            exit = self.fork(items.span, |it| round(it, item), |_| Exit::Next);
        }
        if self.returned.len() == returns {
            self.condition = outer;
        }
        if matches!(exit, Exit::Return | Exit::Throw) { exit } else { Exit::Next }
    }

    /// The items that we see, and one that stands for all others if there may be any.
    pub(super) fn iterate(&mut self, collection: &Val) -> (Vec<Val>, Option<Val>) {
        let Some(table) = self.heap.table_of(collection).filter(|it| it.is_list() || it.is_object()) else {
            let mut possible = Vec::new();
            if let Kind::Either(all) = &collection.kind {
                for (known, rest) in all.iter().filter(|it| !it.is_null()).map(|it| self.iterate(it)) {
                    possible.extend(known.into_iter().chain(rest));
                }
            } else if !collection.is_null() {
                possible.push(Val::unknown(self.flow_of([collection]), collection.span));
            }
            let rest =
                (!possible.is_empty()).then(|| Val::either(possible, collection.span).carrying(&collection.flow));
            return (Vec::new(), rest);
        };
        let keys = table.entries.iter().map(|(key, span, _)| Val::str(key, *span));
        let known: Vec<Val> = table.items.iter().cloned().chain(keys).map(|it| it.carrying(&collection.flow)).collect();
        let rest = table.open.clone().map(|flow| Val::unknown(flow, collection.span).carrying(&collection.flow));
        if self.afford(known.len()) { (known, rest) } else { (Vec::new(), Some(Val::lost(collection.span))) }
    }

    /// Runs both sides of the condition at `span`, each from the same state.
    pub(super) fn fork(
        &mut self,
        span: Span,
        yes: impl FnOnce(&mut Self) -> Exit,
        no: impl FnOnce(&mut Self) -> Exit,
    ) -> Exit {
        let outer = self.condition;
        let (first, ours, left_early) = self.attempt(span, yes);
        let (second, theirs, other_left_early) = self.attempt(span, no);
        let sides: Vec<Vec<Write>> =
            [(first, ours), (second, theirs)].into_iter().filter(|it| it.0 != Exit::Throw).map(|it| it.1).collect();
        let outcome = |it: &Self, side: &[Write], of: &Write| {
            let written = side.iter().find(|it| (it.table, &it.key) == (of.table, &of.key)).map(|it| &it.value);
            written.or(it.heap[of.table].get(&of.key)).cloned().unwrap_or(Val::null(span))
        };
        let joined = |write: &Write| Val::either(sides.iter().map(|side| outcome(self, side, write)), write.value.span);
        let joined: Vec<Val> = sides.iter().flatten().map(joined).collect();
        for (write, value) in sides.iter().flatten().zip(joined) {
            self.write(write.table, &write.key, value.span, value);
        }
        let skips_rest = |exit| !matches!(exit, Exit::Next | Exit::Throw);
        let is_rest_uncertain = skips_rest(first) || skips_rest(second) || left_early || other_left_early;
        self.condition = if is_rest_uncertain { Some(span) } else { outer };
        [Exit::Next, Exit::Continue, Exit::Break, Exit::Return]
            .into_iter()
            .find(|exit| [first, second].contains(exit))
            .unwrap_or(Exit::Throw)
    }

    /// Runs one side and takes its writes back. Also tells whether a condition inside it may have left it early.
    fn attempt(&mut self, span: Span, side: impl FnOnce(&mut Self) -> Exit) -> (Exit, Vec<Write>, bool) {
        let inner = UndoLog { writes: Vec::new(), first_own: Some(self.heap.next_id()) };
        let outer = std::mem::replace(&mut self.undo, inner);
        self.condition = Some(span);
        let exit = side(self);
        let mut writes: Vec<Write> = Vec::new();
        for (table, key, old) in std::mem::replace(&mut self.undo, outer).writes.into_iter().rev() {
            let value = self.heap[table].set(&key, span, old.unwrap_or(Val::null(span)));
            if self.afford(writes.len() / WRITES_PER_STEP)
                && !writes.iter().any(|it| (it.table, &it.key) == (table, &key))
            {
                writes.extend(value.map(|value| Write { table, key, value }));
            }
        }
        (exit, writes, self.condition != Some(span))
    }

    pub(super) fn write(&mut self, table: TableId, key: &str, key_span: Span, value: Val) {
        let old = self.heap[table].set(key, key_span, value);
        if self.is_shared_with_other_branch(table) {
            self.undo.writes.push((table, key.into(), old));
        }
    }

    pub(super) fn is_shared_with_other_branch(&self, table: TableId) -> bool {
        self.undo.first_own.is_some_and(|first| table < first)
    }

    /// Runs something whose writes hold whichever branch is taken, such as a module's first import.
    pub(super) fn outside_branches<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.undo);
        let result = run(self);
        self.undo = outer;
        result
    }

    pub(super) fn bind(&mut self, pattern: &Expr, value: Val, declares: bool) {
        match &pattern.term {
            Term::Name(name) => {
                let holder = self.scopes(self.scope).find(|it| declares || self.heap[*it].get(name).is_some());
                self.write(holder.unwrap_or(self.scope), name, pattern.span, value);
            }
            Term::Default(inner, default) => {
                let value = if value.is_null() || matches!(value.kind, Kind::Unset { .. }) {
                    self.evaluate(default)
                } else {
                    value
                };
                self.bind(inner, value, declares);
            }
            Term::Field(object, name) => {
                let object = self.evaluate(object);
                self.store(&object, &Val::str(name, pattern.span), value);
            }
            Term::Index(object, key) => {
                let (object, key) = (self.evaluate(object), self.evaluate(key));
                self.store(&object, &key, value);
            }
            Term::List(listing) => {
                for (position, item) in listing.items.iter().enumerate() {
                    let key = kubestage_syntax::Value::int(position as i64, item.span);
                    let key = if item.is_spread() { Val::unknown(Flow::default(), item.span) } else { Val::data(key) };
                    let part = self.index(&value, &key, item.span);
                    self.bind(&item.value, part, declares);
                }
            }
            Term::Object(listing) => {
                let mut taken = Vec::new();
                for item in &listing.items {
                    let part = if let Key::Named(key) = &item.key {
                        let key = self.evaluate(key);
                        taken.extend(key.as_key());
                        self.index(&value, &key, item.span)
                    } else {
                        let rest = self.heap.add(Role::Object);
                        self.spread(rest, &value);
                        self.heap[rest].entries.retain(|(key, ..)| !taken.contains(key));
                        Val::new(Kind::Table(rest), item.span)
                    };
                    self.bind(&item.value, part, declares);
                }
            }
            _ => {}
        }
    }

    pub(super) fn store(&mut self, object: &Val, key: &Val, value: Val) {
        for table in object.alternatives().iter().filter_map(Val::as_table) {
            match key.as_key() {
                Some(name) if !self.heap[table].is_list() => self.write(table, &name, key.span, value.clone()),
                _ => {
                    let flow = self.flow_of([&value]);
                    self.heap[table].leave_open(&flow);
                }
            }
        }
    }

    /// `scope` and those around it.
    pub(super) fn scopes(&self, scope: TableId) -> impl Iterator<Item = TableId> {
        std::iter::successors(
            Some(scope),
            |it| if let Role::Scope { outer } = self.heap[*it].role { outer } else { None },
        )
    }
}
