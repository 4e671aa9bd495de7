//! Turns an object as it is written into the one that the server validates: unknown fields and nulls go, defaults
//! come, and placeholders become Unknown. Nothing is copied where nothing changes.

use kubestage_syntax::{Data, Entry, Value};

use super::fault::{FAULTS_PER_OBJECT, Fault, Misspelling, Place};
use super::placeholder::holds_placeholder;
use super::{Request, Schema, Type};
use crate::{Release, likely_field};

/// A built-in's plain string of more bytes than this is no name, so no check reads it.
const LONGEST_NAME: usize = 320;

/// Defaults can hold lists of things with defaults, and so multiply. Those past this many are Unknown.
const DEFAULTS_PER_OBJECT: usize = 20_000;

pub(super) struct Decoder<'a> {
    request: &'a Request<'a>,
    pub faults: Vec<Fault>,
    /// It holds a directive of a strategic merge patch, so it is not a whole object.
    pub is_patch: bool,
    defaults_filled: usize,
}

/// How far an ancestor's `x-kubernetes-preserve-unknown-fields` reaches.
#[derive(Clone, Copy, PartialEq)]
enum Preserved {
    No,
    /// Only server-side apply keeps unknown fields here.
    Above,
    /// This is an item of such a list.
    Here,
}

enum Outcome {
    Kept,
    Removed,
    /// Its key is a placeholder.
    Hidden,
    Replaced(Value),
}

