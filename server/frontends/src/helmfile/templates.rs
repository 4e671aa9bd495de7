//! helmfile's templates, which have Sprig and some functions of their own. `env` and `exec` give an unknown.

use std::path::Path;
use std::sync::Arc;

use kubestage_syntax::gotemplate::{self, Template};
use kubestage_syntax::{SyntaxError, Text, Value};

use crate::Context;
use crate::helm::template::{Call, Datum, Evaluator, NOWHERE, Outcome, Stop, expand_strings};

/// What a template sees.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// Where `readFile` starts.
    pub folder: &'a Path,
    pub environment: &'a str,
    pub values: &'a Value,
    /// A release's entry, for the templates inside it.
    pub release: Option<&'a Value>,
}

impl Scope<'_> {
    /// A template that fails prints an unknown.
    pub fn render(&self, text: Text, errors: &mut Vec<SyntaxError>, cx: &Context) -> Text {
        if !text.as_str().contains("{{") {
            return text;
        }
        let template = Arc::new(gotemplate::parse(text));
        errors.extend(template.error.clone().filter(|_| !template.text.has_holes()));
        self.run(&template, cx)
    }

    /// Renders each string in a value. A string may have been escaped for an earlier pass that did not take place.
    pub fn expand(&self, value: &Value, cx: &Context) -> Value {
        expand_strings(value, |text| (0..2).fold(text, |text, _| self.render(text, &mut Vec::new(), cx)))
    }

    fn run(&self, template: &Arc<Template>, cx: &Context) -> Text {
        let functions = |call: &Call| self.function(call).transpose();
        let mut evaluator = Evaluator::new(cx.reader);
        evaluator.functions = Some(&functions);
        evaluator.expects_keys = true;
        let mut text = evaluator.render(template, &self.dot());
        if text.is_empty() && evaluator.failure.is_some() {
            text.push_hole(Default::default(), template.text.span_of(0..0));
        }
        text
    }

    fn dot(&self) -> Datum {
        let values = Datum::exact(self.values);
        let environment = Datum::record([("Name", Datum::given(self.environment)), ("Values", values.clone())]);
        let release = self.release.map_or(Datum::unknown(NOWHERE), |entry| {
            let field = |key| entry.lookup([key]).map_or(Datum::given(""), |it| Datum::exact(&it));
            let labels = entry.lookup(["labels"]).map_or(Datum::record([]), |it| Datum::exact(&it));
            let names = [("Name", "name"), ("Namespace", "namespace"), ("Chart", "chart"), ("ChartVersion", "version")];
            Datum::record(names.map(|(name, key)| (name, field(key))).into_iter().chain([("Labels", labels)]))
        });
        Datum::record([
            ("Values", values.clone()),
            ("StateValues", values),
            ("Environment", environment),
            ("Release", release),
        ])
    }

    fn function(&self, call: &Call) -> Outcome<Option<Datum>> {
        let (reader, path) = (call.state.reader, || call.str(0).map(|path| self.folder.join(path)));
        Ok(Some(match call.name {
            // The file stays another tool's to check, as a HelmRelease does whose values are borrowed.
            "readFile" => Datum::text(reader.peek(&path()?).or(Err(Stop::Unknown))?.to_text(), call.span),
            "isFile" => call.give_bool(reader.peek(&path()?).is_ok()),
            "isDir" => call.give_bool(!reader.list(&path()?).is_empty()),
            "get" | "getOrNil" => {
                let [_, fallback @ .., root] = call.arguments else { return Err(Stop::Refused) };
                let mut value = root.clone();
                for key in call.str(0)?.split('.').filter(|key| !key.is_empty()) {
                    match value.as_dict().ok_or(Stop::Unknown)?.get(key) {
                        Some(member) => value = member,
                        None if call.name == "getOrNil" => return Ok(Some(Datum::nil(call.span))),
                        None => return fallback.first().cloned().map(Some).ok_or(Stop::Unknown),
                    }
                }
                value
            }
            _ => return Ok(None),
        }))
    }
}
