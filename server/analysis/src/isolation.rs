//! Keeps a fault of ours in one file or run from silencing the others.

use std::panic::{AssertUnwindSafe, catch_unwind};

use kubestage_model::{Code, Finding};
use kubestage_syntax::{FileId, Span};

/// The result of `work`, or else the finding that says what was not checked. The panic hook has logged the cause.
pub(crate) fn isolate<T>(work: impl FnOnce() -> T, file: impl FnOnce() -> FileId) -> Result<T, Box<Finding>> {
    let message = "This is not checked, because of an internal error in kubestage. Its log has the details.";
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|_| Finding::error(Code::Syntax, Span::new(file(), 0..0), message).into())
}
