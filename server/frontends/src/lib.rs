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
    let with_controllers = |lowered| gitops::follow_controllers(lowered, cx);
    let (mut all, mut claims) =
        cx.reader.take_claims(|| Vec::from_iter(front_end.lower(entry, cx).into_iter().map(with_controllers)));
    let mut are_fixtures = true;
    for Lowered { run, .. } in &mut all {
        let reason = front_end.reads_fixtures().then(|| unapplied::reason(&run.anchor, cx)).flatten();
        are_fixtures &= reason.is_some();
        run.unapplied = run.unapplied.or(reason);
        gitops::place_against_bootstrap(run);
    }
    if are_fixtures && !all.is_empty() {
        claims = unapplied::own_claims(claims, &entry.anchor, cx);
    }
    claims.into_iter().for_each(|file| cx.reader.claim(file));
    all
}
