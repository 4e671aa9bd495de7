//! The functions of Go, Sprig and Helm. One that is not here, such as `lookup`, `now` or `sha256sum`, gives an unknown.

mod dicts;
mod encoding;
mod lists;
mod logic;
mod numbers;
mod patterns;
mod strings;
pub mod version;

use std::borrow::Cow;

use kubestage_syntax::{Data, Span, Text, Value};

use super::datum::{BYTES_PER_STEP, List, PARSED_BYTES_PER_STEP};
use super::state::State;
use super::{Datum, Dict, print};

/// The longest list that `until` and its kin make.
pub const SEQUENCE_LENGTH: i64 = 100_000;

pub struct Call<'c> {
    pub name: &'c str,
    pub arguments: &'c [Datum],
    pub span: Span,
    pub state: &'c State<'c>,
}

pub type Outcome<T = Datum> = Result<T, Stop>;

pub enum Stop {
    Unknown,
    /// The real function fails on these arguments.
    Refused,
}

/// Each family is asked in turn, and answers `None` for a name that is not its own.
type Family = fn(&Call) -> Outcome<Option<Datum>>;

pub fn call(call: &Call) -> Outcome {
    const FAMILIES: [Family; 8] = [
        logic::call,
        strings::call,
        dicts::call,
        lists::call,
        encoding::call,
        numbers::call,
        patterns::call,
        version::call,
    ];
    // A `must` function returns the error that its twin panics with. Both stop the render.
    let plain = call.name.strip_prefix("must").and_then(|rest| rest.split_at_checked(1));
    let plain = plain.map(|(first, rest)| first.to_ascii_lowercase() + rest);
    let call = &Call { name: plain.as_deref().unwrap_or(call.name), ..*call };
    FAMILIES.iter().find_map(|family| family(call).transpose()).unwrap_or(Err(Stop::Unknown))
}

impl Call<'_> {
    pub fn argument(&self, index: usize) -> Outcome<&Datum> {
        self.arguments.get(index).ok_or(Stop::Refused)
    }

    /// The result of another function.
    pub fn then(&self, name: &str, argument: Datum) -> Outcome {
        call(&Call { name, arguments: &[argument], ..*self })
    }

    fn rest(&self, from: usize) -> &[Datum] {
        self.arguments.get(from..).unwrap_or_default()
    }

    /// Why an argument does not have the type that is asked for.
    fn mismatch(&self, index: usize) -> Stop {
        let may_fit = |it: &Datum| it.is_unknown() || matches!(it, Datum::Object(_));
        if self.arguments.get(index).is_some_and(may_fit) { Stop::Unknown } else { Stop::Refused }
    }

    pub fn str(&self, index: usize) -> Outcome<&str> {
        self.argument(index)?.as_str().ok_or_else(|| self.mismatch(index))
    }

    /// A string that may have holes.
    fn text(&self, index: usize) -> Outcome<Cow<'_, Text>> {
        self.argument(index)?.scalar().and_then(Text::of).ok_or_else(|| self.mismatch(index))
    }

    fn list(&self, index: usize) -> Outcome<&List> {
        if let Datum::List(list) = self.argument(index)? { Ok(list) } else { Err(self.mismatch(index)) }
    }

    /// A list of which we see every item.
    fn items(&self, index: usize) -> Outcome<&[Datum]> {
        self.list(index).and_then(|list| if list.open { Err(Stop::Unknown) } else { Ok(list.items.as_slice()) })
    }

    /// Go passes nil as an empty map.
    fn dict(&self, index: usize) -> Outcome<Dict> {
        let argument = self.argument(index)?;
        let empty = argument.is_nil().then(|| Datum::record([]));
        empty.as_ref().unwrap_or(argument).as_dict().cloned().ok_or_else(|| self.mismatch(index))
    }

    /// Converts as Sprig does, for which whatever is no number is 0.
    fn float(&self, index: usize) -> Outcome<f64> {
        let Some(value) = self.argument(index)?.scalar() else { return Ok(0.0) };
        match value.data {
            _ if value.is_unknown() => Err(Stop::Unknown),
            Data::Bool(it) => Ok(u8::from(it).into()),
            _ => Ok(value.as_float().or_else(|| value.as_str()?.parse().ok()).unwrap_or(0.0)),
        }
    }

    fn int(&self, index: usize) -> Outcome<i64> {
        let number = self.float(index)?;
        match self.argument(index)?.scalar() {
            Some(Value { data: Data::Int(whole), .. }) => Ok(*whole),
            Some(value) if value.as_str().is_some() => Ok(numbers::parse_int(self.str(index)?)),
            _ => Ok(number as i64),
        }
    }

    fn value(&self, datum: &Datum) -> Value {
        self.state.snapshot(datum, self.span)
    }

    /// Any value as `%v` prints it.
    fn shown(&self, datum: &Datum) -> Text {
        print::shown(&self.value(datum))
    }

    pub fn give_bool(&self, value: bool) -> Datum {
        Datum::Scalar(Value::bool(value, self.span))
    }

    fn give_int(&self, value: i64) -> Datum {
        Datum::Scalar(Value::int(value, self.span))
    }

    pub fn give_str(&self, value: impl AsRef<str>) -> Datum {
        Datum::text(Text::computed(value.as_ref(), self.span), self.span)
    }

    fn give_text(&self, text: Text) -> Datum {
        Datum::text(text, self.span)
    }

    pub fn give_strings(&self, strings: impl IntoIterator<Item = impl AsRef<str>>) -> Datum {
        let strings = strings.into_iter().take_while(|_| self.state.spend(1));
        Datum::list(strings.map(|it| Datum::Scalar(Value::str(it.as_ref(), self.span))).collect(), false)
    }
}

/// An answer that an unknown may have kept from us.
fn known<T>(answer: Option<T>) -> Outcome<T> {
    answer.ok_or(Stop::Unknown)
}
