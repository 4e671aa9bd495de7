//! Evaluates expressions.

use std::sync::Arc;

use kubestage_syntax::{Data, Span, Symbol, Text, Value};

use super::Interpreter;
use super::heap::{Closure, Kind, Role, TableId, Val};
use super::statements::Exit;
use super::tree::{Expr, Item, Key, Listing, Operator, Term};
use crate::pulumi::declaration::{Flow, Preview};

/// Bytes of text that one step of evaluation pays for.
pub const BYTES_PER_STEP: usize = 64;

impl Interpreter<'_> {
    pub(super) fn evaluate(&mut self, expression: &Expr) -> Val {
        let span = expression.span;
        self.spend(span, |it| it.term(&expression.term, span)).unwrap_or_else(|| Val::lost(span))
    }

    fn term(&mut self, term: &Term, span: Span) -> Val {
        match term {
            Term::Literal(value) => Val::data(value.clone()),
            Term::Template(parts) => {
                let parts: Vec<Val> = parts.iter().map(|part| self.evaluate(part)).collect();
                self.concatenate(&parts, span)
            }
            Term::Name(name) => {
                let found = self.scopes(self.scope).find_map(|scope| self.heap[scope].get(name)).cloned();
                found.unwrap_or_else(|| self.global(name, span))
            }
            Term::Field(object, name) => {
                let object = self.evaluate(object);
                self.member(&object, name, span)
            }
            Term::Index(object, key) => {
                let (object, key) = (self.evaluate(object), self.evaluate(key));
                self.index(&object, &key, span)
            }
            Term::List(listing) => self.collection(Role::List, listing, span),
            Term::Object(listing) => self.collection(Role::Object, listing, span),
            Term::Call(call) => self.call(call),
            Term::Function(function) => {
                let closure = Closure { function: function.clone(), scope: self.scope, receiver: None, class: None };
                Val::new(Kind::Function(closure), span)
            }
            Term::Class(class) => self.define_class(class, span),
            Term::Binary(operator, left, right) => self.binary(*operator, left, right, span),
            Term::Not(operand) => {
                let value = self.evaluate(operand);
                verdict(self.truth(&value).map(|truth| !truth), span).carrying(&value.flow)
            }
            Term::Choice(parts) => {
                let [condition, yes, no] = &**parts;
                let value = self.evaluate(condition);
                let chosen = match self.truth(&value) {
                    Some(truth) => self.evaluate(if truth { yes } else { no }),
                    None => {
                        Val::either([yes, no].map(|it| self.perhaps(condition.span, |this| this.evaluate(it))), span)
                    }
                };
                chosen.carrying(&value.flow)
            }
            Term::Assign(pattern, value) => {
                let value = self.evaluate(value);
                self.bind(pattern, value.clone(), false);
                value
            }
            Term::Import(specifier) => self.import(specifier, span),
            Term::Comprehension(empty, statement) => {
                let result = self.evaluate(empty);
                let outer = std::mem::replace(&mut self.collector, result.as_table());
                self.statement(statement);
                self.collector = outer;
                result
            }
            Term::Opaque(operands) => {
                let operands: Vec<Val> = operands.iter().map(|it| self.evaluate(it)).collect();
                Val::unknown(self.flow_of(&operands), span)
            }
            Term::Default(..) => Val::lost(span),
        }
    }

    /// Evaluates something that the condition at `span` may skip.
    pub(super) fn perhaps(&mut self, span: Span, evaluate: impl FnOnce(&mut Self) -> Val) -> Val {
        let mut result = Val::null(span);
        let side = |it: &mut Self| {
            result = evaluate(it);
            Exit::Next
        };
        self.fork(span, side, |_| Exit::Next);
        result
    }

    fn collection(&mut self, role: Role, listing: &Arc<Listing>, span: Span) -> Val {
        let table = self.heap.add(role);
        self.heap[table].origin = Some(listing.clone());
        listing.items.iter().for_each(|item| self.add_item(table, item));
        Val::new(Kind::Table(table), span)
    }

    pub(super) fn add_item(&mut self, table: TableId, item: &Item) {
        let value = self.evaluate(&item.value);
        match &item.key {
            Key::None => self.push(table, value),
            Key::Named(key) => {
                let key = Val { span: key.span, ..self.evaluate(key) };
                self.store(&Val::new(Kind::Table(table), item.span), &key, value);
            }
            Key::SpreadList | Key::SpreadObject => self.spread(table, &value),
        }
    }

    pub(super) fn push(&mut self, list: TableId, item: Val) {
        let is_sure = !self.is_shared_with_other_branch(list);
        let span = item.span;
        self.heap[list].items.push(if is_sure { item } else { Val::either([item, Val::null(span)], span) });
    }

    /// Adds the members of `source` to a list or an object.
    pub(super) fn spread(&mut self, table: TableId, source: &Val) {
        if self.heap[table].is_list() {
            let (known, rest) = self.iterate(source);
            known.into_iter().for_each(|item| self.push(table, item));
            // An empty flow in `dependsOn` stands for anything, so the item has to stay.
            self.heap[table].items.extend(rest.clone());
            return rest.iter().for_each(|_| self.heap[table].leave_open(&Flow::default()));
        }
        if let Kind::Either(all) = &source.kind {
            for alternative in all.iter() {
                self.perhaps(source.span, |it| {
                    it.spread(table, &alternative.clone().carrying(&source.flow));
                    Val::null(source.span)
                });
            }
        } else if let Some(other) = self.heap.table_of(source).filter(|it| !it.is_list()) {
            let (entries, open) = (other.entries.clone(), other.open.clone());
            open.iter().for_each(|flow| self.heap[table].leave_open(flow));
            self.afford(entries.len());
            entries.into_iter().for_each(|(key, span, it)| self.write(table, &key, span, it.carrying(&source.flow)));
        } else if source.as_data().is_none_or(Value::is_unknown) {
            let flow = self.flow_of([source]);
            self.heap[table].leave_open(&flow);
        }
    }

    pub(super) fn index(&mut self, object: &Val, key: &Val, span: Span) -> Val {
        let position = key.as_data().and_then(Value::as_int);
        let found = match (self.heap.table_of(object), key.as_key()) {
            (Some(table), _) if table.is_list() && table.open.is_none() && position.is_some() => {
                let item = position.and_then(|it| table.items.get(usize::try_from(it).ok()?));
                item.cloned().unwrap_or(Val::null(span)).carrying(&object.flow)
            }
            (Some(table), name) if table.is_list() || name.is_none() => {
                let rest = table.open.clone().map(|flow| Val::unknown(flow, span));
                Val::either(table.members().cloned().chain(rest).chain([Val::null(span)]), span).carrying(&object.flow)
            }
            (None, _) if matches!(object.kind, Kind::Either(_)) => {
                self.each(object, |it, one| it.index(one, key, span))
            }
            (_, Some(name)) => self.member(object, &name, span),
            (_, None) => Val::unknown(self.flow_of([object]), span),
        };
        found.carrying(&key.flow)
    }

    /// The results of `apply` on each value that `value` may be, null aside.
    pub(super) fn each(&mut self, value: &Val, mut apply: impl FnMut(&mut Self, &Val) -> Val) -> Val {
        let result =
            |one: &Val| if one.is_null() { one.clone() } else { self.perhaps(value.span, |it| apply(it, one)) };
        let results: Vec<Val> = value.alternatives().iter().map(result).collect();
        Val::either(results, value.span).carrying(&value.flow)
    }

    pub(super) fn member(&mut self, object: &Val, name: &str, span: Span) -> Val {
        let found = match &object.kind {
            Kind::Table(id) => self.table_member(*id, name, span),
            Kind::Resource(id) => self.output(*id, name, span),
            Kind::External(_) if name == "default" => object.clone(),
            Kind::External(path) => Val::new(Kind::External(smol_str::format_smolstr!("{path}.{name}")), span),
            Kind::Inherited(base, instance) => self.inherited(base, *instance, name, span).unwrap_or(Val::lost(span)),
            Kind::Either(_) => self.each(object, |it, one| it.member(one, name, span)),
            Kind::Data(data) if data.is_null() => Val::null(span),
            Kind::Data(data) => match (data.as_str().map(std::path::Path::new), name) {
                (Some(path), "parent") => Self::path_value(path.parent().unwrap_or(path), span),
                (Some(path), "name") => Val::str(&path.file_name().unwrap_or_default().to_string_lossy(), span),
                _ => Val::unknown(Flow::default(), span),
            },
            Kind::Unset { .. } => object.clone(),
            Kind::Function(_) => Val::unknown(Flow::default(), span),
        };
        found.carrying(&object.flow)
    }

    fn table_member(&mut self, id: TableId, name: &str, span: Span) -> Val {
        let table = &self.heap[id];
        if let Some(value) = table.get(name) {
            return value.clone();
        }
        let absent = table.open.clone().map_or(Val::null(span), |flow| Val::unknown(flow, span));
        match table.role.clone() {
            Role::List if name == "length" => self.length(id, span),
            Role::Output => Val::unknown(Flow { preview: Preview::Doubtful, ..Flow::default() }, span),
            Role::Module { folder } => self.module_member(id, folder, name, span),
            Role::Class { .. } => self.inherited(&Val::new(Kind::Table(id), span), id, name, span).unwrap_or(absent),
            Role::Instance { class, resource } => {
                let inherited = self.inherited(&Val::new(Kind::Table(class), span), id, name, span);
                inherited.or_else(|| Some(self.output(resource?, name, span))).unwrap_or(absent)
            }
            _ => absent,
        }
    }

    pub(super) fn length(&self, table: TableId, span: Span) -> Val {
        let table = &self.heap[table];
        let is_known = table.open.is_none() && !table.members().any(|it| matches!(it.kind, Kind::Either(_)));
        Val::data(if is_known { Value::int(table.members().count() as i64, span) } else { Value::unknown(span) })
    }

    pub(super) fn truth(&self, value: &Val) -> Option<bool> {
        match &value.kind {
            Kind::Data(data) => match &data.data {
                Data::Null => Some(false),
                Data::Bool(truth) => Some(*truth),
                Data::Int(number) => Some(*number != 0),
                _ => data.as_str().map(|it| !it.is_empty()),
            },
            Kind::Unset { is_sure } => is_sure.then_some(false),
            Kind::Table(id) if self.is_python() && matches!(self.heap[*id].role, Role::List | Role::Object) => {
                self.length(*id, value.span).as_data()?.as_int().map(|length| length > 0)
            }
            Kind::Either(all) => {
                self.truth(&all[0]).filter(|first| all.iter().all(|it| self.truth(it) == Some(*first)))
            }
            Kind::External(_) => None,
            _ => Some(true),
        }
    }

    fn binary(&mut self, operator: Operator, left: &Expr, right: &Expr, span: Span) -> Val {
        let first = self.evaluate(left);
        let takes_right = |it: &Self, value: &Val| match operator {
            // With no stack to go by, a setting has the default that the program gives it.
            Operator::Or | Operator::Coalesce if matches!(value.kind, Kind::Unset { .. }) => Some(true),
            Operator::Coalesce => it.equals(value, &Val::null(span)),
            Operator::Or => it.truth(value).map(|truth| !truth),
            _ => it.truth(value),
        };
        if !matches!(operator, Operator::And | Operator::Or | Operator::Coalesce) {
            let second = self.evaluate(right);
            return self.operate(operator, &first, &second, span);
        }
        match takes_right(self, &first) {
            Some(true) => self.evaluate(right),
            Some(false) => first,
            None => {
                let second = self.perhaps(left.span, |it| it.evaluate(right));
                let kept = first.alternatives().iter().filter(|it| takes_right(self, it) != Some(true)).cloned();
                Val::either(kept.chain([second]), span).carrying(&first.flow)
            }
        }
    }

    pub(super) fn operate(&mut self, operator: Operator, left: &Val, right: &Val, span: Span) -> Val {
        let number = |it: &Val| it.as_data().and_then(Value::as_int);
        let has_table = [left, right].iter().flat_map(|it| it.alternatives()).any(|it| it.as_table().is_some());
        let is_text = |it: &Val| it.as_data().is_some_and(|it| matches!(it.data, Data::Str(_) | Data::Text(_)));
        let result = match operator {
            Operator::Equals => verdict(self.equals(left, right), span),
            Operator::In => verdict(self.contains(right, left), span),
            Operator::Add | Operator::Union if has_table => {
                let table = self.heap.add(if operator == Operator::Add { Role::List } else { Role::Object });
                [left, right].into_iter().for_each(|it| self.spread(table, it));
                return Val::new(Kind::Table(table), span);
            }
            Operator::Add if is_text(left) || is_text(right) => self.concatenate(&[left.clone(), right.clone()], span),
            Operator::Divide if is_text(left) || is_text(right) => {
                self.join_paths(&[left.clone(), right.clone()], span)
            }
            Operator::Add if let Some(sum) = number(left).zip(number(right)).and_then(|(a, b)| a.checked_add(b)) => {
                Val::data(Value::int(sum, span))
            }
            _ => Val::unknown(self.flow_of([left, right]), span),
        };
        result.carrying(&left.flow).carrying(&right.flow)
    }

    fn equals(&self, left: &Val, right: &Val) -> Option<bool> {
        let is_opaque = |it: &Val| match &it.kind {
            Kind::Data(data) => data.is_unknown(),
            kind => matches!(kind, Kind::Either(_) | Kind::External(_) | Kind::Unset { is_sure: false }),
        };
        let is_absent = |it: &Val| it.is_null() || matches!(it.kind, Kind::Unset { .. });
        match (left.as_data(), right.as_data()) {
            _ if is_opaque(left) || is_opaque(right) => None,
            _ if is_absent(left) || is_absent(right) => Some(is_absent(left) && is_absent(right)),
            (Some(ours), Some(theirs)) => ours.equals(theirs),
            _ => left.is_same(right).then_some(true),
        }
    }

    pub(super) fn contains(&self, collection: &Val, member: &Val) -> Option<bool> {
        let Some(table) = self.heap.table_of(collection) else {
            return Some(collection.as_str()?.contains(member.as_str()?));
        };
        let found: Vec<Option<bool>> = match table.is_list() {
            true => table.items.iter().map(|item| self.equals(item, member)).collect(),
            false => vec![
                table
                    .get(&member.as_key()?)
                    .map_or(Some(false), |it| self.equals(it, it).or(it.as_data().map(|_| true))),
            ],
        };
        let is_certain = table.open.is_none() && !found.contains(&None);
        found.contains(&Some(true)).then_some(true).or(is_certain.then_some(false))
    }

    pub(super) fn concatenate(&mut self, parts: &[Val], span: Span) -> Val {
        let (mut text, mut flow) = (Text::default(), Flow::default());
        for part in parts {
            let value = self.export(part, &mut flow);
            match (Text::of(&value), &value.data) {
                (Some(part), _) if self.afford(part.len() / BYTES_PER_STEP) => text.push_text(&part),
                (_, Data::Int(number)) => text.push_computed(&number.to_string(), value.span),
                (_, Data::Bool(truth)) if !self.is_python() => text.push_computed(&truth.to_string(), value.span),
                _ => text.push_hole(Symbol::ANONYMOUS, value.span),
            }
        }
        Val::data(Value::text(text, span)).carrying(&flow)
    }
}

pub fn verdict(truth: Option<bool>, span: Span) -> Val {
    Val::data(truth.map_or(Value::unknown(span), |truth| Value::bool(truth, span)))
}
