//! Shell scripts, and the targets, tasks and jobs of Makefiles, Taskfiles and CI. Each is a run of ordered steps.

use std::path::Path;
use std::sync::Arc;

use kubestage_model::{Edge, Provided, Run, Timing, Unit, UnitId};
use kubestage_syntax::SourceFile;
use smol_str::{SmolStr, format_smolstr};

use super::{KUBECTL, Repairs};
use crate::repository::{folders_above, is_among, is_for_bootstrap};
use crate::shell::{Command, Recipes, Shell, Trace};
use crate::{Clue, Context, Entry, FrontEnd, Lowered, Mark};

/// The label of a run that installs CRDs and uses none of them, which people run before the others.
pub(crate) const PREPARES: &str = "prepares the cluster";

pub struct Scripts;

impl FrontEnd for Scripts {
    fn scans(&self, path: &Path) -> bool {
        path.extension().is_some_and(|it| it == "sh" || it == "bash") || Recipes::is_file(path)
    }

    fn scan(&self, path: &Arc<Path>, file: &SourceFile) -> Option<Clue> {
        crate::shell::mentions_cluster(&file.text).then(|| Clue::at(path.clone()))
    }

    fn lower(&self, entry: &Entry, cx: &Context) -> Vec<Lowered> {
        let Ok(file) = cx.reader.read(&entry.anchor) else { return Vec::new() };
        let changes_cluster = |(_, trace): &(SmolStr, Trace)| !trace.steps.is_empty();
        let lower = |(name, mut trace): (SmolStr, Trace)| {
            let procedure = super::procedure::running(&file, &name, &trace, cx);
            let repairs = Repairs::Script(std::mem::take(&mut trace.commands));
            Lowered { run: Run { procedure, ..run_of(&file, name, trace) }, speller: Some(Box::new(repairs)) }
        };
        let mut traces = traces(&file, cx);
        if let [(_, trace)] = &mut traces[..] {
            trace.steps.extend(unseen_crds(&file, trace));
        }
        traces.into_iter().filter(changes_cluster).map(lower).collect()
    }
}

/// Every command that scripts, targets, tasks and CI jobs run with the program that `mark` is named for.
/// Only an edit of a file that mentions the program makes the caller be lowered again.
pub fn commands_of(mark: &Mark, cx: &Context) -> Vec<Command> {
    let in_file = |path: &Arc<Path>, cx: &Context| {
        let traces = cx.reader.peek(path).map(|file| traces(&file, cx)).unwrap_or_default();
        let commands = traces.into_iter().flat_map(|(_, trace)| trace.commands);
        commands.filter(|command| command.program() == mark.name).collect::<Vec<_>>()
    };
    let files = cx.reader.marked(mark.name);
    let commands = files.iter().flat_map(|path| cx.memo((path, mark.name), |cx| in_file(path, cx)).to_vec());
    cx.reader.take_claims(|| commands.collect()).0
}

/// A script of the bootstrap that is named for CRDs installs some, even where we cannot see which.
fn unseen_crds(file: &SourceFile, trace: &Trace) -> Option<Unit> {
    let is_named = file.name().split(['-', '_', '.']).any(|word| word == "crd" || word == "crds");
    let mut provisions = trace.steps.iter().flat_map(|step| &step.contents.provisions);
    let is_seen = provisions.any(|it| it.what.definition().is_some()) || file.text.contains("helmfile");
    (is_named && !is_seen && is_for_bootstrap(&file.path)).then(|| {
        let mut unit = Unit::new(file.name(), file.span().at_start(), &KUBECTL);
        unit.contents.provide(Provided::SOME_CRDS, unit.span, Timing::default());
        unit
    })
}

/// What the script does, or each recipe of the file, with its name.
fn traces(file: &SourceFile, cx: &Context) -> Vec<(SmolStr, Trace)> {
    if Recipes::is_file(&file.path) {
        return Recipes::traces(file, cx);
    }
    let mut shell = Shell::new(folders_above(file.folder(), cx), file.span().at_start(), cx);
    shell.run_file(file);
    vec![(file.name().into(), shell.trace)]
}

fn run_of(file: &SourceFile, name: SmolStr, trace: Trace) -> Run {
    let calling = |path: &Path| format_smolstr!("calls {}", path.display());
    let mut run = Run::new(file.path.clone());
    run.findings = trace.findings;
    run.is_for_used_cluster = is_named_for_used_cluster(&name);
    // A caller is judged with this run's steps in it, and may prepare the cluster for them.
    run.follows = vec![PREPARES.into(), calling(&file.path)];
    run.labels = trace.calls.iter().filter(|it| **it != file.path).map(|it| calling(it)).chain([name]).collect();
    for mut step in trace.steps {
        let previous = run.units.len().checked_sub(1).map(|it| UnitId(it as u32));
        step.after.extend(previous.map(|to| Edge { to, span: step.span }));
        run.add(step);
    }
    let contents = || run.units.iter().map(|unit| &unit.contents);
    let used: rustc_hash::FxHashSet<_> = contents().flat_map(|it| &it.objects).map(|it| &it.gvk.name).collect();
    let is_used = |what: &Provided| matches!(what, Provided::Kind(definition) if used.contains(&definition.name));
    if !contents().flat_map(|it| &it.provisions).any(|it| is_used(&it.what)) {
        run.labels.push(PREPARES.into());
    }
    run
}

/// `helm-upgrade` and `install-or-update` make a first install too.
fn is_named_for_used_cluster(name: &str) -> bool {
    let has_word = |words| name.split(['-', '_', '.', ':']).any(|word| is_among(word.as_ref(), words));
    has_word("reapply redeploy refresh reload restart rollback update upgrade")
        && !has_word("bootstrap create deploy helm install setup")
}
