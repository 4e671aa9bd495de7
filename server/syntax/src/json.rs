//! Converts values to and from JSON.

use serde_json::Value as Json;

use crate::{Data, Entry, Span, Text, Value};

impl Value {
    /// Gives `span` to every part.
    pub fn from_json(json: &Json, span: Span) -> Value {
        match json {
            Json::Null => Value::null(span),
            Json::Bool(value) => Value::bool(*value, span),
            Json::Number(number) => match number.as_i64() {
                Some(whole) => Value::int(whole, span),
                None => Value::new(Data::Float(number.as_f64().unwrap_or_default()), span),
            },
            Json::String(string) => Value::str(string, span),
            Json::Array(items) => Value::list(items.iter().map(|item| Value::from_json(item, span)), span),
            Json::Object(members) => {
                Value::map(members.iter().map(|(key, it)| Entry::new(key, Value::from_json(it, span))), span)
            }
        }
    }

    /// `None` unless the value is fully known.
    pub fn to_json(&self) -> Option<Json> {
        if self.open {
            return None;
        }
        Some(match &self.data {
            Data::Null => Json::Null,
            Data::Bool(value) => (*value).into(),
            Data::Int(value) => (*value).into(),
            Data::Float(value) => (*value).into(),
            Data::List(items) => Json::Array(items.iter().map(Value::to_json).collect::<Option<_>>()?),
            Data::Map(entries) => Json::Object(
                entries.iter().map(|it| Some((it.key.to_string(), it.value.to_json()?))).collect::<Option<_>>()?,
            ),
            Data::Str(_) | Data::Text(_) | Data::Unknown(_) => self.as_str()?.into(),
        })
    }
}

impl Text {
    /// Appends `value` as compact JSON with sorted keys. Decoding the text again gives back its spans and unknowns.
    pub fn push_json(&mut self, value: &Value) {
        let span = value.span;
        match &value.data {
            Data::Null => self.push_computed("null", span),
            Data::Bool(it) => self.push_computed(&it.to_string(), span),
            Data::Int(it) => self.push_computed(&it.to_string(), span),
            Data::Float(it) => self.push_computed(&it.to_string(), span),
            Data::Str(string) => self.push_json_string(string, span),
            Data::Text(text) => {
                self.push_json_string(text.as_str(), span);
                self.has_holes |= text.has_holes();
            }
            Data::Unknown(symbol) => self.push_hole(*symbol, span),
            Data::List(items) => {
                self.push_members(value, ["[", "]"], items.iter(), |text, item| text.push_json(item));
            }
            Data::Map(entries) => {
                let mut sorted: Vec<&Entry> = entries.iter().collect();
                sorted.sort_by_key(|entry| &entry.key);
                self.push_members(value, ["{", "}"], sorted.into_iter(), |text, entry| {
                    text.push_json_string(&entry.key, entry.key_span);
                    text.push_computed(":", entry.key_span);
                    text.push_json(&entry.value);
                });
            }
        }
    }

    fn push_json_string(&mut self, string: &str, span: Span) {
        self.push_computed(&Json::from(string).to_string(), span);
    }

    fn push_members<T>(
        &mut self,
        collection: &Value,
        [opening, closing]: [&str; 2],
        members: impl Iterator<Item = T>,
        push: impl Fn(&mut Text, T),
    ) {
        self.push_computed(opening, collection.span);
        if collection.open {
            self.push_hole_line(collection.span);
        }
        for (index, member) in members.enumerate() {
            if index > 0 {
                self.push_computed(",", collection.span);
            }
            push(self, member);
        }
        self.push_computed(closing, collection.span);
    }
}
