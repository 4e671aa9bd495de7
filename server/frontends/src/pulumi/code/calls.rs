//! Calls the program's own functions and classes.

use std::sync::Arc;

use kubestage_syntax::Span;
use smol_str::SmolStr;

use super::Interpreter;
use super::heap::{Closure, Kind, Role, TableId, Val};
use super::statements::Exit;
use super::tree::{CONSTRUCTOR, Call, Class, Function, Item, Key, Receiver, Term};
use crate::pulumi::declaration::Flow;

/// How often a function may be running inside itself.
const RECURSION: usize = 8;

/// A running function of the program.
pub struct Frame {
    pub function: Arc<Function>,
    pub receiver: Option<TableId>,
    /// The call that started it, and the scope in which that is written.
    pub caller: Option<(Arc<Call>, TableId)>,
}

#[derive(Clone)]
pub struct Arguments {
    pub positional: Vec<Val>,
    /// An object, if any argument has a keyword.
    pub named: Option<TableId>,
    /// Something of unknown length was spread among the positional ones.
    pub is_open: bool,
    pub span: Span,
    pub call: Option<Arc<Call>>,
}

impl Arguments {
    pub fn of(positional: Vec<Val>, span: Span) -> Arguments {
        Arguments { positional, named: None, is_open: false, span, call: None }
    }

    pub fn at(&self, position: usize) -> Val {
        let absent = || if self.is_open { Val::lost(self.span) } else { Val::null(self.span) };
        self.positional.get(position).cloned().unwrap_or_else(absent)
    }
}

