//! Interpolation and the `fn::` functions.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kubestage_model::UnitId;
use kubestage_syntax::{Data, Entry, Span, Symbol, Text, Value, limits};

use super::Evaluator;
use crate::pulumi::declaration::{Flow, Preview, Target};
use crate::pulumi::project::{Setting, as_string, decoded};

impl Evaluator<'_> {
    /// Adds what the value carries to `flow`.
    pub(super) fn evaluate(&mut self, written: &Value, scope: usize, flow: &mut Flow) -> Value {
        let span = written.span;
        flow.is_lost |= written.open || written.is_unknown();
        if self.depth > 2 * limits::DEPTH || !self.budget.spend(1) {
            flow.is_lost = true;
            return Value::unknown(span);
        }
        self.depth += 1;
        let value = match &written.data {
            Data::Str(string) if string.contains(['$', '\n']) => self.interpolate(string, span, scope, flow),
            Data::List(items) => {
                Value::list(Vec::from_iter(items.iter().map(|it| self.evaluate(it, scope, flow))), span)
            }
            Data::Map(entries) if entries.len() == 1 && entries[0].key.to_lowercase().starts_with("fn::") => {
                let argument = self.evaluate(&entries[0].value, scope, flow);
                self.function(&entries[0].key.to_lowercase()["fn::".len()..], &argument, span)
                    .unwrap_or(Value::unknown(span))
            }
            Data::Map(entries) => {
                let mut known = Vec::with_capacity(entries.len());
                for entry in entries.iter() {
                    let key = self.evaluate(&Value::str(entry.key.clone(), entry.key_span), scope, flow);
                    let value = self.evaluate(&entry.value, scope, flow);
                    known.extend(key.as_str().map(|key| Entry { key: key.into(), value, ..*entry }));
                }
                let has_unknown_key = known.len() < entries.len();
                Value::map(known, span).opened(has_unknown_key)
            }
            _ => written.clone(),
        };
        self.depth -= 1;
        // Collections were counted by their members, unless a function made them.
        if matches!(value.data, Data::Text(_)) || written.entries().len() == 1 && value.as_list().is_some() {
            self.budget.spend(value.weight());
        }
        value.opened(written.open)
    }

    fn interpolate(&mut self, string: &str, span: Span, scope: usize, flow: &mut Flow) -> Value {
        let Ok(file) = self.cx.reader.file(span.file) else { return Value::unknown(span) };
        let source = Text::embedded(string, span, &file.text);
        let (mut text, mut rest) = (Text::default(), source.as_str());
        while let Some(dollar) = rest.find('$') {
            let after = &rest[dollar + 1..];
            let Some((path, next)) = after.strip_prefix('{').and_then(|it| it.split_once('}')) else {
                text.push_text(&source.part(&rest[..=dollar]));
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            let place = source.part(&rest[dollar..rest.len() - next.len()]);
            let place = place.span_of(0..place.len());
            let value = self.reference(path.trim(), place, scope, flow);
            if path.len() + "${}".len() == string.len() {
                return value;
            }
            text.push_text(&source.part(&rest[..dollar]));
            push_scalar(&mut text, &value.at(place));
            rest = next;
        }
        text.push_text(&source.part(rest));
        Value::text(text, span)
    }

    /// `path` reads `name.key[0]["other key"]`.
    fn reference(&mut self, path: &str, span: Span, scope: usize, flow: &mut Flow) -> Value {
        let steps = steps_of(path);
        let Some((name, steps)) = steps.split_first() else { return Value::unknown(span) };
        let (mut value, steps, absence) = match (self.scopes[scope].resources.get(*name).copied(), steps.split_first())
        {
            (Some(id), output) => {
                flow.add(&Flow::to(Target::Resource(id)));
                let Some((output, steps)) = output else { return Value::unknown(span) };
                (self.output(id, output, span, flow), steps, Preview::Doubtful)
            }
            (None, Some((key, steps))) if *name == "pulumi" => (self.builtin(key, span), steps, Preview::Known),
            (None, _) => (self.variable(name, span, scope, flow), steps, Preview::Known),
        };
        for step in steps {
            let found = value.get(step).or_else(|| value.items().get(step.parse::<usize>().ok()?)).cloned();
            value = found.unwrap_or_else(|| {
                flow.preview = flow.preview.max(absence);
                Value::unknown(span)
            });
        }
        value
    }

    fn output(&mut self, id: UnitId, name: &str, span: Span, flow: &mut Flow) -> Value {
        self.complete(id);
        if let Some(inner) = self.sites[id.index()].inner {
            let written = self.scopes[inner].sections.dig(&["outputs", name]).cloned();
            return written.map_or(Value::unknown(span), |it| self.once(&format!("outputs.{name}"), &it, inner, flow));
        }
        let (value, preview) = self.program.get(id).output(id, name, span, &mut self.symbols);
        flow.preview = flow.preview.max(preview);
        value
    }

    fn builtin(&mut self, key: &str, span: Span) -> Value {
        match key {
            "cwd" => Value::str(self.project.program_folder.to_string_lossy(), span),
            "rootDirectory" => Value::str(self.project.folder.to_string_lossy(), span),
            "project" => Value::str(self.project.name.clone(), span),
            "stack" => {
                self.program.reads_config = true;
                self.stack.name(&mut self.symbols, span)
            }
            _ => self.symbols.unknown(format!("pulumi.{key}"), span),
        }
    }

    /// A variable, an input of a component, or a setting.
    fn variable(&mut self, name: &str, span: Span, scope: usize, flow: &mut Flow) -> Value {
        let sections = self.scopes[scope].sections.clone();
        if let Some(written) = sections.dig(&["variables", name]) {
            return self.once(name, written, scope, flow);
        }
        if let Some(instance) = self.scopes[scope].component {
            let site = &self.sites[instance.index()];
            let given = site.written.value.lookup(["properties", name]).map(|it| (it, site.scope));
            let written = given.or_else(|| Some((sections.dig(&["inputs", name, "default"])?.clone(), scope)));
            return written.map_or(Value::unknown(span), |(it, outer)| {
                self.once(&format!("{}.{name}", instance.0), &it, outer, flow)
            });
        }
        self.program.reads_config = true;
        let (namespace, key) = name.split_once(':').unwrap_or((&self.project.name, name));
        let declared = ["config", "configuration"].into_iter().find_map(|it| sections.dig(&[it, name]));
        let default = declared.filter(|it| it.get("secret").is_none()).and_then(|it| it.get("default"));
        let given = match self.project.setting(self.stack, namespace, key) {
            Setting::Given(value) => Some(value),
            Setting::Unset { .. } => default.cloned(),
            Setting::Secret => None,
        };
        let of_type = declared.and_then(|it| it.str_at(&["type"])).map(str::to_lowercase);
        let is_string = of_type.as_deref().map(|it| it == "string").or(default.map(|it| it.as_str().is_some()));
        match (given, is_string) {
            (Some(value), Some(true)) => as_string(&value),
            (Some(value), Some(false)) => decoded(&value),
            (Some(value), None) => value,
            (None, _) => self.symbols.unknown(format!("{namespace}:{key}"), span),
        }
    }

    /// Evaluates what has a name only once. A ring of such names is unknown.
    fn once(&mut self, name: &str, written: &Value, scope: usize, flow: &mut Flow) -> Value {
        if !self.scopes[scope].variables.contains_key(name) {
            self.scopes[scope].variables.insert(name.into(), None);
            let mut own = Flow::default();
            let value = self.evaluate(written, scope, &mut own);
            self.scopes[scope].variables.insert(name.into(), Some((value, own)));
        }
        let (value, own) =
            self.scopes[scope].variables[name].clone().unwrap_or((Value::unknown(written.span), Flow::lost()));
        flow.add(&own);
        value
    }

    /// `name` is in lower case. An invoke is unknown, and so is a secret, which no message may show.
    fn function(&self, name: &str, argument: &Value, span: Span) -> Option<Value> {
        let mut text = Text::default();
        match (name, argument.items()) {
            ("readfile", _) => {
                text = self.cx.reader.read(&self.project.program_folder.join(argument.as_str()?)).ok()?.to_text()
            }
            ("tojson", _) => text.push_json(argument),
            ("join", [separator, list]) if !list.open => {
                for (position, item) in list.as_list()?.iter().enumerate() {
                    if position > 0 {
                        push_scalar(&mut text, separator);
                    }
                    push_scalar(&mut text, item);
                }
            }
            ("split", [separator, whole]) => {
                let pieces = whole.as_str()?.split(separator.as_str().filter(|it| !it.is_empty())?);
                return Some(Value::list(pieces.map(|piece| Value::str(piece, span)), span));
            }
            ("select", [index, list]) => return list.items().get(usize::try_from(index.as_int()?).ok()?).cloned(),
            ("tobase64", _) => text.push_computed(&STANDARD.encode(argument.as_str()?), span),
            ("frombase64", _) => {
                text.push_computed(&String::from_utf8(STANDARD.decode(argument.as_str()?).ok()?).ok()?, span)
            }
            ("fileasset", _) => return Some(Value::map([Entry::new("path", argument.clone())], span)),
            ("stringasset", _) => return Some(Value::map([Entry::new("text", argument.clone())], span)),
            _ => return None,
        }
        Some(Value::text(text, span))
    }
}

fn push_scalar(text: &mut Text, value: &Value) {
    match Text::of(value).or_else(|| Some(std::borrow::Cow::Owned(Text::of(&as_string(value))?.into_owned()))) {
        Some(part) => text.push_text(&part),
        None => text.push_hole(Symbol::ANONYMOUS, value.span),
    }
}

fn steps_of(mut path: &str) -> Vec<&str> {
    let mut steps = Vec::new();
    while !path.is_empty() {
        let (step, rest) = match (path.strip_prefix("[\""), path.strip_prefix('[')) {
            (Some(quoted), _) => quoted.split_once("\"]").unwrap_or((quoted, "")),
            (_, Some(index)) => index.split_once(']').unwrap_or((index, "")),
            _ => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
        };
        steps.push(step);
        path = rest.strip_prefix('.').unwrap_or(rest);
    }
    steps
}
