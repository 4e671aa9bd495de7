//! The incremental workspace that serves both the command line and the editor. No I/O, no async, no LSP types.

mod completion;
mod cursor;
mod describe;
mod diagnostics;
mod discovery;
mod extent;
mod fix_all;
mod fixes;
mod groups;
mod hover;
mod ignores;
mod installers;
mod isolation;
mod lowering;
mod navigation;
mod offers;
mod options;
mod schedule;
mod secrets;
mod sharing;
mod site;
mod symbols;
#[cfg(test)]
mod tests;
mod workspace;

pub use completion::{Category, Completion, Completions, Template};
pub use describe::counted;
pub use diagnostics::{Diagnostic, Summary};
pub use discovery::is_scanned;
pub use fix_all::{Policy, Repaired};
pub use hover::Hover;
pub use installers::Label;
pub use kubestage_frontends::PrivateChart;
pub use navigation::{Definition, Route};
pub use offers::Offer;
pub use options::{Excludes, Options};
pub use secrets::Secrets;
pub use symbols::Symbol;
pub use workspace::{Reach, Workspace};
