//! The values of a running program. Whatever can change or be shared lives in an arena, so rings leak nothing.

use std::ops::{Index, IndexMut};
use std::path::PathBuf;
use std::sync::Arc;

use kubestage_model::UnitId;
use kubestage_syntax::{Data, Entry, Span, Value};
use smol_str::SmolStr;

use super::tree::{Function, Listing};
use crate::pulumi::declaration::{Flow, Target};
use crate::pulumi::types::schema_name;

/// Values that one name may have after conditions that could not be worked out.
const MOST_ALTERNATIVES: usize = 64;
/// Entries of one object, which is searched from end to end.
const MOST_ENTRIES: usize = 4_096;

#[derive(Clone)]
pub struct Val {
    pub kind: Kind,
    pub span: Span,
    pub flow: Flow,
}

#[derive(Clone)]
pub enum Kind {
    /// A scalar, or an unknown.
    Data(Value),
    /// A setting that no stack gives a value. `is_sure` if the stack's file was seen.
    Unset {
        is_sure: bool,
    },
    Table(TableId),
    Function(Closure),
    Resource(UnitId),
    /// Something of a package that is not part of the program, by its dotted path.
    External(SmolStr),
    /// `super`: the members of a base class, for one instance.
    Inherited(Box<Val>, TableId),
    Either(Arc<[Val]>),
}

#[derive(Clone)]
pub struct Closure {
    pub function: Arc<Function>,
    pub scope: TableId,
    pub receiver: Option<TableId>,
    pub class: Option<TableId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableId(pub usize);

/// A list, or anything with named members.
pub struct Table {
    pub role: Role,
    pub items: Vec<Val>,
    pub entries: Vec<(SmolStr, Span, Val)>,
    /// It may have members that we do not see, which may carry this.
    pub open: Option<Flow>,
    /// The brackets that it was written in.
    pub origin: Option<Arc<Listing>>,
}

#[derive(Clone)]
pub enum Role {
    List,
    Object,
    /// An object of an SDK's Python class, whose keys have the schema's names.
    Arguments,
    /// Part of a resource's outputs, which hold more than its inputs.
    Output,
    Scope {
        outer: Option<TableId>,
    },
    /// `folder` holds its submodules, if it is a Python package.
    Module {
        folder: Option<PathBuf>,
    },
    Class {
        base: Option<Val>,
    },
    Instance {
        class: TableId,
        resource: Option<UnitId>,
    },
    Config {
        namespace: Option<SmolStr>,
    },
}

#[derive(Default)]
pub struct Heap {
    tables: Vec<Table>,
}

impl Val {
    pub fn new(kind: Kind, span: Span) -> Val {
        Val { kind, span, flow: Flow::default() }
    }

    pub fn data(value: Value) -> Val {
        Val { span: value.span, kind: Kind::Data(value), flow: Flow::default() }
    }

    pub fn null(span: Span) -> Val {
        Val::data(Value::null(span))
    }

    pub fn str(string: &str, span: Span) -> Val {
        Val::data(Value::str(string, span))
    }

    pub fn unknown(flow: Flow, span: Span) -> Val {
        Val { flow, ..Val::data(Value::unknown(span)) }
    }

    pub fn lost(span: Span) -> Val {
        Val::unknown(Flow::lost(), span)
    }

    pub fn carrying(mut self, flow: &Flow) -> Val {
        self.flow.add(flow);
        self
    }

    pub fn as_data(&self) -> Option<&Value> {
        if let Kind::Data(value) = &self.kind { Some(value) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_data()?.as_str()
    }

    pub fn as_table(&self) -> Option<TableId> {
        if let Kind::Table(id) = self.kind { Some(id) } else { None }
    }

    /// The key that the value is in an object.
    pub fn as_key(&self) -> Option<SmolStr> {
        self.as_str().map(SmolStr::new).or_else(|| Some(self.as_data()?.as_int()?.to_string().into()))
    }

    pub fn is_null(&self) -> bool {
        self.as_data().is_some_and(Value::is_null)
    }

    pub fn alternatives(&self) -> &[Val] {
        if let Kind::Either(all) = &self.kind { all } else { std::slice::from_ref(self) }
    }

    /// One of several values. An edge through any of them counts.
    pub fn either(values: impl IntoIterator<Item = Val>, span: Span) -> Val {
        let (mut distinct, mut flow): (Vec<Val>, _) = Default::default();
        for value in values {
            Flow::add(&mut flow, &value.flow);
            for alternative in value.alternatives() {
                if distinct.len() == MOST_ALTERNATIVES {
                    return Val::lost(span);
                }
                if !distinct.iter().any(|it| it.is_same(alternative)) {
                    distinct.push(alternative.clone());
                }
            }
        }
        match distinct.len() {
            0 => Val::null(span),
            1 => distinct.remove(0).carrying(&flow),
            _ => Val { kind: Kind::Either(distinct.into()), span, flow },
        }
    }

    pub fn is_same(&self, other: &Val) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Data(ours), Kind::Data(theirs)) => match (&ours.data, &theirs.data) {
                (Data::Unknown(ours), Data::Unknown(theirs)) => ours == theirs && self.flow == other.flow,
                _ => ours.equals(theirs) == Some(true),
            },
            (Kind::Table(ours), Kind::Table(theirs)) => ours == theirs,
            (Kind::Resource(ours), Kind::Resource(theirs)) => ours == theirs,
            (Kind::External(ours), Kind::External(theirs)) => ours == theirs,
            _ => false,
        }
    }
}

