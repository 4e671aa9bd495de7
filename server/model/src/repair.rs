use kubestage_syntax::{Span, TextEdit};
use smol_str::SmolStr;

use crate::UnitId;

/// A repair in the abstract. The front end of the run spells it as a [`Fix`], or declines.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Repair {
    /// Make `from` start after `to` is finished.
    AddEdge { from: UnitId, to: UnitId },
    /// Make `unit` resolve its kinds only when its turn comes, which has to be after `installer`.
    DeferLookup { unit: UnitId, installer: UnitId },
    /// Set these values of the chart that `unit` installs. With none, remove the tool's option to skip CRDs.
    EnableCrds { unit: UnitId, switches: Vec<(String, bool)> },
    /// Remove the `status` entry whose key is at `key`, from a manifest of `unit`.
    RemoveStatus { unit: UnitId, key: Span },
    /// Declare `unit` with a type that the tool accepts.
    ConvertType { unit: UnitId },
    /// Write `new` for the name `old` at `span`. That is the same in every language, so no front end is asked.
    Respell { span: Span, old: SmolStr, new: SmolStr },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    pub grade: Grade,
    /// Applied together or not at all.
    pub edits: Vec<TextEdit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    /// Adds order and changes nothing else.
    Safe,
    /// Restructures or changes what is deployed, and deletes no live object.
    Unsafe,
    /// Takes an object from an owner that would delete it.
    Move,
}
