//! The one value tree that YAML, HCL, templates and programs are lowered to.

use std::hash::{Hash, Hasher};
use std::num::NonZeroU32;
use std::sync::Arc;

use smol_str::SmolStr;

use crate::{Span, Text, limits};

/// Cloning is cheap, since collections are shared.
#[derive(Clone, Debug)]
pub struct Value {
    pub span: Span,
    pub data: Data,
    /// The tool itself learns this value only while applying. `data` still holds what we can see of it.
    pub late: Option<Late>,
    /// A list or map that may have more members than the ones we see.
    pub open: bool,
    /// A list that the tool treats as a set.
    pub set: bool,
    depth: u8,
    nodes: u32,
}

#[derive(Clone, Debug)]
pub enum Data {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(SmolStr),
    /// A string that remembers where each part came from. It may have holes.
    Text(Arc<Text>),
    List(Arc<[Value]>),
    /// In source order, with no repeated key.
    Map(Arc<[Entry]>),
    Unknown(Symbol),
}

#[derive(Clone, Debug, Hash)]
pub struct Entry {
    pub key: SmolStr,
    pub key_span: Span,
    pub value: Value,
}

/// Names an unknown value, so that two uses of one variable are seen to be equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(pub u16);

impl Symbol {
    /// Not known to equal anything, itself included.
    pub const ANONYMOUS: Symbol = Symbol(0);
}

/// Why a value is known only after apply: an index into a table of the front end that set it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Late(pub NonZeroU32);

impl Entry {
    /// An entry whose key has no place of its own in the source.
    pub fn new(key: impl Into<SmolStr>, value: Value) -> Entry {
        Entry { key: key.into(), key_span: value.span, value }
    }

    /// The key, with its value where that is written right after it rather than brought in from elsewhere.
    pub fn span(&self) -> Span {
        const LONGEST_SEPARATOR: u32 = 24;
        let follows = self.value.span.start.checked_sub(self.key_span.end).is_some_and(|gap| gap <= LONGEST_SEPARATOR);
        if follows { self.key_span.to(self.value.span) } else { self.key_span }
    }
}

impl Value {
    /// A collection past [`limits::DEPTH`] or [`limits::NODES`] becomes Unknown, which bounds every walk over a value.
    #[inline(always)]
    pub fn new(data: Data, span: Span) -> Value {
        let (depth, nodes) = match &data {
            Data::List(items) => size_with(items.iter()),
            Data::Map(entries) => size_with(entries.iter().map(|entry| &entry.value)),
            Data::Str(string) => (0, 1 + string.len() / limits::BYTES_PER_NODE),
            Data::Text(text) => (0, 1 + text.size() / limits::BYTES_PER_NODE),
            _ => (0, 1),
        };
        let fits = depth <= limits::DEPTH && nodes <= limits::NODES;
        let (data, depth, nodes) = if fits { (data, depth, nodes) } else { (Data::Unknown(Symbol::ANONYMOUS), 0, 1) };
        Value { span, data, late: None, open: false, set: false, depth: depth as u8, nodes: nodes as u32 }
    }

    pub fn null(span: Span) -> Value {
        Value::new(Data::Null, span)
    }

    pub fn unknown(span: Span) -> Value {
        Value::new(Data::Unknown(Symbol::ANONYMOUS), span)
    }

    pub fn bool(value: bool, span: Span) -> Value {
        Value::new(Data::Bool(value), span)
    }

    pub fn int(value: i64, span: Span) -> Value {
        Value::new(Data::Int(value), span)
    }

    pub fn str(value: impl Into<SmolStr>, span: Span) -> Value {
        Value::new(Data::Str(value.into()), span)
    }

    /// A text past [`limits::TEXT_BYTES`] becomes Unknown.
    pub fn text(text: Text, span: Span) -> Value {
        if text.len() > limits::TEXT_BYTES { Value::unknown(span) } else { Value::new(Data::Text(text.into()), span) }
    }

    pub fn list(items: impl IntoIterator<Item = Value>, span: Span) -> Value {
        Value::new(Data::List(items.into_iter().take(limits::NODES).collect()), span)
    }

