//! Fills the parameters of a generator into the template of an ApplicationSet.

use std::sync::Arc;

use kubestage_syntax::{Text, Value, gotemplate};

use crate::helm::template::{Datum, Evaluator};
use crate::helm::values;
use crate::kubectl::map_strings;
use crate::{Context, kustomize};

#[derive(Clone, Copy)]
pub(super) struct Renderer<'a> {
    /// Actions are those of Go's templates, and not only the names of parameters.
    pub is_go: bool,
    pub cx: &'a Context<'a>,
}

impl Renderer<'_> {
    /// A string that cannot be worked out becomes unknown.
    pub fn fill(&self, template: &Value, parameters: &Value) -> Value {
        let fill = |value: &Value| Some(self.string(value, parameters).unwrap_or(Value::unknown(value.span)));
        with_actions(template, fill)
    }

    /// A string that cannot be worked out stays as it is, for parameters that come later.
    pub fn fill_known(&self, template: &Value, parameters: &Value) -> Value {
        let parameters = parameters.clone().opened(true);
        with_actions(template, |value| self.string(value, &parameters).filter(|it| it.as_str().is_some()))
    }

    /// `body` with `templatePatch` merged in.
    pub fn patch(&self, body: &Value, patch: &Value, parameters: &Value) -> Value {
        match self.go(patch, parameters) {
            Some(text) => values::merge_text(body, &text),
            None => kustomize::blurred(body),
        }
    }

    fn string(&self, value: &Value, parameters: &Value) -> Option<Value> {
        if self.is_go {
            return Some(Value::text(self.go(value, parameters)?, value.span));
        }
        let mut parts = value.as_str()?.split("{{");
        let head = parts.next()?.to_owned();
        let filled = parts.try_fold(head, |text, part| {
            let (name, rest) = part.split_once("}}")?;
            Some(text + named(name.trim(), parameters).filter(|it| !it.contains("{{"))? + rest)
        });
        Some(Value::str(filled?, value.span))
    }

    fn go(&self, value: &Value, parameters: &Value) -> Option<Text> {
        let template = Arc::new(gotemplate::parse(Text::of(value)?.into_owned()));
        let mut evaluator = Evaluator::new(self.cx.reader);
        let text = evaluator.render(&template, &Datum::exact(parameters));
        evaluator.failure.is_none().then_some(text)
    }
}

fn with_actions(template: &Value, change: impl Fn(&Value) -> Option<Value>) -> Value {
    let changed = map_strings(template, &|value, string| string.contains("{{").then(|| change(value))?);
    changed.unwrap_or_else(|| template.clone())
}

/// Without Go's templates, `path` is the path itself, and `path[0]` its first part.
fn named<'v>(name: &str, parameters: &'v Value) -> Option<&'v str> {
    let (keys, index) = name.strip_suffix(']').and_then(|it| it.split_once('[')).unwrap_or((name, ""));
    let value = parameters.get(keys).or_else(|| parameters.dig(&Vec::from_iter(keys.split('.'))))?;
    match index.parse::<usize>() {
        Ok(index) => value.get("segments")?.items().get(index)?.as_str(),
        Err(_) => value.get("path").unwrap_or(value).as_str(),
    }
}
