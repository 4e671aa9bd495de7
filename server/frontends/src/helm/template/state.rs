//! What the functions of one render share: its budget, and the record of changes to dicts.

use std::cell::RefCell;

use kubestage_syntax::limits::Budget;
use kubestage_syntax::{Entry, Reader, Span, Value, limits};
use smol_str::SmolStr;

use super::datum::{Datum, Dict, NOWHERE};

/// Steps in the render of one release. A step is an action, a member of a collection, or 64 bytes of text.
pub const WORK: usize = 5_000_000;

/// What compiling a glob costs.
pub const COMPILING: usize = 2_000;

pub struct State<'a> {
    pub reader: &'a Reader<'a>,
    budget: Budget,
    changes: RefCell<Vec<Change>>,
}

struct Change {
    dict: Dict,
    key: SmolStr,
    before: Option<(Span, Datum)>,
}

impl<'a> State<'a> {
    pub fn new(reader: &'a Reader<'a>) -> State<'a> {
        State { reader, budget: Budget::new(WORK), changes: RefCell::default() }
    }

    /// False once the budget is used up.
    pub fn spend(&self, steps: usize) -> bool {
        self.budget.spend(steps)
    }

    /// Sets or removes one entry.
    pub fn change(&self, dict: &Dict, key: &str, entry: Option<(Span, Datum)>) {
        let entries = &mut dict.0.borrow_mut().entries;
        let before = match entry {
            Some(entry) => entries.insert(key.into(), entry),
            None => entries.remove(key),
        };
        self.changes.borrow_mut().push(Change { dict: dict.clone(), key: key.into(), before });
    }

    /// A point in time for [`State::doubt_changes`] and [`State::undo_changes`].
    pub fn mark(&self) -> usize {
        self.changes.borrow().len()
    }

    /// Makes unknown what was changed since `mark`, for changes that may not have happened.
    pub fn doubt_changes(&self, mark: usize) {
        self.spend(self.mark() - mark);
        for Change { dict, key, before } in &self.changes.borrow()[mark..] {
            let members = &mut *dict.0.borrow_mut();
            match (before, members.entries.get_mut(key)) {
                (None, None) => {}
                (Some((_, before)), Some((_, now))) if before.is_same(now) => {}
                (Some(_), Some((_, now))) => *now = Datum::unknown(NOWHERE),
                _ => {
                    members.entries.remove(key);
                    members.open = true;
                }
            }
        }
    }

    pub fn undo_changes(&self, mark: usize) {
        let undone = self.changes.borrow_mut().split_off(mark);
        for Change { dict, key, before } in undone.into_iter().rev() {
            let entries = &mut dict.0.borrow_mut().entries;
            match before {
                Some(entry) => entries.insert(key, entry),
                None => entries.remove(&key),
            };
        }
    }

    /// A copy as a [`Value`]. `span` goes to the collections, and to whatever has no place of its own.
    pub fn snapshot(&self, datum: &Datum, span: Span) -> Value {
        self.snapshot_at(datum, span, 0)
    }

    fn snapshot_at(&self, datum: &Datum, span: Span, depth: usize) -> Value {
        if depth > limits::DEPTH || !self.spend(1 + datum.weight()) {
            return Value::unknown(span);
        }
        let place = |own: Span| if own == NOWHERE { span } else { own };
        match datum {
            Datum::Scalar(value) => value.clone().at(place(value.span)),
            Datum::List(list) => {
                Value::list(list.items.iter().map(|item| self.snapshot_at(item, span, depth + 1)), span)
                    .opened(list.open)
            }
            Datum::Dict(dict) => {
                let members = dict.members();
                let entries = members.entries.iter().map(|(key, (key_span, value))| Entry {
                    key: key.clone(),
                    key_span: place(*key_span),
                    value: self.snapshot_at(value, span, depth + 1),
                });
                Value::map(entries, span).opened(members.open)
            }
            Datum::Object(object) => self.snapshot_at(&object.plain(self.reader), span, depth + 1),
        }
    }
}

/// Only a change can make a dict hold itself, or nest it without bound. Emptying those dicts frees everything.
impl Drop for State<'_> {
    fn drop(&mut self) {
        for change in self.changes.get_mut().iter() {
            drop(change.dict.0.take());
        }
    }
}
