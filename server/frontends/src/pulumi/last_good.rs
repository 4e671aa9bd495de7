//! Keeps what the last good text of a file gave, while the file is half typed.

use std::sync::Arc;

use kubestage_syntax::Span;
use tree_sitter::InputEdit;

pub struct LastGood<T> {
    /// `None` if no text of the file has parsed yet.
    pub result: Option<Arc<T>>,
    /// The edits that lead from the text of `result` to the present one.
    edits: Vec<InputEdit>,
}

impl<T> LastGood<T> {
    /// `earlier` holds the state before this text, and the edit that made it.
    pub fn new(fresh: Option<T>, earlier: Option<(&LastGood<T>, InputEdit)>) -> LastGood<T> {
        match (fresh, earlier) {
            (None, Some((LastGood { result: Some(result), edits }, edit))) => {
                LastGood { result: Some(result.clone()), edits: edits.iter().copied().chain([edit]).collect() }
            }
            (fresh, _) => LastGood { result: fresh.map(Arc::new), edits: Vec::new() },
        }
    }

    pub fn is_outdated(&self) -> bool {
        !self.edits.is_empty()
    }

    /// Where a span of the last good text lies now.
    pub fn locate(&self, span: Span) -> Span {
        self.edits.iter().fold(span, |span, edit| {
            let shifted = |offset: usize| offset.max(edit.old_end_byte) - edit.old_end_byte + edit.new_end_byte;
            let std::ops::Range { start, end } = span.range();
            let start = if start >= edit.old_end_byte { shifted(start) } else { start.min(edit.start_byte) };
            let end = if end <= edit.start_byte { end } else { shifted(end) };
            Span::new(span.file, start..end.max(start))
        })
    }
}
