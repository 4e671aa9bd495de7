//! The answers to requests. The analysis is up to date when a handler starts, completion aside.

mod code_action;
mod command;
mod completion;
mod labels;
mod navigation;

pub use code_action::{FIX_ALL, code_actions, resolve};
pub use command::{COMMANDS, execute};
pub use completion::completion;
pub use labels::{code_lenses, inlay_hints};
pub use navigation::{definitions, document_symbols, hover, references, workspace_symbols};
