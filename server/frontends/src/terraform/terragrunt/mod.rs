//! Terragrunt: the units of one folder are a run, as `terragrunt run --all` applies them. Each is planned in its turn.

mod config;
mod repair;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_model::{Procedure, Word, syntax_finding};
use kubestage_syntax::{SourceFile, Text, normalize};

use super::lower::{LoweredRoots, Root, lower_roots};
use super::repair::Repairs;
use crate::kubectl::commands_of;
use crate::{Clue, Command, Context, Entry, FrontEnd, Lowered, RUNS_TERRAGRUNT};
use config::{Config, FILE_NAME};
use repair::Dependencies;

/// How many units one run takes in through dependencies.
const MOST_UNITS: usize = 2_000;

pub struct Terragrunt;

impl FrontEnd for Terragrunt {
    fn scans(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| name == FILE_NAME)
    }

    fn scan(&self, path: &Arc<Path>, _file: &SourceFile) -> Option<Clue> {
        Some(Clue::at(path.parent()?.parent()?))
    }

    fn lower(&self, entry: &Entry, cx: &Context) -> Vec<Lowered> {
        let units: Vec<Arc<Config>> =
            entry.files.iter().filter_map(|file| Config::of_unit(file.parent()?, cx)).collect();
        // Stacks pick from a catalog, and say themselves what comes first.
        let is_catalog =
            entry.anchor.ends_with("units") && cx.reader.resolve(&entry.anchor.with_file_name("stacks")).is_some();
        // Neighbours with one source are the same thing for different clusters, and not parts of one whole.
        let is_variant = |unit: &&Arc<Config>| {
            units
                .iter()
                .any(|other| other.folder != unit.folder && other.module == unit.module && unit.module.is_some())
        };
        let (variants, parts): (Vec<_>, Vec<_>) = units.iter().partition(|it| is_catalog || is_variant(it));
        let groups = variants.into_iter().map(|unit| vec![unit]).chain([parts]).filter(|group| !group.is_empty());
        groups.flat_map(|group| lower_group(entry, group.into_iter().cloned().collect(), cx)).collect()
    }
}

fn lower_group(entry: &Entry, mut units: Vec<Arc<Config>>, cx: &Context) -> Vec<Lowered> {
    let anchor = if let [only] = &units[..] { only.folder.as_path().into() } else { entry.anchor.clone() };
    let planned_at_once = planned_at_once(cx);
    let mut roots = Vec::new();
    while let Some(unit) = units.get(roots.len()).cloned() {
        let mut after = Vec::new();
        for (folder, span) in &unit.dependencies {
            let known = units.iter().position(|other| other.folder == *folder);
            let added = || {
                units.push(Config::of_unit(folder, cx).filter(|_| units.len() < MOST_UNITS)?);
                Some(units.len() - 1)
            };
            after.extend(known.or_else(added).map(|position| (position, *span)));
        }
        let together = planned_at_once.iter().position(|folder| unit.folder.starts_with(folder));
        roots.push(Root {
            folder: unit.module.as_deref().unwrap_or(&unit.folder).into(),
            name: unit.folder.file_name().and_then(|name| name.to_str()).map(str::to_owned),
            inputs: unit.inputs.clone(),
            plan: together.unwrap_or(planned_at_once.len() + roots.len()) as u32,
            has_unseen_edge: unit.has_unseen_dependency || after.len() < unit.dependencies.len(),
            remote_source: unit.remote_source.clone(),
            after,
        });
    }
    let LoweredRoots { mut runs, trees, .. } = lower_roots(&anchor, &roots, cx);
    runs[0].findings.extend(units.iter().flat_map(|unit| &unit.errors).map(syntax_finding));
    let mut procedure = Procedure::new(&anchor, ["terragrunt", "run", "--all"]);
    procedure.apply.extend([Word::Consent("--non-interactive"), "--".into(), "apply".into()]);
    runs[0].procedure = Some(Procedure { has_state: true, ..procedure });
    let speller = || Dependencies { units: units.clone(), within: Repairs { trees: trees.clone(), can_split: false } };
    runs.into_iter().map(|run| Lowered { run, speller: Some(Box::new(speller())) }).collect()
}

/// The folders in which a script plans every unit before any is applied.
fn planned_at_once(cx: &Context) -> Vec<PathBuf> {
    let folder_of = |command: Command| {
        let words: Vec<&str> = command.words.iter().map(Text::as_str).collect();
        let has = |options: &[&str]| words.iter().any(|word| options.contains(word));
        let option =
            words.iter().flat_map(|word| word.split('=')).skip_while(|word| !word.ends_with("-working-dir")).nth(1);
        let plans_all = has(&["plan-all"]) || (has(&["plan"]) && has(&["--all", "-a", "run-all"]));
        plans_all.then(|| Some(normalize(&command.folders.first()?.join(option.unwrap_or("."))))).flatten()
    };
    commands_of(&RUNS_TERRAGRUNT, cx).into_iter().filter_map(folder_of).collect()
}
