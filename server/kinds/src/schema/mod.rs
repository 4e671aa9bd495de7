//! Schemas of kinds, and the validator that judges an object as the API server would.
//!
//! A [`Schema`] is one node. Its children are compiled when they are first asked for, so a large CRD costs only as
//! much as the objects that use it reach.

mod accepted;
mod cel;
mod checks;
mod compile;
mod decode;
mod fault;
mod format;
mod library;
mod pattern;
mod placeholder;
mod quantity;
mod scalar;
#[cfg(test)]
mod tests;
mod validate;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use kubestage_syntax::{Span, Value};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

pub use accepted::Accepted;
pub use cel::Rule;
pub use fault::{Fault, Misspelling};
use format::Format;
use library::Library;
pub use library::Schemas;
pub use pattern::GoRegex;
use pattern::Pattern;
pub use validate::{Request, validate};

#[derive(Default)]
pub struct Schema {
    /// The node as it is written, after following its `$ref`.
    source: Option<Value>,
    /// A field that refers to a definition has a description of its own.
    referrer: Option<Value>,
    pub kind: Type,
    /// The server decodes it into a Go type, as it does every built-in kind, rather than by this schema.
    is_native: bool,
    /// It is part of a CRD in a file, so its spans are real.
    is_in_workspace: bool,
    is_nullable: bool,
    pub preserves_unknown_fields: bool,
    /// A whole object, with `apiVersion`, `kind` and `metadata`.
    pub is_resource: bool,
    /// On a root: the server sets `status` aside when the object is created.
    ignores_status: bool,
    /// On a root: tells it from every other root, also from those that are freed.
    serial: u64,
    /// In source order.
    pub properties: Vec<Property>,
    positions: FxHashMap<SmolStr, usize>,
    /// The positions of the properties that have a default.
    defaulted: Vec<usize>,
    pub required: Vec<SmolStr>,
    values: Option<Child>,
    items: Option<Child>,
    /// The `enum`, if there is one.
    pub allowed: Option<Value>,
    pub rules: Vec<Rule>,
    format: Option<Format>,
    pattern: Option<Pattern>,
    minimum: Option<Bound>,
    maximum: Option<Bound>,
    multiple_of: Option<f64>,
    /// Of characters, items and entries.
    lengths: [Length; 3],
    identity: Option<Identity>,
    all_of: Vec<Child>,
    any_of: Vec<Child>,
    one_of: Vec<Child>,
    not: Option<Child>,
    /// What `corrections.yaml` says of this definition, and of this field.
    definition_notes: Option<&'static Value>,
    field_notes: Option<&'static Value>,
    check: Option<checks::Check>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Type {
    #[default]
    Any,
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    IntOrString,
    /// A number, or a string such as `500m`.
    Quantity,
}

pub struct Property {
    pub name: SmolStr,
    /// Its key in the CRD. `None` for a schema that is in no file.
    pub span: Option<Span>,
    pub default: Option<Value>,
    schema: Child,
}

/// A node that is compiled on first use. A recursive definition unfolds as deep as values go, so nothing is cyclic.
struct Child {
    source: Value,
    library: Library,
    is_native: bool,
    notes: Option<&'static Value>,
    compiled: OnceLock<Box<Schema>>,
}

#[derive(Clone, Copy)]
struct Bound {
    limit: f64,
    is_exclusive: bool,
}

#[derive(Clone, Copy, Default)]
struct Length {
    least: usize,
    most: Option<usize>,
}

/// What no two items of a list may share.
struct Identity {
    /// Empty for a set, whose items are compared whole.
    keys: Vec<SmolStr>,
    is_only_server_side: bool,
}

impl Schema {
    pub fn description(&self) -> Option<&str> {
        [&self.referrer, &self.source].into_iter().flatten().find_map(|node| node.str_at(&["description"]))
    }

    /// The node as it is written, for the keywords that have no field here.
    pub fn source(&self) -> Option<&Value> {
        self.source.as_ref()
    }

    pub fn property(&self, name: &str) -> Option<&Property> {
        self.positions.get(name).map(|position| &self.properties[*position])
    }

    pub fn items(&self) -> Option<&Schema> {
        self.items.as_ref().map(Child::get)
    }

    /// The schema of the entries of a map whose keys are free.
    pub fn values(&self) -> Option<&Schema> {
        self.values.as_ref().map(Child::get)
    }

    /// The schema of the entry `key`, be it a property, an entry of a map, or what every resource has.
    pub fn member(&self, key: &str) -> Option<&Schema> {
        self.member_with(key, self.property(key))
    }

    /// For a caller that has already looked up the property `key`.
    fn member_with<'a>(&'a self, key: &str, property: Option<&'a Property>) -> Option<&'a Schema> {
        let common = if self.is_resource { library::resource_field(key) } else { None };
        common.or_else(|| property.map(Property::schema)).or_else(|| self.values())
    }

    fn root(source: &Value, library: Library, is_native: bool, ignores_status: bool) -> Arc<Schema> {
        static ROOTS: AtomicU64 = AtomicU64::new(0);
        let schema = compile::node(&Child::new(source, library, is_native));
        Arc::new(Schema { is_resource: true, ignores_status, serial: ROOTS.fetch_add(1, Ordering::Relaxed), ..schema })
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Schema").field("kind", &self.kind).finish_non_exhaustive()
    }
}

impl Property {
    pub fn schema(&self) -> &Schema {
        self.schema.get()
    }
}

impl Child {
    fn new(source: &Value, library: Library, is_native: bool) -> Child {
        Child { source: source.clone(), library, is_native, notes: None, compiled: OnceLock::new() }
    }

    fn get(&self) -> &Schema {
        self.compiled.get_or_init(|| compile::node(self).into())
    }
}

/// The items of the list under `key`, and none for anything else.
fn items_at<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value.get(key).map(Value::items).unwrap_or_default()
}

fn is_true(value: &Value, key: &str) -> bool {
    value.get(key).and_then(Value::as_bool) == Some(true)
}