    /// Of entries with one key, the last wins and takes the position of the first.
    pub fn map(entries: impl IntoIterator<Item = Entry>, span: Span) -> Value {
        let entries: Arc<[Entry]> = entries.into_iter().collect();
        if repeated_key(&entries).is_none() {
            return Value::new(Data::Map(entries), span);
        }
        let mut positions = rustc_hash::FxHashMap::default();
        let mut unique: Vec<Entry> = Vec::new();
        for entry in entries.iter() {
            match *positions.entry(&entry.key).or_insert(unique.len()) {
                position if position == unique.len() => unique.push(entry.clone()),
                position => unique[position] = entry.clone(),
            }
        }
        Value::new(Data::Map(unique.into()), span)
    }

    pub fn at(self, span: Span) -> Value {
        Value { span, ..self }
    }

    /// Marks the value as [`Value::open`] if `open` holds.
    pub fn opened(self, open: bool) -> Value {
        Value { open: self.open || open, ..self }
    }

    /// Marks the value as [`Value::late`] if there is a cause, and it has none yet.
    pub fn delayed(self, cause: Option<Late>) -> Value {
        Value { late: self.late.or(cause), ..self }
    }

    /// Its nodes, as [`limits::NODES`] counts them: about the work of going through all of it.
    pub fn weight(&self) -> usize {
        self.nodes as usize
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    /// True also for a string with holes. A collection is not unknown, whatever it holds.
    pub fn is_unknown(&self) -> bool {
        match &self.data {
            Data::Unknown(_) => true,
            Data::Text(text) => text.has_holes(),
            _ => false,
        }
    }

    /// Nothing in it, at any depth, is unknown or open.
    pub fn is_fully_known(&self) -> bool {
        self.find(&|value| value.is_unknown() || value.open).is_none()
    }

    /// The string, if all of it is known.
    pub fn as_str(&self) -> Option<&str> {
        match &self.data {
            Data::Str(string) => Some(string),
            Data::Text(text) if !text.has_holes() => Some(text.as_str()),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Data::Bool(value) = self.data { Some(value) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Data::Int(value) = self.data { Some(value) } else { None }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self.data {
            Data::Int(value) => Some(value as f64),
            Data::Float(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Data::List(items) = &self.data { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&[Entry]> {
        if let Data::Map(entries) = &self.data { Some(entries) } else { None }
    }

    /// The items of a list, and none for anything else.
    pub fn items(&self) -> &[Value] {
        self.as_list().unwrap_or_default()
    }

    /// The entries of a map, and none for anything else.
    pub fn entries(&self) -> &[Entry] {
        self.as_map().unwrap_or_default()
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The value under a path of keys, if we see one there.
    pub fn dig(&self, path: &[&str]) -> Option<&Value> {
        path.iter().try_fold(self, |value, key| value.get(key))
    }

    pub fn str_at(&self, path: &[&str]) -> Option<&str> {
        self.dig(path)?.as_str()
    }

    /// Like [`Value::dig`], but tells what is surely absent or null (`None`) from what we cannot see (Unknown).
    pub fn lookup<'k>(&self, path: impl IntoIterator<Item = &'k str>) -> Option<Value> {
        let mut value = self;
        for key in path {
            value = match value.get(key) {
                Some(member) => member,
                None => return (value.open || value.is_unknown()).then(|| Value::unknown(value.span)),
            };
        }
        (!value.is_null()).then(|| value.clone())
    }

    /// A copy of this map with one entry added or replaced.
    pub fn with_entry(&self, entry: Entry) -> Value {
        Value::map(self.entries().iter().cloned().chain([entry]), self.span).opened(self.open).delayed(self.late)
    }

    /// The first value, from `self` downwards, that `test` accepts.
    pub fn find(&self, test: &impl Fn(&Value) -> bool) -> Option<&Value> {
        if test(self) {
            return Some(self);
        }
        match &self.data {
            Data::List(items) => items.iter().find_map(|item| item.find(test)),
            Data::Map(entries) => entries.iter().find_map(|entry| entry.value.find(test)),
            _ => None,
        }
    }

    /// Whether two values are equal, spans and key order aside. `None` when an unknown part decides it.
    pub fn equals(&self, other: &Value) -> Option<bool> {
        fn all(mut results: impl Iterator<Item = Option<bool>>) -> Option<bool> {
            let mut verdict = Some(true);
            let differs = results.any(|result| {
                verdict = verdict.and(result);
                result == Some(false)
            });
            if differs { Some(false) } else { verdict }
        }
        if self.is_unknown() || other.is_unknown() || self.open || other.open {
            return None;
        }
        match (&self.data, &other.data) {
            (Data::List(ours), Data::List(theirs)) if ours.len() == theirs.len() => {
                all(ours.iter().zip(theirs.iter()).map(|(our, their)| our.equals(their)))
            }
            (Data::Map(ours), Data::Map(theirs)) if ours.len() == theirs.len() => {
                // Most often the keys are in the same order, which spares a search for each.
                all(ours.iter().zip(theirs.iter()).map(|(our, beside)| {
                    let their = if beside.key == our.key { Some(&beside.value) } else { other.get(&our.key) };
                    their.map_or(Some(false), |their| our.value.equals(their))
                }))
            }
            (Data::Null, Data::Null) => Some(true),
            (Data::Bool(ours), Data::Bool(theirs)) => Some(ours == theirs),
            (Data::Int(ours), Data::Int(theirs)) => Some(ours == theirs),
            (Data::Int(_) | Data::Float(_), _) => Some(self.as_float() == other.as_float()),
            _ => Some(self.as_str().is_some() && self.as_str() == other.as_str()),
        }
    }

    /// The same value with each of its spans passed through `move_span`.
    pub fn respanned(&self, move_span: &impl Fn(Span) -> Span) -> Value {
        let move_entry = |entry: &Entry| Entry {
            key: entry.key.clone(),
            key_span: move_span(entry.key_span),
            value: entry.value.respanned(move_span),
        };
        let data = match &self.data {
            Data::List(items) => Data::List(items.iter().map(|item| item.respanned(move_span)).collect()),
            Data::Map(entries) => Data::Map(entries.iter().map(move_entry).collect()),
            Data::Text(text) => Data::Text(text.respanned(move_span).into()),
            scalar => scalar.clone(),
        };
        Value { span: move_span(self.span), data, ..*self }
    }
}

/// An entry whose key an earlier one has too.
pub(crate) fn repeated_key(entries: &[Entry]) -> Option<&Entry> {
    const SMALL: usize = 24;
    if entries.len() <= SMALL {
        let repeats = |(index, entry): &(usize, &Entry)| entries[..*index].iter().any(|it| it.key == entry.key);
        return entries.iter().enumerate().find(repeats).map(|(_, entry)| entry);
    }
    let mut seen = rustc_hash::FxHashSet::default();
    entries.iter().find(|entry| !seen.insert(&entry.key))
}

/// The depth and the number of nodes of a collection.
#[inline(never)]
fn size_with<'a>(members: impl Iterator<Item = &'a Value>) -> (usize, usize) {
    members.fold((0, 1), |(depth, nodes), it| (depth.max(it.depth as usize + 1), nodes + it.nodes as usize))
}

impl Value {
    /// Stays the same when the value only moves.
    pub fn hash_without_spans(&self, state: &mut impl Hasher) {
        self.hash_with::<false>(state);
    }

    fn hash_with<const SPANS: bool>(&self, state: &mut impl Hasher) {
        if SPANS {
            self.span.hash(state);
        }
        (self.late, self.open, self.set, std::mem::discriminant(&self.data)).hash(state);
        match &self.data {
            Data::Null => {}
            Data::Bool(value) => value.hash(state),
            Data::Int(value) => value.hash(state),
            Data::Float(value) => value.to_bits().hash(state),
            Data::Str(value) => value.hash(state),
            Data::Text(text) if SPANS => text.hash(state),
            Data::Text(text) => (text.as_str(), text.has_holes()).hash(state),
            Data::Unknown(symbol) => symbol.hash(state),
            Data::List(items) => {
                items.len().hash(state);
                items.iter().for_each(|item| item.hash_with::<SPANS>(state));
            }
            Data::Map(entries) => {
                entries.len().hash(state);
                for entry in entries.iter() {
                    (&entry.key, SPANS.then_some(entry.key_span)).hash(state);
                    entry.value.hash_with::<SPANS>(state);
                }
            }
        }
    }
}

/// Covers the spans too, so a result that holds parts of a value can be memoised under it.
impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash_with::<true>(state);
    }
}
