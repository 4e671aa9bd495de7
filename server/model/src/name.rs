use std::fmt;

use kubestage_syntax::{Symbol, Text, Value, hole_symbol};
use smol_str::SmolStr;

/// A name that can be compared with others of its run, even where it is built from variables with no value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name(SmolStr);

impl Name {
    pub fn new(name: &str) -> Name {
        Name(name.into())
    }

    /// `None` for what is not a string, is empty, or has a part that we cannot tell from any other.
    pub fn of(value: &Value) -> Option<Name> {
        if let Some(known) = value.as_str() {
            return (!known.is_empty()).then(|| Name::new(known));
        }
        let text = Text::of(value)?;
        let is_comparable = text.as_str().chars().all(|it| hole_symbol(it) != Some(Symbol::ANONYMOUS));
        is_comparable.then(|| Name::new(text.as_str()))
    }

    /// The name, if no part of it is unknown. Only such a name means the same in another run.
    pub fn known(&self) -> Option<&str> {
        self.0.chars().all(|it| hole_symbol(it).is_none()).then_some(&self.0)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.replace(|it| hole_symbol(it).is_some(), "${…}"))
    }
}
