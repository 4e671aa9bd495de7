use kubestage_syntax::TextEdit;

use crate::UnitId;

/// A repair in the abstract. The front end of the run spells it as a [`Fix`], or declines.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Repair {
    /// Make `from` start after `to` is finished.
    AddEdge { from: UnitId, to: UnitId },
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
