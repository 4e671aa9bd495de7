use kubestage_model::{Fix, Grade, Repair, Run};
use kubestage_syntax::yaml::edit::move_document;

use crate::{Context, Speller};

/// Repairs the order of the documents in a file.
pub(super) struct Reordering;

impl Speller for Reordering {
    fn spell(&self, repair: &Repair, _: &Run, cx: &Context) -> Vec<Fix> {
        let Repair::CreateFirst { first, then } = repair else { return Vec::new() };
        // Only a document of its own can move, and not an item of a list or a part of a script.
        let is_document = |value: &kubestage_syntax::Value| value.entry("kind").is_some_and(|it| it.span() == *first);
        let file = cx.reader.file(first.file).ok().filter(|file| file.yaml().iter().any(|it| is_document(&it.value)));
        let edits = file.and_then(|file| move_document(&file.text, *first, *then));
        let title = "Move the Namespace above its objects".to_owned();
        edits.map(|edits| Fix { title, grade: Grade::Safe, edits }).into_iter().collect()
    }
}
