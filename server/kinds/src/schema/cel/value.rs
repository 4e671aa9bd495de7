//! The values of CEL, and how the parts of an object become them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::net::IpAddr;
use std::rc::Rc;

use base64::Engine;
use jiff::{SignedDuration, Timestamp};
use kubestage_syntax::{Data, Value};

use crate::schema::format::{Format, go_duration};
use crate::schema::scalar::as_whole;
use crate::schema::{Schema, Type};

pub type Outcome<'a> = Result<Cel<'a>, Stop>;

#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// The server's evaluation surely fails, for this reason.
    Error(Cow<'static, str>),
    /// We cannot tell what the server gets.
    Unknown,
}

#[derive(Clone)]
pub enum Cel<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(Cow<'a, str>),
    Bytes(Rc<[u8]>),
    Duration(SignedDuration),
    Timestamp(Timestamp),
    List(Rc<[Outcome<'a>]>),
    /// A list of type `set` or `map`, whose order does not count.
    Set(Rc<[Outcome<'a>]>),
    Map(Rc<[(Cel<'a>, Outcome<'a>)]>),
    /// A map of the object, whose members are converted as they are read.
    Object(&'a Value, Option<&'a Schema>),
    Optional(Option<Rc<Cel<'a>>>),
    Type(&'a str),
    /// In billionths.
    Quantity(i128),
    Ip(IpAddr),
    Cidr(IpAddr, u32),
    Url(Rc<str>),
    Semver(Rc<semver::Version>),
    Format(Format),
}

pub fn error<T>(cause: &'static str) -> Result<T, Stop> {
    Err(Stop::Error(cause.into()))
}

/// For a result whose absence says nothing sure about the server's.
pub fn known<T>(value: Option<T>) -> Result<T, Stop> {
    value.ok_or(Stop::Unknown)
}

/// The name of the property that a field of CEL stands for.
pub fn unescape(field: &str) -> Cow<'_, str> {
    if !field.contains("__") {
        return field.into();
    }
    let parts = field.split("__").enumerate().map(|(position, part)| match part {
        _ if position % 2 == 0 => part,
        "dash" => "-",
        "dot" => ".",
        "slash" => "/",
        "underscores" => "__",
        keyword => keyword,
    });
    parts.collect::<String>().into()
}

/// `&&` over any number of terms: one that is false decides, and an unknown one hides an error.
pub fn all(terms: impl IntoIterator<Item = Result<bool, Stop>>) -> Result<bool, Stop> {
    let mut verdict = Ok(true);
    for term in terms {
        match term {
            Ok(false) => return Ok(false),
            Err(stop) if verdict.is_ok() || stop == Stop::Unknown => verdict = Err(stop),
            _ => {}
        }
    }
    verdict
}

pub fn any(terms: impl IntoIterator<Item = Result<bool, Stop>>) -> Result<bool, Stop> {
    all(terms.into_iter().map(|term| Ok(!term?))).map(|none| !none)
}

impl<'a> Cel<'a> {
    pub fn of(value: &'a Value, schema: Option<&'a Schema>) -> Outcome<'a> {
        if let Some(text) = value.as_str() {
            return known(match schema.filter(|it| it.kind == Type::String).and_then(|it| it.format) {
                Some(Format::Duration) => go_duration(text).map(Cel::Duration),
                Some(Format::DateTime) => text.parse().ok().map(Cel::Timestamp),
                Some(Format::Date) => format!("{text}T00:00:00Z").parse().ok().map(Cel::Timestamp),
                Some(Format::Base64) => {
                    base64::prelude::BASE64_URL_SAFE.decode(text).ok().map(|it| Cel::Bytes(it.into()))
                }
                _ => Some(Cel::Str(text.into())),
            });
        }
        match &value.data {
            Data::Null => Ok(Cel::Null),
            Data::Bool(truth) => Ok(Cel::Bool(*truth)),
            Data::Map(_) => Ok(Cel::Object(value, schema)),
            Data::List(items) if !value.open => {
                let items = items.iter().map(|item| Cel::of(item, schema.and_then(Schema::items))).collect();
                Ok(if schema.is_some_and(|it| it.identity.is_some()) { Cel::Set(items) } else { Cel::List(items) })
            }
            _ => {
                let whole = as_whole(value).filter(|_| schema.is_none_or(|it| it.kind != Type::Number));
                known(whole.map(Cel::Int).or(value.as_float().map(Cel::Double)))
            }
        }
    }

    pub fn text(text: impl Into<String>) -> Cel<'a> {
        Cel::Str(text.into().into())
    }

    pub fn list(items: impl IntoIterator<Item = Cel<'a>>) -> Cel<'a> {
        Cel::List(items.into_iter().map(Ok).collect())
    }

    pub fn optional(value: Option<Cel<'a>>) -> Cel<'a> {
        Cel::Optional(value.map(Rc::new))
    }

    pub fn as_bool(&self) -> Result<bool, Stop> {
        if let Cel::Bool(truth) = self { Ok(*truth) } else { Err(Stop::Unknown) }
    }

    pub fn as_str(&self) -> Result<&str, Stop> {
        if let Cel::Str(text) = self { Ok(text) } else { Err(Stop::Unknown) }
    }

    pub fn items(&self) -> Result<&[Outcome<'a>], Stop> {
        if let Cel::List(items) | Cel::Set(items) = self { Ok(items) } else { Err(Stop::Unknown) }
    }

    /// The entries of a map, or the items of a list with their indexes.
    pub fn pairs(&self) -> Result<Vec<(Cel<'a>, Outcome<'a>)>, Stop> {
        match self {
            Cel::Map(entries) => Ok(entries.to_vec()),
            // An unknown value may be null, which takes its key away.
            Cel::Object(value, schema) if !value.open && !value.entries().iter().any(|it| it.value.is_unknown()) => {
                let member = |key| schema.and_then(|it| it.member(key));
                let entries = value.entries().iter();
                Ok(entries.map(|it| (Cel::Str(it.key.as_str().into()), Cel::of(&it.value, member(&it.key)))).collect())
            }
            _ => Ok((0..).map(Cel::Int).zip(self.items()?.iter().cloned()).collect()),
        }
    }

    /// `None` where there is surely no such field, key or index.
    pub fn member(&self, key: &Cel) -> Result<Option<Cel<'a>>, Stop> {
        match (self, key) {
            (Cel::Object(value, schema), Cel::Str(key)) => {
                let schema = known(*schema)?;
                let key = if schema.values.is_some() { Cow::Borrowed(&**key) } else { unescape(key) };
                match value.get(&key) {
                    Some(member) if member.is_null() => Err(Stop::Unknown),
                    Some(member) => Cel::of(member, schema.member(&key)).map(Some),
                    // The server fills in metadata, such as a generated name.
                    None if value.open || schema.is_native || schema.member(&key).is_none() => Err(Stop::Unknown),
                    None => Ok(None),
                }
            }
            (Cel::Map(entries), _) => {
                entries.iter().find(|(it, _)| it.equals(key) == Ok(true)).map(|(_, value)| value.clone()).transpose()
            }
            (_, Cel::Int(index)) => {
                self.items()?.get(usize::try_from(*index).unwrap_or(usize::MAX)).cloned().transpose()
            }
            _ => Err(Stop::Unknown),
        }
    }

    pub fn contains(&self, wanted: &Cel) -> Result<bool, Stop> {
        match self.items() {
            Ok(items) => any(items.iter().map(|item| item.as_ref().map_err(Stop::clone)?.equals(wanted))),
            Err(_) => Ok(self.member(wanted)?.is_some()),
        }
    }

    pub fn equals(&self, other: &Cel) -> Result<bool, Stop> {
        match (self, other) {
            (Cel::Null, Cel::Null) => Ok(true),
            (Cel::List(ours), Cel::List(theirs) | Cel::Set(theirs)) => Ok(ours.len() == theirs.len()
                && all(ours.iter().zip(theirs.iter()).map(|(our, their)| our.clone()?.equals(&their.clone()?)))?),
            (Cel::Set(ours), Cel::List(theirs) | Cel::Set(theirs)) => {
                Ok(ours.len() == theirs.len() && all(ours.iter().map(|our| other.contains(&our.clone()?)))?)
            }
            (Cel::Object(..) | Cel::Map(_), Cel::Object(..) | Cel::Map(_)) => {
                let (ours, theirs) = (self.pairs()?, other.pairs()?);
                let agrees = |(key, our): &(Cel, Outcome)| {
                    let their = theirs.iter().find(|(it, _)| it.equals(key) == Ok(true));
                    their.map_or(Ok(false), |(_, their)| our.clone()?.equals(&their.clone()?))
                };
                Ok(ours.len() == theirs.len() && all(ours.iter().map(agrees))?)
            }
            (Cel::Optional(Some(ours)), Cel::Optional(Some(theirs))) => ours.equals(theirs),
            (Cel::Optional(ours), Cel::Optional(theirs)) => Ok(ours.is_some() == theirs.is_some()),
            (Cel::Type(ours), Cel::Type(theirs)) => Ok(ours == theirs),
            (Cel::Ip(ours), Cel::Ip(theirs)) => Ok(ours == theirs),
            (Cel::Cidr(ours, our_bits), Cel::Cidr(theirs, their_bits)) => Ok((ours, our_bits) == (theirs, their_bits)),
            (Cel::Null, _) | (_, Cel::Null) | (Cel::Int(_), Cel::Str(_)) | (Cel::Str(_), Cel::Int(_)) => Ok(false),
            _ => Ok(self.compare(other)?.is_eq()),
        }
    }

    pub fn compare(&self, other: &Cel) -> Result<Ordering, Stop> {
        Ok(match (self, other) {
            (Cel::Bool(ours), Cel::Bool(theirs)) => ours.cmp(theirs),
            (Cel::Int(ours), Cel::Int(theirs)) => ours.cmp(theirs),
            (Cel::Uint(ours), Cel::Uint(theirs)) => ours.cmp(theirs),
            (Cel::Str(ours), Cel::Str(theirs)) => ours.cmp(theirs),
            (Cel::Bytes(ours), Cel::Bytes(theirs)) => ours.cmp(theirs),
            (Cel::Duration(ours), Cel::Duration(theirs)) => ours.cmp(theirs),
            (Cel::Timestamp(ours), Cel::Timestamp(theirs)) => ours.cmp(theirs),
            (Cel::Quantity(ours), Cel::Quantity(theirs)) => ours.cmp(theirs),
            (Cel::Semver(ours), Cel::Semver(theirs)) => ours.cmp_precedence(theirs),
            _ => known(self.as_double()?.partial_cmp(&other.as_double()?))?,
        })
    }

    pub fn as_double(&self) -> Result<f64, Stop> {
        match *self {
            Cel::Int(number) => Ok(number as f64),
            Cel::Uint(number) => Ok(number as f64),
            Cel::Double(number) => Ok(number),
            _ => Err(Stop::Unknown),
        }
    }

    /// About how many steps an operation on all of it takes.
    pub fn weight(&self) -> usize {
        match self {
            Cel::Str(text) => text.len() / 8,
            Cel::Bytes(bytes) => bytes.len() / 8,
            Cel::List(items) | Cel::Set(items) => items.len(),
            Cel::Map(entries) => entries.len(),
            Cel::Object(value, _) => value.entries().len(),
            _ => 0,
        }
    }
}
