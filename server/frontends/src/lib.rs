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
mod search;
mod shell;
mod talos;
mod terraform;
mod unapplied;
mod written;

pub use front_end::{Clue, Context, Entry, FrontEnd, Lowered, PrivateChart, Settings, Speller};
pub use marks::{MARKS, Mark, RUNS_HELMFILE, RUNS_TERRAGRUNT};
pub use shell::Command;
pub use written::spell_in_place;

/// A file that a run of one front end has claimed starts no run of a later one.
pub static FRONT_ENDS: &[&dyn FrontEnd] = &[
    &terraform::Terragrunt,
    &terraform::Terraform,
    &pulumi::Pulumi,
    &helmfile::Helmfiles,
    &gitops::Roots,
    &kubectl::Scripts,
    &talos::MachineConfigs,
    &helm::Charts,
    &kustomize::Kustomizations,
    &kubectl::LooseFiles,
];

/// The runs of an entry, each with what controllers install because of its objects.
pub fn lower(front_end: &dyn FrontEnd, entry: &Entry, cx: &Context) -> Vec<Lowered> {
    let mut all: Vec<_> = front_end.lower(entry, cx).into_iter().map(|it| gitops::follow_controllers(it, cx)).collect();
    for Lowered { run, .. } in &mut all {
        if front_end.reads_fixtures() {
            run.unapplied = run.unapplied.or_else(|| unapplied::reason(&run.anchor, cx));
        }
        gitops::place_against_bootstrap(run);
    }
    all
}