impl Table {
    pub fn get(&self, key: &str) -> Option<&Val> {
        let find = |key: &str| self.entries.iter().find(|(name, ..)| name == key).map(|(.., value)| value);
        find(key).or_else(|| matches!(self.role, Role::Arguments | Role::Output).then(|| find(&schema_name(key)))?)
    }

    /// Returns the value that was there.
    pub fn set(&mut self, key: &str, key_span: Span, value: Val) -> Option<Val> {
        let key = if matches!(self.role, Role::Arguments) { schema_name(key) } else { key.into() };
        match self.entries.iter().position(|(name, ..)| *name == key) {
            Some(position) => return Some(std::mem::replace(&mut self.entries[position].2, value)),
            None if self.entries.len() == MOST_ENTRIES => self.leave_open(&Flow::lost()),
            None => self.entries.push((key, key_span, value)),
        }
        None
    }

    pub fn leave_open(&mut self, flow: &Flow) {
        self.open.get_or_insert_default().add(flow);
    }

    pub fn is_list(&self) -> bool {
        matches!(self.role, Role::List)
    }

    pub fn is_object(&self) -> bool {
        matches!(self.role, Role::Object | Role::Arguments | Role::Output)
    }

    pub fn members(&self) -> impl Iterator<Item = &Val> {
        self.items.iter().chain(self.entries.iter().map(|(.., value)| value))
    }
}

impl Heap {
    pub fn next_id(&self) -> TableId {
        TableId(self.tables.len())
    }

    pub fn add(&mut self, role: Role) -> TableId {
        self.tables.push(Table { role, items: Vec::new(), entries: Vec::new(), open: None, origin: None });
        TableId(self.tables.len() - 1)
    }

    pub fn list(&mut self, items: Vec<Val>, span: Span) -> Val {
        let id = self.add(Role::List);
        self[id].items = items;
        Val::new(Kind::Table(id), span)
    }

    pub fn table_of(&self, value: &Val) -> Option<&Table> {
        Some(&self[value.as_table()?])
    }

    /// The resource that a value is: one of an SDK's class, or an instance of a class that extends one.
    pub fn resource_of(&self, value: &Val) -> Option<UnitId> {
        match value.kind {
            Kind::Resource(id) => Some(id),
            Kind::Table(id) => {
                if let Role::Instance { resource, .. } = self[id].role {
                    resource
                } else {
                    None
                }
            }
            _ => None,
        }
    }

    /// Data as values that the program can change. Its maps get `role`.
    pub fn import(&mut self, value: &Value, role: &Role) -> Val {
        let id = match &value.data {
            Data::List(_) => self.add(Role::List),
            Data::Map(_) => self.add(role.clone()),
            _ => return Val::data(value.clone()),
        };
        self[id].items = value.items().iter().map(|item| self.import(item, role)).collect();
        self[id].entries =
            value.entries().iter().map(|it| (it.key.clone(), it.key_span, self.import(&it.value, role))).collect();
        self[id].open = value.open.then(Flow::default);
        Val::new(Kind::Table(id), value.span)
    }

    /// A value as an SDK sends it, without its null entries. Adds all that it carries to `flow`.
    pub fn export(&self, value: &Val, flow: &mut Flow, fuel: &mut usize) -> Value {
        self.export_within(value, flow, fuel, &mut Vec::new())
    }

    fn export_within(&self, value: &Val, flow: &mut Flow, fuel: &mut usize, path: &mut Vec<TableId>) -> Value {
        flow.add(&value.flow);
        *fuel = fuel.saturating_sub(1);
        if let Some(id) = self.resource_of(value) {
            flow.add(&Flow::to(Target::Resource(id)));
            return Value::unknown(value.span);
        }
        match &value.kind {
            Kind::Data(data) => return data.clone(),
            Kind::Table(id) if *fuel > 0 && path.len() < kubestage_syntax::limits::DEPTH && !path.contains(id) => {
                let table = &self[*id];
                if !table.is_list() && !table.is_object() && !matches!(table.role, Role::Instance { .. }) {
                    return Value::unknown(value.span);
                }
                path.push(*id);
                let mut export = |member: &Val| self.export_within(member, flow, fuel, path);
                let exported = if table.is_list() {
                    Value::list(table.items.iter().map(export), value.span)
                } else {
                    let entries = table.entries.iter().filter(|(.., member)| !member.is_null());
                    let entry = |(key, key_span, it): &(SmolStr, Span, Val)| Entry {
                        key: key.clone(),
                        key_span: *key_span,
                        value: export(it),
                    };
                    Value::map(entries.map(entry), value.span)
                };
                path.pop();
                table.open.iter().for_each(|it| flow.add(it));
                if !matches!(table.role, Role::Instance { .. }) {
                    return exported.opened(table.open.is_some());
                }
            }
            Kind::Either(all) => all.iter().for_each(|it| drop(self.export_within(it, flow, fuel, path))),
            Kind::External(name) => flow.is_lost |= !super::library::holds_no_resources(name),
            _ => {}
        }
        Value::unknown(value.span)
    }
}

impl Index<TableId> for Heap {
    type Output = Table;

    fn index(&self, id: TableId) -> &Table {
        &self.tables[id.0]
    }
}

impl IndexMut<TableId> for Heap {
    fn index_mut(&mut self, id: TableId) -> &mut Table {
        &mut self.tables[id.0]
    }
}
