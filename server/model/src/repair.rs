use kubestage_syntax::{Span, TextEdit};
use smol_str::SmolStr;

use crate::{Stages, UnitId};

/// A repair in the abstract. The front end of the run spells it as a [`Fix`], or declines.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Repair {
    /// Make `from` start after `to` is finished.
    AddEdge { from: UnitId, to: UnitId },
    /// Make `unit` resolve its kinds only when its turn comes, which has to be after `installer`.
    DeferLookup { unit: UnitId, installer: UnitId },
    /// Apply `unit` in a later stage than `after`. `stages` does that for every such pair of the run at once.
    Split { unit: UnitId, after: UnitId, stages: Stages },
    /// Apply the CRDs and namespaces of `unit` in a step of their own, before the rest of it.
    SeparateDefinitions { unit: UnitId },
    /// Give a namespace to the object at this position in the contents of `unit`.
    SetNamespace { unit: UnitId, object: usize },
    /// Take the namespace off the object at this position in the contents of `unit`.
    DropNamespace { unit: UnitId, object: usize },
    /// Leave the object of `unit` that is written at `object` out of the dry run.
    SkipDryRun { unit: UnitId, object: Span },
    /// Within one unit, create the object at `first` before the one at `then`.
    CreateFirst { first: Span, then: Span },
    /// Set these values of the chart that `unit` installs. With none, remove the tool's option to skip CRDs.
    EnableCrds { unit: UnitId, switches: Vec<(String, bool)> },
    /// Remove the `status` entry whose key is at `key`, from a manifest of `unit`.
    RemoveStatus { unit: UnitId, key: Span },
    /// Declare `unit` with a type that the tool accepts.
    ConvertType { unit: UnitId },
    /// Give the object at this position in the contents of `unit` another version, and its [fields](crate::migrated).
    Migrate { unit: UnitId, object: usize, api_version: SmolStr },
    /// Write `new` for the name `old` at `span`. That is the same in every language, so no front end is asked.
    Respell { span: Span, old: SmolStr, new: SmolStr },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    pub grade: Grade,
    /// Applied together or not at all. A file that is not there counts as empty, and one that is left empty is deleted.
    pub edits: Vec<TextEdit>,
}

impl Repair {
    /// Its stages are filled in once the whole run is checked.
    pub(crate) fn split(unit: UnitId, after: UnitId) -> Repair {
        Repair::Split { unit, after, stages: Stages::default() }
    }
}

impl Fix {
    /// Says why a repair that the user would expect cannot be made safely.
    pub fn refusal(reason: String) -> Fix {
        Fix { title: reason, grade: Grade::Unsafe, edits: Vec::new() }
    }

    pub fn is_refusal(&self) -> bool {
        self.edits.is_empty()
    }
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
