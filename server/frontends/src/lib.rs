//! Lowers each tool's files to the model, and spells the model's repairs as edits of those files.

mod argocd;
mod flux;
mod front_end;
mod gitops;
pub mod helm;
mod helmfile;
pub mod kubectl;
pub mod kustomize;
mod marks;
mod pulumi;
mod repository;
mod shell;
mod terraform;
mod written;

pub use front_end::{Clue, Context, Entry, FrontEnd, Lowered, Settings, Speller};
use gitops::WithControllers;
pub use marks::{MARKS, Mark, RUNS_HELMFILE, RUNS_TERRAGRUNT};
pub use shell::Command;
pub use written::spell_in_place;

/// A file that a run of one front end has claimed starts no run of a later one.
pub static FRONT_ENDS: &[&dyn FrontEnd] = &[
    &WithControllers(terraform::Terragrunt),
    &WithControllers(terraform::Terraform),
    &WithControllers(pulumi::Pulumi),
    &WithControllers(helmfile::Helmfiles),
    &WithControllers(gitops::Roots),
    &WithControllers(kubectl::Scripts),
    &WithControllers(helm::Charts),
    &WithControllers(kustomize::Kustomizations),
    &WithControllers(kubectl::LooseFiles),
];
