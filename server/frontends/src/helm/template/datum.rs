//! The values of a running template. Unlike a [`Value`], a dict is shared and can be changed in place.

use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use kubestage_syntax::{Data, Entry, FileId, Reader, Span, Text, Value, hole_symbol, limits};
use smol_str::{SmolStr, format_smolstr};

use super::functions::{Call, Outcome};

/// The span of a value that is written nowhere, such as the Kubernetes version. It takes that of the action that
/// reads it.
pub const NOWHERE: Span = Span { file: FileId(u32::MAX), start: 0, end: 0 };
/// Text that is copied, and text that is parsed or searched, for one step.
pub const BYTES_PER_STEP: usize = 64;
pub const PARSED_BYTES_PER_STEP: usize = 8;

#[derive(Clone)]
pub enum Datum {
    /// Never a list or a map.
    Scalar(Value),
    List(Rc<List>),
    Dict(Dict),
    Object(Rc<dyn Object>),
}

pub struct List {
    pub items: Vec<Datum>,
    pub open: bool,
    depth: usize,
}

#[derive(Clone)]
pub struct Dict(pub Rc<RefCell<Members>>);

#[derive(Clone, Default)]
pub struct Members {
    /// Each value with the place of its key.
    pub entries: BTreeMap<SmolStr, (Span, Datum)>,
    pub open: bool,
    /// For a part of a chart's values, what goes before a key to make its `--set` path.
    pub prefix: Option<SmolStr>,
    /// How deep it was when it was made.
    depth: usize,
}

/// A Go value with methods, such as `.Files`.
pub trait Object {
    fn method(&self, call: &Call) -> Outcome;
    /// What it is to everything but a method call.
    fn plain(&self, reader: &Reader) -> Datum;
    fn is_empty(&self) -> bool {
        false
    }
}

impl From<Value> for Datum {
    fn from(value: Value) -> Datum {
        match value.data {
            Data::List(_) | Data::Map(_) => Datum::decoded(&value, None),
            _ => Datum::Scalar(value),
        }
    }
}

impl Datum {
    /// A value as Helm decodes it, which makes every number a float. See [`Members::prefix`].
    pub fn decoded(value: &Value, prefix: Option<SmolStr>) -> Datum {
        match &value.data {
            Data::Int(whole) => Datum::Scalar(Value::new(Data::Float(*whole as f64), value.span)),
            Data::List(items) => Datum::list(items.iter().map(|it| Datum::decoded(it, None)).collect(), value.open),
            Data::Map(entries) => {
                let member = |Entry { key, key_span, value }: &Entry| {
                    let prefix = prefix.as_ref().filter(|_| value.as_map().is_some());
                    (key.clone(), (*key_span, Datum::decoded(value, prefix.map(|it| format_smolstr!("{it}{key}.")))))
                };
                let dict = Datum::dict(entries.iter().map(member), value.open);
                if let Datum::Dict(dict) = &dict {
                    dict.0.borrow_mut().prefix = prefix;
                }
                dict
            }
            _ => Datum::Scalar(value.clone()),
        }
    }

    /// A value as helmfile decodes it, which keeps whole numbers whole.
    pub fn exact(value: &Value) -> Datum {
        match &value.data {
            Data::List(items) => Datum::list(items.iter().map(Datum::exact).collect(), value.open),
            Data::Map(entries) => Datum::dict(
                entries.iter().map(|it| (it.key.clone(), (it.key_span, Datum::exact(&it.value)))),
                value.open,
            ),
            _ => Datum::Scalar(value.clone()),
        }
    }

    pub fn unknown(span: Span) -> Datum {
        Datum::Scalar(Value::unknown(span))
    }

    pub fn nil(span: Span) -> Datum {
        Datum::Scalar(Value::null(span))
    }

    pub fn text(text: Text, span: Span) -> Datum {
        Datum::Scalar(Value::text(text, span))
    }

    /// A string that is written [`NOWHERE`].
    pub fn given(string: &str) -> Datum {
        Datum::Scalar(Value::str(string, NOWHERE))
    }

    /// Unknown past [`limits::DEPTH`], like [`Datum::dict`], so that dropping it cannot overflow the stack.
    pub fn list(items: Vec<Datum>, open: bool) -> Datum {
        let depth = items.iter().map(Datum::depth).max().unwrap_or(0) + 1;
        if depth > limits::DEPTH { Datum::unknown(NOWHERE) } else { Datum::List(Rc::new(List { items, open, depth })) }
    }

