//! What is wrong with an object, and where.

use std::fmt;

use kubestage_syntax::{Entry, Span, Value};
use smol_str::SmolStr;

/// Faults past this many in one object are not reported.
pub(super) const FAULTS_PER_OBJECT: usize = 100;
const IS_REQUIRED: &str = "is required.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub span: Span,
    /// Whole sentences, of which the first starts with the field's path. Only a CEL rule's message can quote a value.
    pub message: String,
    /// The server drops the field and accepts the object.
    pub is_dropped: bool,
    pub is_unknown_field: bool,
    pub misspelling: Option<Misspelling>,
    /// The first required field that the map at `span` lacks.
    pub missing: Option<SmolStr>,
    /// The part of the CRD that the object breaks.
    pub declared_at: Option<Span>,
}

/// The key at the fault's span is probably a slip for another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misspelling {
    pub written: SmolStr,
    pub meant: SmolStr,
}

/// A value and the way to it. It lives on the stack, so a path is spelled only for a fault.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub value: &'a Value,
    /// What names the value: its key, or the start of a list item.
    pub head: Span,
    step: Option<(&'a Place<'a>, Step<'a>)>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Place<'a> {
    pub fn root(value: &'a Value) -> Place<'a> {
        let head = value.entry("kind").map_or(value.span, |kind| kind.key_span.to(kind.value.span));
        Place { value, head, step: None }
    }

    pub fn is_root(&self) -> bool {
        self.step.is_none()
    }

    pub fn parent(&self) -> Option<&'a Place<'a>> {
        self.step.map(|(parent, _)| parent)
    }

    pub fn entry(&'a self, entry: &'a Entry) -> Place<'a> {
        Place { value: &entry.value, head: entry.key_span, step: Some((self, Step::Key(&entry.key))) }
    }

    pub fn get(&'a self, key: &str) -> Option<Place<'a>> {
        self.value.entry(key).map(|entry| self.entry(entry))
    }

    pub fn entries(&'a self) -> impl Iterator<Item = (&'a str, Place<'a>)> {
        self.value.entries().iter().map(|entry| (entry.key.as_str(), self.entry(entry)))
    }

    pub fn items(&'a self) -> impl Iterator<Item = Place<'a>> {
        self.value.items().iter().enumerate().map(|(index, value)| {
            let head = value.entries().first().map_or(value.span, |first| first.key_span);
            Place { value, head, step: Some((self, Step::Index(index))) }
        })
    }

    /// Calls `visit` on each value at `path` below this one. A `*` stands for each item of a list.
    pub fn each(&self, path: &[&str], visit: &mut dyn FnMut(&Place)) {
        match path {
            [] => visit(self),
            ["*", rest @ ..] => self.items().for_each(|item| item.each(rest, visit)),
            [key, rest @ ..] => self.get(key).into_iter().for_each(|member| member.each(rest, visit)),
        }
    }

    /// A fault in the value. A collection may be long, so its fault sits on its head.
    pub fn fault(&self, problem: impl fmt::Display) -> Fault {
        let is_long = !self.value.entries().is_empty() || !self.value.items().is_empty();
        Fault { span: if is_long { self.head } else { self.value.span }, ..self.key_fault(problem) }
    }

    pub fn key_fault(&self, problem: impl fmt::Display) -> Fault {
        let message = if self.is_root() { format!("the object {problem}") } else { format!("`{self}` {problem}") };
        Fault {
            span: self.head,
            message,
            is_dropped: false,
            is_unknown_field: false,
            misspelling: None,
            missing: None,
            declared_at: None,
        }
    }

    pub fn lacks(&self, key: &str) -> Fault {
        let fault = Place { step: Some((self, Step::Key(key))), ..*self }.key_fault(IS_REQUIRED);
        Fault { missing: Some(key.into()), ..fault }
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.step {
            None => Ok(()),
            Some((parent, Step::Index(index))) => write!(f, "{parent}[{index}]"),
            Some((parent, Step::Key(key))) if key.contains(|it: char| it == '.' || it.is_whitespace()) => {
                write!(f, "{parent}[{key:?}]")
            }
            Some((parent, Step::Key(key))) if parent.is_root() => f.write_str(key),
            Some((parent, Step::Key(key))) => write!(f, "{parent}.{key}"),
        }
    }
}

/// Makes one fault of the fields that one map lacks.
pub(super) fn join_missing(faults: Vec<Fault>) -> Vec<Fault> {
    // The span does not tell maps apart where one expression makes them all.
    let map = |it: &Fault| {
        Some((it.span, it.message.trim_end_matches(IS_REQUIRED).rsplit_once(it.missing.as_deref()?)?.0.to_owned()))
    };
    let join = |group: &[Fault]| {
        let others: Vec<String> = group[1..].iter().flat_map(|it| &it.missing).map(|it| format!("`{it}`")).collect();
        let more = match &others[..] {
            [] => String::new(),
            [only] => format!(" So is {only}."),
            [most @ .., last] => format!(" So are {} and {last}.", most.join(", ")),
        };
        Fault { message: format!("{}{more}", group[0].message), ..group[0].clone() }
    };
    faults.chunk_by(|first, next| first.missing.is_some() && map(first) == map(next)).map(join).collect()
}

/// "`a`, `b` or `c`"
pub(super) fn alternatives(names: impl IntoIterator<Item = impl fmt::Display>) -> String {
    const SHOWN: usize = 12;
    let mut names: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if names.len() > SHOWN {
        let hidden = names.split_off(SHOWN - 2).len();
        names.push(format!("one of {hidden} others"));
    }
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} or {last}", names.join(", ")) }
}
