//! A file for each request. The analysis is up to date when a handler starts.

mod code_action;

pub use code_action::code_actions;