    pub fn dict(entries: impl IntoIterator<Item = (SmolStr, (Span, Datum))>, open: bool) -> Datum {
        let entries: BTreeMap<_, _> = entries.into_iter().collect();
        let depth = entries.values().map(|(_, value)| value.depth()).max().unwrap_or(0) + 1;
        if depth > limits::DEPTH {
            return Datum::unknown(NOWHERE);
        }
        Datum::Dict(Dict(Rc::new(Members { entries, open, prefix: None, depth }.into())))
    }

    /// Stands for a Go struct.
    pub fn record<'k>(fields: impl IntoIterator<Item = (&'k str, Datum)>) -> Datum {
        Datum::dict(fields.into_iter().map(|(name, value)| (name.into(), (NOWHERE, value))), false)
    }

    /// For the values of a chart that is not on disk, whose defaults may add a key anywhere.
    pub fn open_all(&self) {
        if let Some(dict) = self.as_dict() {
            dict.0.borrow_mut().open = true;
            dict.members().entries.values().for_each(|(_, value)| value.open_all());
        }
    }

    fn depth(&self) -> usize {
        match self {
            Datum::List(list) => list.depth,
            Datum::Dict(dict) => dict.members().depth,
            Datum::Scalar(_) | Datum::Object(_) => 0,
        }
    }

    /// Roughly the work of going through it once, without what its members hold.
    pub fn weight(&self) -> usize {
        match self {
            Datum::Scalar(Value { data: Data::Str(string), .. }) => string.len() / BYTES_PER_STEP,
            Datum::Scalar(Value { data: Data::Text(text), .. }) => text.size() / BYTES_PER_STEP,
            Datum::List(list) => list.items.len(),
            _ => 0,
        }
    }

    pub fn scalar(&self) -> Option<&Value> {
        if let Datum::Scalar(value) = self { Some(value) } else { None }
    }

    pub fn as_dict(&self) -> Option<&Dict> {
        if let Datum::Dict(dict) = self { Some(dict) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.scalar()?.as_str()
    }

    pub fn is_nil(&self) -> bool {
        self.scalar().is_some_and(Value::is_null)
    }

    pub fn is_unknown(&self) -> bool {
        self.scalar().is_some_and(Value::is_unknown)
    }

    /// Gives `span` to a scalar that is written [`NOWHERE`].
    pub fn placed(self, span: Span) -> Datum {
        match self {
            Datum::Scalar(value) if value.span == NOWHERE => Datum::Scalar(value.at(span)),
            other => other,
        }
    }

    /// Whether `if` takes it as true, if that is known.
    pub fn truth(&self) -> Option<bool> {
        let has_members = |count: usize, open: bool| (count > 0 || !open).then_some(count > 0);
        match self {
            Datum::Scalar(value) => match &value.data {
                Data::Null => Some(false),
                Data::Bool(it) => Some(*it),
                Data::Int(_) | Data::Float(_) => Some(value.as_float() != Some(0.0)),
                // The white space around a hole may be ours, and so may all that stands under an unknown condition.
                Data::Text(text) if text.has_holes() => {
                    let is_content = |it: char| !it.is_whitespace() && hole_symbol(it).is_none();
                    (text.as_str().contains(is_content) && !super::doubt::is_doubted(text.as_str())).then_some(true)
                }
                _ => value.as_str().map(|string| !string.is_empty()),
            },
            Datum::List(list) => has_members(list.items.len(), list.open),
            Datum::Dict(dict) => has_members(dict.members().entries.len(), dict.members().open),
            Datum::Object(object) => Some(!object.is_empty()),
        }
    }

    /// Whether both are surely the same: equal scalars, or one collection.
    pub fn is_same(&self, other: &Datum) -> bool {
        match (self, other) {
            (Datum::Scalar(ours), Datum::Scalar(theirs)) => match (&ours.data, &theirs.data) {
                (Data::Unknown(ours), Data::Unknown(theirs)) => ours == theirs,
                (Data::Text(ours), Data::Text(theirs)) => ours.as_str() == theirs.as_str(),
                _ => ours.equals(theirs) == Some(true),
            },
            (Datum::List(ours), Datum::List(theirs)) => Rc::ptr_eq(ours, theirs),
            (Datum::Dict(ours), Datum::Dict(theirs)) => Rc::ptr_eq(&ours.0, &theirs.0),
            (Datum::Object(ours), Datum::Object(theirs)) => Rc::ptr_eq(ours, theirs),
            _ => false,
        }
    }
}

impl Dict {
    pub fn members(&self) -> Ref<'_, Members> {
        self.0.borrow()
    }

    /// `None` for a key that is surely absent.
    pub fn get(&self, key: &str) -> Option<Datum> {
        let members = self.members();
        let found = members.entries.get(key).map(|(_, value)| value.clone());
        found.or_else(|| members.open.then(|| Datum::unknown(NOWHERE)))
    }
}