impl<'a> Decoder<'a> {
    pub fn new(request: &'a Request<'a>) -> Decoder<'a> {
        Decoder { request, faults: Vec::new(), is_patch: false, defaults_filled: 0 }
    }

    /// `None` if the server takes the value as it is.
    pub fn decode(&mut self, place: &Place, schema: &Schema) -> Option<Value> {
        self.value(place, schema, Preserved::No)
    }

    fn value(&mut self, place: &Place, schema: &Schema, preserved: Preserved) -> Option<Value> {
        let value = place.value;
        let preserved = if schema.preserves_unknown_fields { Preserved::Here } else { preserved };
        match (&value.data, schema.kind) {
            (Data::Map(_), Type::Object | Type::Any) => self.map(place, schema, preserved),
            (Data::List(_), Type::Array | Type::Any) => self.list(place, schema, preserved),
            _ => {
                let is_prose = |it: &str| schema.is_native && schema.kind == Type::String && it.len() > LONGEST_NAME;
                let is_read = |it: &&str| !is_prose(it) || schema.format.is_some();
                if value.as_str().filter(is_read).is_some_and(holds_placeholder) {
                    return Some(Value::unknown(value.span));
                }
                let converted = self.request.sending.converts_scalars.then(|| convert(value, schema.kind));
                converted.flatten().map(|data| Value::new(data, value.span))
            }
        }
    }

    fn list(&mut self, place: &Place, schema: &Schema, preserved: Preserved) -> Option<Value> {
        let item_schema =
            schema.items().or((schema.kind == Type::Any && preserved != Preserved::Here).then_some(schema))?;
        let mut changed: Option<Vec<Value>> = None;
        for (index, item) in place.items().enumerate() {
            let default = || item_schema.source.as_ref()?.lookup(["default"]);
            let decoded = match item.value.is_null() {
                // The conversion leaves such an item out.
                true if self.request.sending.converts_scalars => Some(Value::unknown(item.value.span)),
                // Go makes it a struct with nothing set.
                true if item_schema.is_native && item_schema.kind == Type::Object => {
                    Some(Value::map([], item.value.span))
                }
                true if !item_schema.is_nullable => default().map(|default| self.default(&default, &item, item_schema)),
                _ => self.value(&item, item_schema, preserved),
            };
            if let Some(decoded) = decoded {
                changed.get_or_insert_with(|| place.value.items().to_vec())[index] = decoded;
            }
        }
        changed.map(|items| Value::list(items, place.value.span).opened(place.value.open))
    }

    fn map(&mut self, place: &Place, schema: &Schema, preserved: Preserved) -> Option<Value> {
        let entries = place.value.entries();
        let mut changed: Option<Vec<Entry>> = None;
        let mut open = place.value.open;
        for (index, entry) in entries.iter().enumerate() {
            let outcome = self.entry(place, entry, schema, preserved);
            open |= matches!(outcome, Outcome::Hidden);
            if changed.is_none() && !matches!(outcome, Outcome::Kept) {
                changed = Some(entries[..index].to_vec());
            }
            match (&mut changed, outcome) {
                (Some(changed), Outcome::Kept) => changed.push(entry.clone()),
                (Some(changed), Outcome::Replaced(value)) => changed.push(Entry { value, ..entry.clone() }),
                _ => {}
            }
        }
        for property in schema.defaulted.iter().map(|position| &schema.properties[*position]).filter(|_| !open) {
            let is_absent = changed.as_deref().unwrap_or(entries).iter().all(|entry| entry.key != property.name);
            if let Some(default) = property.default.as_ref().filter(|_| is_absent) {
                let value = self.default(default, place, property.schema());
                changed.get_or_insert_with(|| entries.to_vec()).push(Entry::new(property.name.clone(), value));
            }
        }
        changed.map(|entries| Value::map(entries, place.value.span).opened(open))
    }

    fn entry(&mut self, parent: &Place, entry: &Entry, schema: &Schema, preserved: Preserved) -> Outcome {
        let sending = self.request.sending;
        let place = parent.entry(entry);
        let property = schema.property(&entry.key);
        if property.is_none() && holds_placeholder(&entry.key) {
            self.is_patch |= is_patch_directive(&entry.key);
            return Outcome::Hidden;
        }
        let Some(member) = schema.member_with(&entry.key, property) else {
            if preserved == Preserved::Here {
                let is_hidden = entry.value.as_str().is_some_and(holds_placeholder);
                return if is_hidden { Outcome::Replaced(Value::unknown(entry.value.span)) } else { Outcome::Kept };
            }
            let is_never_sent = entry.value.is_null() && sending.drops_nulls && !sending.converts_scalars;
            let is_overlooked = sending.is_server_side
                && !schema.is_native
                && (preserved == Preserved::Above || schema.properties.is_empty());
            if !is_never_sent && !is_overlooked && self.faults.len() < FAULTS_PER_OBJECT {
                self.faults.extend(self.unknown_field(&place, entry, schema));
            }
            return Outcome::Removed;
        };
        if entry.value.is_null() {
            let is_kept = if schema.is_native || member.is_native {
                schema.values.is_some()
            } else {
                member.is_nullable || sending.is_server_side && property.is_none_or(|it| it.default.is_none())
            };
            return if is_kept && !sending.drops_nulls { Outcome::Kept } else { Outcome::Removed };
        }
        let below = if preserved == Preserved::No { Preserved::No } else { Preserved::Above };
        self.value(&place, member, below).map_or(Outcome::Kept, Outcome::Replaced)
    }

    /// The default, with its own defaults filled in, as if it were written at the head of `place`.
    fn default(&mut self, default: &Value, place: &Place, schema: &Schema) -> Value {
        self.defaults_filled += 1;
        if self.defaults_filled > DEFAULTS_PER_OBJECT {
            return Value::unknown(place.head);
        }
        let default = default.respanned(&|_| place.head);
        let reported = self.faults.len();
        let decoded = self.decode(&Place::root(&default), schema);
        self.faults.truncate(reported);
        decoded.unwrap_or(default)
    }

    fn unknown_field(&self, place: &Place, entry: &Entry, schema: &Schema) -> Option<Fault> {
        let last_release = schema.definition_notes.and_then(|notes| notes.dig(&["Former", &entry.key])?.as_int());
        let last_release = last_release.map(|minor| Release(minor as u16));
        if last_release.is_some_and(|last| self.request.release <= last) {
            return None;
        }
        let siblings = place.parent()?.value;
        let common = ["apiVersion", "kind", "metadata"].into_iter().filter(|_| schema.is_resource);
        let names = schema.properties.iter().map(|it| it.name.as_str()).chain(common);
        let meant = likely_field(&entry.key, names.filter(|name| siblings.get(name).is_none()));
        let fault = place.key_fault(match (last_release, meant) {
            (Some(last), _) => format!("is not a known field after Kubernetes {last}."),
            (None, Some(meant)) => format!("is not a known field. Did you mean `{meant}`?"),
            (None, None) => "is not a known field.".to_owned(),
        });
        let meant = meant.filter(|_| last_release.is_none());
        Some(Fault {
            is_dropped: self.request.sending.drops_unknown_fields,
            is_unknown_field: true,
            misspelling: meant.map(|meant| Misspelling { written: entry.key.clone(), meant: meant.into() }),
            ..fault
        })
    }
}

fn is_patch_directive(key: &str) -> bool {
    let name = key.strip_prefix('$').and_then(|rest| rest.split('/').next());
    matches!(name, Some("patch" | "retainKeys" | "setElementOrder" | "deleteFromPrimitiveList"))
}

fn convert(value: &Value, wanted: Type) -> Option<Data> {
    let text = |it: String| Some(Data::Str(it.into()));
    match (wanted, &value.data) {
        (Type::String, Data::Int(number)) => text(number.to_string()),
        (Type::String | Type::IntOrString, Data::Bool(truth)) => text(truth.to_string()),
        (Type::String, Data::Float(number)) => text(number.to_string()),
        (Type::IntOrString, Data::Float(number)) if number.fract() != 0.0 => text(number.to_string()),
        (Type::IntOrString, _) => value.as_str()?.parse().ok().map(Data::Int),
        (Type::Integer | Type::Number, _) => {
            let text = value.as_str()?;
            let fraction = || text.parse().ok().filter(|it: &f64| it.is_finite()).map(Data::Float);
            text.parse().ok().map(Data::Int).or_else(fraction)
        }
        (Type::Boolean, _) => value.as_str()?.parse().ok().map(Data::Bool),
        _ => None,
    }
}
