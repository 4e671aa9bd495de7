//! helmfile: releases, ordered by `needs` and by the files that hold them.

mod commands;
mod lower;
mod procedure;
mod release;
mod repair;
mod state;
mod templates;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobBuilder;
use kubestage_model::Tool;
use kubestage_syntax::{SourceFile, normalize};
use memchr::memmem::Finder;

use crate::helm::HELM;
use crate::search::finder;
use crate::{Clue, Context, Entry, FrontEnd, Lowered};
use commands::Invocation;

/// The commands that one helmfile is checked under, and its environments where a command names none.
const RUNS: usize = 16;

static HELMFILE: Tool = Tool {
    plan: "`helmfile apply`",
    apply: "helmfile",
    edge: "`needs`",
    edge_between_plans: "both files to `helmfiles`, in order",
    plan_advice: "It diffs every release of a file before it installs any, so set `disableValidationOnInstall: true`.",
    ..HELM
};

pub struct Helmfiles;

impl FrontEnd for Helmfiles {
    fn scans(&self, path: &Path) -> bool {
        is_state_name(path)
    }

    fn goes_by_content(&self) -> bool {
        true
    }

    /// Other tools have a top-level `releases` too, so something must name helmfile.
    fn scan(&self, path: &Arc<Path>, file: &SourceFile) -> Option<Clue> {
        let has_key = |key: &Finder| {
            let mut starts = key.find_iter(file.text.as_bytes());
            starts.any(|start| start == 0 || file.text.as_bytes()[start - 1] == b'\n')
        };
        let is_named = || path.iter().rev().take(3).any(|name| name.to_string_lossy().contains("helmfile"));
        let is_default = path.file_name().is_some_and(|name| name == "helmfile.yaml" || name == "helmfile.yaml.gotmpl");
        let has_releases = || has_key(finder!("releases:")) && (is_named() || has_key(finder!("helmDefaults:")));
        if !is_default && !has_releases() && !has_key(finder!("helmfiles:")) {
            return None;
        }
        let folder = path.parent()?;
        let anchor = if folder.ends_with("helmfile.d") { folder.into() } else { path.clone() };
        Some(Clue { anchor, includes: included(&file.text).map(|it| normalize(&folder.join(it))).collect() })
    }

    fn entries(&self, clues: &[(&Arc<Path>, &Clue)]) -> Vec<Entry> {
        let glob = |path: &PathBuf| {
            GlobBuilder::new(path.to_str()?).literal_separator(true).backslash_escape(false).build().ok()
        };
        let patterns =
            |clue: &Clue| clue.includes.iter().filter_map(glob).map(|it| it.compile_matcher()).collect::<Vec<_>>();
        let patterns: Vec<_> = clues.iter().map(|(_, clue)| patterns(clue)).collect();
        let includes = |by: usize, of: usize| {
            let file = clues[of].0;
            patterns[by]
                .iter()
                .any(|it| it.is_match(&**file) || file.parent().is_some_and(|folder| it.is_match(folder)))
        };
        let mut entries: Vec<Entry> = Vec::new();
        for (position, (file, clue)) in clues.iter().enumerate() {
            // Of two files that include each other, both start a run.
            if (0..clues.len()).any(|other| includes(other, position) && !includes(position, other)) {
                continue;
            }
            match entries.iter_mut().rfind(|entry| entry.anchor == clue.anchor) {
                Some(entry) => entry.files.push(Arc::clone(file)),
                None => entries.push(Entry { anchor: clue.anchor.clone(), files: vec![Arc::clone(file)] }),
            }
        }
        entries
    }

    fn reads_fixtures(&self) -> bool {
        true
    }

    fn lower(&self, entry: &Entry, cx: &Context) -> Vec<Lowered> {
        let mut invocations = commands::invocations(&entry.anchor, cx);
        if invocations.is_empty() {
            invocations.push(Invocation::default());
        }
        // The first environment stands for all, since each is another way to install the same releases.
        let (mut all, mut first) = (Vec::new(), None);
        for invocation in &invocations {
            for (environment, mut lowered) in lower_each_environment(&entry.anchor, invocation, cx) {
                lowered.run.procedure = procedure::syncing(&entry.anchor, invocation, first.get_or_insert(environment));
                all.push(lowered);
            }
        }
        all
    }
}

/// A run for the environment that is asked for, or else for each that the files declare.
fn lower_each_environment(path: &Arc<Path>, invocation: &Invocation, cx: &Context) -> Vec<(String, Lowered)> {
    let first = invocation.environment.as_deref().unwrap_or("default");
    let (lowered, declared) = lower::lower(path, first, invocation, cx);
    let lowered = (first.to_owned(), lowered);
    if invocation.environment.is_some() || declared.is_empty() {
        return vec![lowered];
    }
    let others = declared.iter().filter(|name| *name != first).take(RUNS);
    let others = others.map(|name| (name.to_string(), lower::lower(path, name, invocation, cx).0));
    declared.contains(first).then_some(lowered).into_iter().chain(others).collect()
}

fn is_state_name(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    [".yaml", ".yml"].iter().any(|it| name.trim_end_matches(".gotmpl").ends_with(it))
}

/// The paths under `helmfiles` and `bases` as patterns, read line by line since the file may be a template.
fn included(text: &str) -> impl Iterator<Item = PathBuf> {
    let mut is_inside = false;
    text.lines().flat_map(move |line| {
        let mut items = line.split(" #").next().unwrap_or_default().trim();
        if line.starts_with(char::is_alphabetic) {
            let (key, rest) = items.split_once(':').unwrap_or_default();
            (is_inside, items) = (matches!(key, "helmfiles" | "bases"), rest);
        }
        items.split(',').filter(move |_| is_inside).filter_map(|item| {
            let path = item.trim_start_matches(['-', ' ', '[']).trim_start_matches("path:");
            let parts = path.trim_matches([' ', '"', '\'', ']']).split("{{");
            let path = parts.map(|part| part.rsplit("}}").next().unwrap_or(part)).collect::<Vec<_>>().join("*");
            (path.contains(char::is_alphabetic) && !path.contains([':', '#'])).then(|| path.into())
        })
    })
}
