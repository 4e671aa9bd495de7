//! Lowers each tool's files to the model, and spells the model's repairs as edits of those files.

mod front_end;
pub mod helm;
mod helmfile;
pub mod kubectl;
mod pulumi;
mod terraform;

pub use front_end::{Clue, Context, Entry, FrontEnd, Lowered, Settings, Speller};

/// A file that a run of one front end has claimed starts no run of a later one.
pub static FRONT_ENDS: &[&dyn FrontEnd] =
    &[&terraform::Terraform, &pulumi::Pulumi, &helmfile::Helmfiles, &helm::Charts, &kubectl::LooseFiles];
