//! The methods of outputs, lists, objects, strings and `pulumi.Config`, under their names in both languages.

use std::path::Path;

use kubestage_syntax::{Span, Text, Value};

use super::Interpreter;
use super::calls::Arguments;
use super::expressions::{BYTES_PER_STEP, verdict};
use super::heap::{Kind, Role, TableId, Val};
use super::tree::Operator;
use crate::pulumi::declaration::Flow;
use crate::pulumi::project::{Setting, as_string, decoded};

impl Interpreter<'_> {
    pub(super) fn builtin_method(&mut self, object: &Val, name: &str, arguments: Arguments) -> Val {
        let span = arguments.span;
        let result = match (&object.kind, name) {
            (_, "apply" | "then") => Some(self.apply(object, &arguments)),
            (_, "catch" | "finally" | "future" | "promise") => Some(object.clone()),
            _ if let Some(id) = self.heap.resource_of(object) => Some(self.output(id, name, span)),
            (Kind::Table(id), _) => match self.heap[*id].role.clone() {
                Role::Config { namespace } => Some(self.setting(namespace.as_deref(), name, &arguments)),
                Role::List => self.list_method(object, *id, name, &arguments),
                _ => self.object_method(object, *id, name, &arguments),
            },
            (_, "__iadd__") => Some(self.operate(Operator::Add, object, &arguments.at(0), span)),
            (Kind::Unset { .. }, "get") => Some(self.or_default(object.clone(), &arguments, 1)),
            (Kind::Data(data), _) if data.is_null() => Some(object.clone()),
            (Kind::Data(data), _) => self.string_method(object, data, name, &arguments),
            _ => None,
        };
        let result = result.unwrap_or_else(|| {
            let own = self.flow_of([object]);
            let result = self.opaque_call(&arguments, &own);
            let changes = ["pop", "remove", "clear", "splice", "shift", "delete", "discard", "sort", "reverse"];
            if let Some(table) = object.as_table().filter(|_| changes.contains(&name)) {
                self.heap[table].leave_open(&result.flow);
            }
            result
        });
        result.carrying(&object.flow)
    }

    /// The callback runs once the output is there, so what it declares comes after all that the output carries.
    fn apply(&mut self, output: &Val, arguments: &Arguments) -> Val {
        let flow = self.flow_of([output]);
        let outer = self.awaited.clone();
        self.awaited.add(&flow);
        let callback = self.argument(arguments, 0, "func").unwrap_or(Val::lost(arguments.span));
        let result = self.invoke(&callback, Arguments::of(vec![output.clone()], arguments.span));
        self.awaited = outer;
        result.carrying(&flow)
    }

    fn setting(&mut self, namespace: Option<&str>, getter: &str, arguments: &Arguments) -> Val {
        let (span, getter) = (arguments.span, getter.to_lowercase());
        self.program.reads_config = true;
        let key = self.argument(arguments, 0, "key");
        let Some((namespace, key)) = namespace.zip(key.as_ref().and_then(Val::as_str)) else {
            return Val::unknown(Flow::default(), span);
        };
        let is_typed = ["bool", "int", "float", "number", "object"].iter().any(|it| getter.contains(it));
        match self.project.setting(self.stack, namespace, key) {
            Setting::Given(value) if !getter.contains("secret") => {
                self.heap.import(&if is_typed { decoded(&value) } else { as_string(&value) }, &Role::Object)
            }
            Setting::Unset { is_sure } if getter.starts_with("get") => {
                let unset = Val::new(Kind::Unset { is_sure }, span);
                if self.is_python() { self.or_default(unset, arguments, 1) } else { unset }
            }
            _ => Val::data(self.symbols.unknown(format!("{namespace}:{key}"), span)),
        }
    }

    fn or_default(&self, absent: Val, arguments: &Arguments, position: usize) -> Val {
        self.argument(arguments, position, "default").filter(|it| !it.is_null()).unwrap_or(absent)
    }

    fn list_method(&mut self, list: &Val, id: TableId, name: &str, arguments: &Arguments) -> Option<Val> {
        let span = arguments.span;
        let fresh = self.heap.add(Role::List);
        match name {
            "append" | "push" | "add" | "unshift" | "insert" => {
                let items = arguments.positional.iter().skip(usize::from(name == "insert"));
                items.for_each(|item| self.push(id, item.clone()));
                return Some(list.clone());
            }
            "extend" | "__iadd__" | "update" => {
                self.spread(id, &arguments.at(0));
                return Some(list.clone());
            }
            "includes" | "has" => return Some(verdict(self.contains(list, &arguments.at(0)), span)),
            "join" => return Some(self.join(list, &arguments.at(0), span)),
            "sort" | "reverse" => return Some(list.clone()),
            "copy" | "values" => self.spread(fresh, list),
            "concat" => {
                [list].into_iter().chain(&arguments.positional).for_each(|it| self.flatten_into(fresh, it.clone()))
            }
            "flat" => self.heap[id].items.clone().into_iter().for_each(|it| self.flatten_into(fresh, it)),
            "map" | "flatMap" | "forEach" | "filter" => self.map(list, &arguments.at(0), name, fresh),
            _ => return None,
        }
        Some(Val::new(Kind::Table(fresh), span))
    }

    fn flatten_into(&mut self, list: TableId, value: Val) {
        if self.heap.resource_of(&value).is_some()
            || value.as_str().is_some()
            || self.heap.table_of(&value).is_some_and(|it| it.is_object())
        {
            self.push(list, value);
        } else {
            self.spread(list, &value);
        }
    }

    /// Calls `callback` on each item, and adds to `results` what the method called `method` would.
    pub(super) fn map(&mut self, list: &Val, callback: &Val, method: &str, results: TableId) {
        let (known, rest) = self.iterate(list);
        let (span, count) = (list.span, known.len());
        for (position, item) in known.into_iter().chain(rest).enumerate() {
            let index = if position < count { Value::int(position as i64, span) } else { Value::unknown(span) };
            let arguments = Arguments::of(vec![item.clone(), Val::data(index)], span);
            let result = match position < count {
                true => self.invoke(callback, arguments),
                false => {
                    self.heap[results].leave_open(&Flow::default());
                    self.perhaps(span, |it| it.invoke(callback, arguments))
                }
            };
            match (method, self.truth(&result)) {
                ("flatMap", _) => self.flatten_into(results, result),
                ("filter", Some(false)) => {}
                ("filter", Some(true)) => self.push(results, item),
                ("filter", None) => self.push(results, Val::either([item, Val::null(span)], span)),
                _ => self.push(results, result),
            }
        }
    }

    fn object_method(&mut self, object: &Val, id: TableId, name: &str, arguments: &Arguments) -> Option<Val> {
        let (span, key) = (arguments.span, arguments.at(0));
        let is_present = self.contains(object, &key);
        match name {
            "get" | "pop" | "setdefault" => {
                let (found, default) = (self.index(object, &key, span), arguments.at(1));
                let value = match is_present {
                    Some(true) => found,
                    Some(false) => default,
                    None => Val::either([found, default], span),
                };
                match name {
                    "pop" => self.store(object, &key, Val::null(span)),
                    "setdefault" => self.store(object, &key, value.clone()),
                    _ => {}
                }
                return Some(value);
            }
            "has" | "hasOwnProperty" => return Some(verdict(is_present, span)),
            "keys" | "values" | "items" | "entries" => return Some(self.listed(object, name, span)),
            "set" => self.store(object, &key, arguments.at(1)),
            "update" => {
                let keywords = arguments.named.map(|it| Val::new(Kind::Table(it), span));
                arguments.positional.iter().chain(&keywords).for_each(|it| self.spread(id, it));
            }
            "copy" => {
                let copy = self.heap.add(self.heap[id].role.clone());
                self.spread(copy, object);
                return Some(Val::new(Kind::Table(copy), span));
            }
            "merge" if matches!(self.heap[id].role, Role::Arguments) => {
                return Some(self.merge_options(object, &key, span));
            }
            _ => return None,
        }
        Some(object.clone())
    }

    /// The `keys`, the `values`, or else the pairs of an object.
    pub(super) fn listed(&mut self, object: &Val, part: &str, span: Span) -> Val {
        let Some(table) = self.heap.table_of(object) else { return Val::unknown(self.flow_of([object]), span) };
        let (entries, open) = (table.entries.clone(), table.open.clone());
        self.afford(entries.len());
        let list = self.heap.add(Role::List);
        for (key, key_span, value) in entries {
            let item = match part {
                "keys" => Val::str(&key, key_span),
                "values" => value,
                _ => self.heap.list(vec![Val::str(&key, key_span), value], span),
            };
            self.heap[list].items.push(item);
        }
        self.heap[list].open = open;
        Val::new(Kind::Table(list), span).carrying(&object.flow)
    }

    fn join(&mut self, list: &Val, separator: &Val, span: Span) -> Val {
        match self.iterate(list) {
            (items, None) => {
                let parts: Vec<Val> = items.into_iter().flat_map(|it| [separator.clone(), it]).skip(1).collect();
                self.concatenate(&parts, span)
            }
            _ => Val::unknown(self.flow_of([list]), span),
        }
    }

    /// A path is a string here, and an open file is its text.
    fn string_method(&mut self, object: &Val, data: &Value, name: &str, arguments: &Arguments) -> Option<Val> {
        let (span, first) = (arguments.span, arguments.at(0));
        let text = Text::of(data).filter(|it| self.afford(it.len() / BYTES_PER_STEP))?;
        let known = data.as_str();
        let result = match name {
            "toString" | "read" | "resolve" | "absolute" | "as_posix" => return Some(object.clone()),
            "join" if self.is_python() => return Some(self.join(&first, object, span)),
            "format" => return self.format(object, arguments),
            "joinpath" => {
                return Some(self.join_paths(&[std::slice::from_ref(object), &arguments.positional].concat(), span));
            }
            "read_text" | "open" => return Some(self.read_file(object, span)),
            "glob" => return Some(self.glob(&format!("{}/{}", known?, first.as_str()?), span)),
            "iterdir" => return Some(self.glob(&Path::new(known?).join("*").to_string_lossy(), span)),
            "startswith" | "startsWith" => return Some(verdict(Some(known?.starts_with(first.as_str()?)), span)),
            "endswith" | "endsWith" => return Some(verdict(Some(known?.ends_with(first.as_str()?)), span)),
            "includes" => return Some(verdict(self.contains(object, &first), span)),
            "split" if arguments.positional.len() == 1 => {
                let pieces = known.and(Some(text.as_str()))?.split(first.as_str().filter(|it| !it.is_empty())?);
                let pieces: Vec<Val> = pieces.map(|it| Val::data(Value::text(text.part(it), span))).collect();
                return self.afford(pieces.len()).then(|| self.heap.list(pieces, span));
            }
            "strip" | "trim" if first.is_null() && !data.is_unknown() => text.part(text.as_str().trim()),
            "lower" | "toLowerCase" => Text::computed(&known?.to_lowercase(), span),
            "upper" | "toUpperCase" => Text::computed(&known?.to_uppercase(), span),
            "replace" | "replaceAll" if arguments.positional.len() == 2 && known.is_some() => {
                let pieces = if self.is_python() || name == "replaceAll" { usize::MAX } else { 2 };
                let pieces = text.as_str().splitn(pieces, first.as_str().filter(|it| !it.is_empty())?);
                let pieces = pieces.map(|it| Val::data(Value::text(text.part(it), span))).collect();
                let pieces = self.heap.list(pieces, span);
                return Some(self.join(&pieces, &arguments.at(1), span));
            }
            _ => return None,
        };
        Some(Val::data(Value::text(result, span)))
    }

    /// Python's `str.format`.
    pub(super) fn format(&mut self, template: &Val, arguments: &Arguments) -> Option<Val> {
        let (span, text) = (arguments.span, Text::of(template.as_data()?)?);
        let literal = |part: &str| Val::data(Value::text(text.part(part), span));
        let (mut rest, mut parts, mut automatic) = (template.as_str().map(|_| text.as_str())?, Vec::new(), 0..);
        while let Some(brace) = rest.find(['{', '}']) {
            if rest[brace + 1..].starts_with(&rest[brace..=brace]) {
                parts.push(literal(&rest[..=brace]));
                rest = &rest[brace + 2..];
                continue;
            }
            let (field, after) = rest[brace + 1..].split_once('}')?;
            let position = if field.is_empty() { automatic.next() } else { field.parse().ok() };
            parts.extend([literal(&rest[..brace]), self.argument(arguments, position.unwrap_or(usize::MAX), field)?]);
            rest = after;
        }
        parts.push(literal(rest));
        Some(self.concatenate(&parts, span))
    }
}