impl Interpreter<'_> {
    pub(super) fn call(&mut self, call: &Arc<Call>) -> Val {
        if let Term::Field(object, name) = &call.callee.term {
            let object = self.evaluate(object);
            let arguments = self.arguments(call);
            return self.call_method(&object, name, arguments);
        }
        let callee = self.evaluate(&call.callee);
        let arguments = self.arguments(call);
        self.invoke(&callee, arguments)
    }

    fn arguments(&mut self, call: &Arc<Call>) -> Arguments {
        let positional = self.heap.add(Role::List);
        let (mut named, mut placed) = (None, None);
        for item in &call.arguments.items {
            let table = match item.key {
                Key::None | Key::SpreadList => positional,
                Key::Named(_) | Key::SpreadObject => *named.get_or_insert_with(|| self.heap.add(Role::Object)),
            };
            let before = self.heap[positional].items.len();
            self.add_item(table, item);
            placed = placed.or(self.heap[positional].open.as_ref().map(|_| before));
        }
        let list = &mut self.heap[positional];
        let mut positional = std::mem::take(&mut list.items);
        // From a spread of unknown length on, any argument may be in any position.
        if let Some(placed) = placed {
            let anything = Val::either(positional[placed..].iter().cloned().chain([Val::null(call.span)]), call.span);
            positional[placed..].fill(anything);
        }
        Arguments { positional, named, is_open: placed.is_some(), span: call.span, call: Some(call.clone()) }
    }

    /// The argument at `position`, or the one with this keyword.
    pub(super) fn argument(&self, arguments: &Arguments, position: usize, keyword: &str) -> Option<Val> {
        let named = arguments.named.map(|it| &self.heap[it]);
        let given = arguments.positional.get(position).or_else(|| named?.get(keyword)).cloned();
        let may_hide = arguments.is_open || named.is_some_and(|it| it.open.is_some());
        given.or_else(|| may_hide.then(|| Val::lost(arguments.span)))
    }

    /// Keyword arguments as an object whose keys have the names that `role` gives them.
    pub(super) fn keywords(&mut self, arguments: &Arguments, role: Role) -> TableId {
        let table = self.heap.add(role);
        self.heap[table].origin = arguments.call.as_ref().map(|call| call.arguments.clone());
        arguments.named.iter().for_each(|it| self.spread(table, &Val::new(Kind::Table(*it), arguments.span)));
        table
    }

    pub(super) fn call_method(&mut self, object: &Val, name: &str, mut arguments: Arguments) -> Val {
        let span = arguments.span;
        match &object.kind {
            Kind::Either(_) if !matches!(name, "apply" | "then") => {
                return self.each(object, |it, one| it.call_method(one, name, arguments.clone()));
            }
            Kind::Inherited(base, instance) if name == CONSTRUCTOR => {
                return self.initialize(base, *instance, arguments);
            }
            // Python can name the base class and pass `self`.
            Kind::External(_) | Kind::Table(_) if name == CONSTRUCTOR && !arguments.positional.is_empty() => {
                let Some(instance) = arguments.positional.remove(0).as_table() else { return Val::lost(span) };
                return self.initialize(object, instance, arguments);
            }
            Kind::External(_) | Kind::Inherited(..) => {}
            Kind::Table(id) if matches!(self.heap[*id].role, Role::Module { .. } | Role::Class { .. }) => {}
            _ => {
                let is_own = self
                    .heap
                    .table_of(object)
                    .is_some_and(|it| it.is_object() || matches!(it.role, Role::Instance { .. }));
                let method = is_own.then(|| self.member(object, name, span));
                return match method.map(|it| it.kind) {
                    Some(Kind::Function(closure)) => self.run_function(
                        &Closure { receiver: closure.receiver.or(object.as_table()), ..closure },
                        arguments,
                    ),
                    _ => self.builtin_method(object, name, arguments),
                };
            }
        }
        let callee = self.member(object, name, span);
        self.invoke(&callee, arguments)
    }

    pub(super) fn invoke(&mut self, callee: &Val, arguments: Arguments) -> Val {
        let span = arguments.span;
        match &callee.kind {
            Kind::Function(closure) => self.run_function(closure, arguments),
            Kind::External(path) => self.library_call(path, arguments),
            Kind::Either(_) => self.each(callee, |it, one| it.invoke(one, arguments.clone())),
            Kind::Table(class) if matches!(self.heap[*class].role, Role::Class { .. }) => {
                let instance = self.heap.add(Role::Instance { class: *class, resource: None });
                self.initialize(callee, instance, arguments);
                Val::new(Kind::Table(instance), span)
            }
            _ => self.opaque_call(&arguments, &Flow::lost()),
        }
    }

    /// Runs the constructor of `class` on an instance.
    fn initialize(&mut self, class: &Val, instance: TableId, arguments: Arguments) -> Val {
        let span = arguments.span;
        if let Some(constructor) = self.inherited(class, instance, CONSTRUCTOR, span) {
            return self.invoke(&constructor, arguments);
        }
        let oldest = self.ancestry(class).last().cloned();
        match oldest.map(|it| it.kind) {
            Some(Kind::External(path)) if self.is_resource_class(&path, &arguments) => {
                let declared = self.declare(&path, arguments, Some(instance));
                if let Role::Instance { resource, .. } = &mut self.heap[instance].role {
                    *resource = declared;
                }
            }
            Some(Kind::Table(_)) => {}
            Some(Kind::External(path)) if path.ends_with("TypedDict") => {
                let keywords = self.keywords(&arguments, Role::Object);
                self.heap[instance].role = Role::Object;
                self.spread(instance, &Val::new(Kind::Table(keywords), span));
            }
            _ => self.heap[instance].leave_open(&Flow::lost()),
        }
        Val::null(span)
    }

    fn ancestry<'v>(&'v self, class: &'v Val) -> impl Iterator<Item = &'v Val> {
        std::iter::successors(Some(class), |it| match &self.heap.table_of(it)?.role {
            Role::Class { base } => base.as_ref(),
            _ => None,
        })
    }

    /// A member of `class` or of one of its bases, as `receiver` sees it.
    pub(super) fn inherited(&mut self, class: &Val, receiver: TableId, name: &str, span: Span) -> Option<Val> {
        let found = self.ancestry(class).find_map(|it| self.heap.table_of(it)?.get(name))?.clone();
        let Kind::Function(closure) = &found.kind else { return Some(found) };
        let bound = Closure { receiver: Some(receiver), ..closure.clone() };
        Some(match bound.function.is_getter {
            true => self.run_function(&bound, Arguments::of(Vec::new(), span)),
            false => Val::new(Kind::Function(bound), span),
        })
    }

    pub(super) fn define_class(&mut self, class: &Class, span: Span) -> Val {
        let base = class.base.as_ref().map(|it| self.evaluate(it));
        let id = self.heap.add(Role::Class { base });
        for (name, member) in &class.members {
            let mut value = self.evaluate(member);
            if let Kind::Function(closure) = &mut value.kind {
                (closure.class, closure.receiver) = (Some(id), Some(id));
            }
            self.heap[id].set(name, member.span, value);
        }
        Val::new(Kind::Table(id), span)
    }

    fn run_function(&mut self, closure: &Closure, mut arguments: Arguments) -> Val {
        let (function, span) = (&closure.function, arguments.span);
        if self.frames.iter().filter(|it| Arc::ptr_eq(&it.function, function)).count() == RECURSION {
            return Val::lost(span);
        }
        let scope = self.heap.add(Role::Scope { outer: Some(closure.scope) });
        if let Some(receiver) = closure.receiver {
            let this = Val::new(Kind::Table(receiver), span);
            match function.receiver {
                Receiver::None => {}
                Receiver::This => drop(self.heap[scope].set("this", span, this)),
                Receiver::FirstParameter => arguments.positional.insert(0, this),
            }
            if let Some(Role::Class { base: Some(base) }) = closure.class.map(|it| self.heap[it].role.clone()) {
                self.heap[scope].set("super", span, Val::new(Kind::Inherited(base.into(), receiver), span));
            }
        }
        let caller = arguments.call.clone().map(|call| (call, self.scope));
        self.frames.push(Frame { function: function.clone(), receiver: closure.receiver, caller });
        let outer_scope = std::mem::replace(&mut self.scope, scope);
        let outer = (std::mem::take(&mut self.returned), self.collector.take(), self.condition);
        self.bind_parameters(&function.parameters, &arguments);
        match self.spend(function.span, |it| it.execute(&function.body)) {
            Some(Exit::Return) => {}
            Some(Exit::Throw) | None => self.returned.push(Val::lost(span)),
            Some(_) => self.returned.push(Val::null(span)),
        }
        let returned = std::mem::take(&mut self.returned);
        (self.returned, self.collector, self.condition) = outer;
        self.scope = outer_scope;
        self.frames.pop();
        Val::either(returned, span)
    }

    fn bind_parameters(&mut self, parameters: &[Item], arguments: &Arguments) {
        let span = arguments.span;
        let mut is_past_positional = false;
        for (position, parameter) in parameters.iter().enumerate() {
            let value = match parameter.key {
                Key::SpreadList => {
                    is_past_positional = true;
                    let rest = self.heap.list(arguments.positional.iter().skip(position).cloned().collect(), span);
                    rest.as_table()
                        .filter(|_| arguments.is_open)
                        .inspect(|it| self.heap[*it].leave_open(&Flow::lost()));
                    Some(rest)
                }
                Key::SpreadObject => {
                    let rest = self.keywords(arguments, Role::Object);
                    let is_taken = |key: &SmolStr| parameters.iter().any(|it| it.value.bound_name() == Some(key));
                    self.heap[rest].entries.retain(|(key, ..)| !is_taken(key));
                    Some(Val::new(Kind::Table(rest), span))
                }
                _ => {
                    let name = parameter.value.bound_name().map_or("", SmolStr::as_str);
                    self.argument(arguments, if is_past_positional { usize::MAX } else { position }, name)
                }
            };
            match (&parameter.value.term, value) {
                // Python takes a default only where the argument is left out.
                (Term::Default(pattern, _), Some(value)) if self.is_python() => self.bind(pattern, value, true),
                (_, value) => self.bind(&parameter.value, value.unwrap_or(Val::null(span)), true),
            }
        }
    }

    /// A call that we cannot see into. It may call the functions that it is given.
    pub(super) fn opaque_call(&mut self, arguments: &Arguments, own: &Flow) -> Val {
        let span = arguments.span;
        let named = arguments.named.map(|it| Val::new(Kind::Table(it), span));
        let mut flow = self.flow_of(arguments.positional.iter().chain(&named));
        flow.add(own);
        for callback in arguments.positional.iter().filter(|it| matches!(it.kind, Kind::Function(_))) {
            let given = Arguments::of(vec![Val::unknown(flow.clone(), span); 3], span);
            let result = self.perhaps(span, |it| it.invoke(callback, given));
            flow.add(&self.flow_of([&result]));
        }
        Val::unknown(flow, span)
    }
}
