//! YAML, JSON and base 64.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{Text, Value};

use super::super::doubt::{is_doubted, without_orphans};
use super::super::to_yaml::to_yaml;
use super::{Call, Datum, Outcome, PARSED_BYTES_PER_STEP, Stop, known, print};

pub fn call(call: &Call) -> Outcome<Option<Datum>> {
    Ok(Some(match call.name {
        "toYaml" => call.give_text(to_yaml(&call.value(call.argument(0)?))),
        "toJson" | "toRawJson" | "toPrettyJson" => {
            let mut text = Text::default();
            text.push_json(&call.value(call.argument(0)?));
            if call.name == "toPrettyJson" {
                let json = known(serde_json::from_str::<serde_json::Value>(text.as_str()).ok())?;
                text = text.derived(&format!("{json:#}"), call.span);
            }
            if call.name != "toRawJson" {
                for (character, escape) in [("<", r"\u003c"), (">", r"\u003e"), ("&", r"\u0026")] {
                    text = print::replace(text, character, escape, call.span);
                }
            }
            call.give_text(text)
        }
        "fromYaml" | "fromJson" => match decoded(call)? {
            value if value.is_null() => Datum::record([]),
            value if value.as_map().is_some() => value.into(),
            _ => Datum::record([("Error", call.give_text(call.shown(&Datum::unknown(call.span))))]),
        },
        "fromYamlArray" | "fromJsonArray" => match decoded(call)? {
            value if value.is_null() => Datum::list(Vec::new(), false),
            value => known(value.as_list().is_some().then(|| value.into()))?,
        },
        "b64enc" => call.give_str(STANDARD.encode(call.str(0)?)),
        "b64dec" => call.give_str(known(STANDARD.decode(call.str(0)?).ok().and_then(|it| String::from_utf8(it).ok()))?),
        _ => return Ok(None),
    }))
}

/// The first document. Helm's answer to text that does not parse holds its parser's message, which we do not know.
fn decoded(call: &Call) -> Outcome<Value> {
    let text = call.text(0)?;
    let is_bad_json = || !text.has_holes() && serde_json::from_str::<serde_json::Value>(text.as_str()).is_err();
    let is_affordable = call.state.spend(text.len() / PARSED_BYTES_PER_STEP);
    if !is_affordable || is_doubted(text.as_str()) || (call.name.contains("Json") && is_bad_json()) {
        return Err(Stop::Unknown);
    }
    match yaml::parse(&without_orphans(text.into_owned()), Dialect::Kubectl).into_iter().find(|it| !it.value.is_null())
    {
        None => Ok(Value::null(call.span)),
        Some(document) => known((document.error.is_none() && !document.value.is_unknown()).then_some(document.value)),
    }
}
