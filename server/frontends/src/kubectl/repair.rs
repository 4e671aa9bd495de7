//! Spells the repairs of what kubectl applies.

use kubestage_model::{Fix, Grade, Repair, Run};
use kubestage_syntax::yaml::edit::move_document;
use kubestage_syntax::{Span, Value};

use super::commands;
use super::separate::Separation;
use crate::shell::Command;
use crate::{Context, Speller};

/// What a run starts from.
pub(crate) enum Repairs {
    File,
    Kustomization,
    Script(Vec<Command>),
}

impl Speller for Repairs {
    fn spell(&self, repair: &Repair, run: &Run, cx: &Context) -> Vec<Fix> {
        let fix = || match (repair, self) {
            (Repair::CreateFirst { first, then }, Repairs::File | Repairs::Script(_)) => reorder(*first, *then, cx),
            (Repair::SeparateDefinitions { unit }, Repairs::File) => {
                Separation::of_files(&run[*unit], cx)?.into_fix(&run[*unit], run.anchor.parent()?)
            }
            (Repair::SeparateDefinitions { unit }, Repairs::Kustomization) => {
                Separation::of_kustomization(&run.anchor, cx)?.into_fix(&run[*unit], &run.anchor)
            }
            (Repair::SeparateDefinitions { unit }, Repairs::Script(all)) => {
                commands::apply_crds_first(&run[*unit], all, cx)
            }
            (Repair::EnableCrds { unit, switches }, Repairs::Script(_)) => {
                commands::enable_crds(&run[*unit], switches, cx)
            }
            _ => None,
        };
        fix().into_iter().collect()
    }
}

fn reorder(first: Span, then: Span, cx: &Context) -> Option<Fix> {
    // Only a document of its own can move, and not an item of a list or a part of a script.
    let is_document = |value: &Value| value.entry("kind").is_some_and(|it| it.span() == first);
    let file = cx.reader.file(first.file).ok().filter(|file| file.yaml().iter().any(|it| is_document(&it.value)))?;
    let title = "Move the Namespace above its objects".to_owned();
    Some(Fix { title, grade: Grade::Safe, edits: move_document(&file.text, first, then)? })
}
