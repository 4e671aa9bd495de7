//! The incremental workspace that serves both the command line and the editor. No I/O, no async, no LSP types.

mod diagnostics;
mod discovery;
mod fix_all;
mod fixes;
mod workspace;

pub use diagnostics::{Diagnostic, Summary};
pub use discovery::is_scanned;
pub use fix_all::{Policy, Repaired};
pub use workspace::{Options, Workspace};
