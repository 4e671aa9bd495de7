//! The commands with which a person makes a run.

use std::path::Path;
use std::sync::Arc;

use smol_str::SmolStr;

use crate::UnitId;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Procedure {
    /// Where the commands are run.
    pub folder: Arc<Path>,
    /// A command that runs once before the others, and changes no cluster.
    pub prepare: Option<Vec<Word>>,
    pub apply: Vec<Word>,
    pub staging: Staging,
    /// The tool keeps a state for this run alone, so no other run can stand in for it.
    pub has_state: bool,
}

/// One argument of a command. None is ever read by a shell.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    Text(SmolStr),
    /// The value of an environment variable, or else a default.
    Setting {
        variable: &'static str,
        default: SmolStr,
    },
    /// An option that keeps the tool from asking, which is given only if the user wants no questions.
    Consent(&'static str),
}

/// How a run that cannot be applied at once is applied in parts, with no edit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Staging {
    Impossible,
    /// A first attempt may fail, and leaves the CRDs that a second one needs.
    Repetition,
    /// `option`, with a unit's name attached, applies that unit and what it waits for.
    Targets {
        option: &'static str,
        /// The units that their name does not address, with their addresses as far as those are known.
        addresses: Vec<(UnitId, Vec<String>)>,
    },
}

impl Procedure {
    pub fn new<'a>(folder: &Path, apply: impl IntoIterator<Item = &'a str>) -> Procedure {
        let apply = apply.into_iter().map(Word::from).collect();
        Procedure { folder: folder.into(), prepare: None, apply, staging: Staging::Impossible, has_state: false }
    }
}

impl From<&str> for Word {
    fn from(text: &str) -> Word {
        Word::Text(text.into())
    }
}
