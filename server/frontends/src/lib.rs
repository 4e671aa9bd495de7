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

pub use front_end::{Clue, Context, Entry, FrontEnd, Lowered, Settings, Speller};
pub use gitops::follow_controllers;
pub use marks::{MARKS, Mark, RUNS_HELMFILE, RUNS_TERRAGRUNT};
pub use shell::Command;

/// A file that a run of one front end has claimed starts no run of a later one.
pub static FRONT_ENDS: &[&dyn FrontEnd] = &[
    &terraform::Terragrunt,
    &terraform::Terraform,
    &pulumi::Pulumi,
    &helmfile::Helmfiles,
    &gitops::Roots,
    &kubectl::Scripts,
    &helm::Charts,
    &kustomize::Kustomizations,
    &kubectl::LooseFiles,
];
