//! The type of a value, and the keywords that bound strings and numbers.

use kubestage_syntax::{Data, Value};

use super::cel::COMPARISONS_PER_STEP;
use super::fault::{Place, alternatives};
use super::placeholder::is_fill_in;
use super::validate::Validator;
use super::{Format, Schema, Type, quantity};

/// YAML's `6.0` and `1e3` reach the server as integers.
pub(super) fn as_whole(value: &Value) -> Option<i64> {
    match value.data {
        Data::Int(number) => Some(number),
        Data::Float(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => Some(number as i64),
        _ => None,
    }
}

/// Why the server cannot decode `value`.
pub(super) fn type_problem(value: &Value, schema: &Schema) -> Option<String> {
    let (text, whole) = (value.as_str(), as_whole(value));
    let (fits, wanted) = match schema.kind {
        Type::Any => return None,
        Type::Object => (value.as_map().is_some(), "a map"),
        Type::Array => (value.as_list().is_some(), "a list"),
        Type::String => (text.is_some(), "a string"),
        Type::Integer => (whole.is_some(), "an integer"),
        Type::Number => (value.as_float().is_some(), "a number"),
        Type::Boolean => (value.as_bool().is_some(), "a boolean"),
        Type::IntOrString => (text.is_some() || whole.is_some(), "an integer or a string"),
        Type::Quantity => (text.is_some() || value.as_float().is_some(), "a quantity"),
    };
    // Go decodes bytes from a list of numbers too, and the server lets any list pass for a CRD's formatted string.
    let takes_list =
        schema.kind == Type::String && schema.format.is_some_and(|it| it == Format::GoBytes || !schema.is_native);
    if !(fits || takes_list && value.as_list().is_some()) {
        // The lines that we cannot see of an open collection may give it another shape.
        return (!value.open && !text.is_some_and(is_fill_in)).then(|| mismatch(value, schema.kind, wanted));
    }
    let is_narrow = schema.format == Some(Format::Int32) || schema.is_native && schema.kind == Type::IntOrString;
    if is_narrow && whole.is_some_and(|number| i32::try_from(number).is_err()) {
        return Some("does not fit in 32 bits.".into());
    }
    let text = text?;
    if schema.kind == Type::Quantity && quantity::parse(text.trim()).is_none() && !is_fill_in(text) {
        return Some("must be a quantity, such as `500m` or `1Gi`.".into());
    }
    let format = schema.format.filter(|it| it.is_go_type() && !it.accepts(text))?;
    let is_stand_in = is_fill_in(text) || !text.is_empty() && text.bytes().all(|it| it.is_ascii_uppercase());
    (!is_stand_in).then(|| format!("must be {}.", format.description()))
}

/// Against an enum or a pattern, a single word in capitals may as well be a mistaken constant.
fn is_long_fill_in(text: &str) -> bool {
    text.contains('_') && is_fill_in(text)
}

fn mismatch(value: &Value, kind: Type, wanted: &str) -> String {
    let found = match value.data {
        Data::Null => "null",
        Data::Bool(_) => "a boolean",
        Data::Int(_) => "a number",
        Data::Float(_) if kind == Type::Integer || kind == Type::IntOrString => "a fraction",
        Data::Float(_) => "a number",
        Data::List(_) => "a list",
        Data::Map(_) => "a map",
        Data::Str(_) | Data::Text(_) | Data::Unknown(_) => "a string",
    };
    let advice = match (kind, value.as_str()) {
        (Type::String, None) if value.as_bool().is_some() || value.as_float().is_some() => " Put it in quotes.",
        (Type::Integer | Type::Number, Some(text)) if text.parse::<i64>().is_ok() => " Remove the quotes.",
        (Type::Boolean, Some("true" | "false")) => " Remove the quotes.",
        (Type::Boolean, Some(_)) => " Write `true` or `false`.",
        _ => "",
    };
    format!("must be {wanted}, not {found}.{advice}")
}

pub(super) fn check(validator: &mut Validator, place: &Place, schema: &Schema) {
    let value = place.value;
    let problem = match value.as_str() {
        // Go cannot tell an empty string from an absent one.
        Some("") if schema.is_native => return,
        Some(text) => enum_problem(validator, value, schema).or_else(|| text_problem(validator, text, schema)),
        None => enum_problem(validator, value, schema).or_else(|| number_problem(value, schema)),
    };
    if let Some(problem) = problem {
        validator.report(place.fault(problem));
    }
}

fn enum_problem(validator: &mut Validator, value: &Value, schema: &Schema) -> Option<String> {
    let listed = schema.allowed.as_ref()?;
    let allowed = listed.items();
    if !validator.can_afford(listed.weight() / COMPARISONS_PER_STEP)
        || allowed.iter().any(|it| it.equals(value) != Some(false))
    {
        return None;
    }
    let is_shouted = |it: &Value| it.as_str().is_some_and(is_fill_in);
    if value.as_str().is_some_and(is_long_fill_in) && !allowed.iter().any(is_shouted) {
        return None;
    }
    let spell = |it: &Value| match it.as_str() {
        Some(text) if !text.is_empty() => text.to_owned(),
        _ => it.to_json().unwrap_or_default().to_string(),
    };
    Some(format!("must be {}.", alternatives(allowed.iter().map(spell))))
}

fn text_problem(validator: &mut Validator, text: &str, schema: &Schema) -> Option<String> {
    let length = schema.lengths[0];
    if length.least > 0 && text.chars().take(length.least).count() < length.least {
        return Some(format!("is too short: its least length is {}.", length.least));
    }
    if let Some(most) = length.most.filter(|most| text.len() > *most && text.chars().count() > *most) {
        return Some(format!("is too long: its greatest length is {most}."));
    }
    if let Some(format) = schema.format.filter(|it| !it.is_go_type() && !it.accepts(text) && !is_fill_in(text)) {
        return Some(format!("must be {}.", format.description()));
    }
    let pattern = schema.pattern.as_ref()?;
    let matches = pattern.is_match(text, &validator.fuel.0).filter(|matches| *matches || !is_long_fill_in(text));
    validator.is_unsure |= matches.is_none();
    (!matches?).then(|| format!("must match `{}`.", pattern.source))
}

fn number_problem(value: &Value, schema: &Schema) -> Option<String> {
    let (number, whole) = (value.as_float()?, as_whole(value));
    // The server compares an integer with the bound cut to an integer.
    let cut = |limit: f64| if whole.is_some() { limit.trunc() } else { limit };
    if let Some(it) = schema.minimum.filter(|it| number < cut(it.limit) || it.is_exclusive && number == cut(it.limit)) {
        return Some(format!("must be {} {}.", if it.is_exclusive { "above" } else { "at least" }, it.limit));
    }
    if let Some(it) = schema.maximum.filter(|it| number > cut(it.limit) || it.is_exclusive && number == cut(it.limit)) {
        return Some(format!("must be {} {}.", if it.is_exclusive { "below" } else { "at most" }, it.limit));
    }
    let factor = schema.multiple_of.filter(|factor| *factor > 0.0)?;
    let is_multiple = match whole {
        Some(_) if factor < 1.0 => {
            return Some(format!("is a whole number, which the server refuses against `multipleOf: {factor}`."));
        }
        Some(whole) => whole % factor as i64 == 0,
        None => (number / factor - (number / factor).round()).abs() <= 1e-9 * (number / factor).abs().max(1.0),
    };
    (!is_multiple).then(|| format!("must be a multiple of {factor}."))
}
