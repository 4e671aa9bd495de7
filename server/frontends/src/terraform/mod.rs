//! Terraform and OpenTofu: each root module is a run.

mod attributes;
mod blocks;
mod config;
mod eval;
mod idle;
mod instances;
mod lower;
mod procedure;
mod providers;
mod repair;
mod resources;
mod state;
mod terragrunt;
mod tools;
mod tree;

use std::path::Path;
use std::sync::Arc;

use kubestage_model::Run;
use kubestage_syntax::{SourceFile, normalize};

use crate::{Clue, Context, Entry, FrontEnd, Lowered};
use config::{ConfigFile, Kind};
pub(crate) use config::{is_config_file, is_json};
use lower::{LoweredRoots, Root, lower_roots};
use repair::Repairs;
pub(crate) use repair::{Draft, own_lines, path_to};
pub use terragrunt::Terragrunt;

pub struct Terraform;

impl FrontEnd for Terraform {
    fn scans(&self, path: &Path) -> bool {
        path.file_name().and_then(|name| name.to_str()).is_some_and(config::is_config_file)
    }

    fn scan(&self, path: &Arc<Path>, file: &SourceFile) -> Option<Clue> {
        let (folder, config) = (path.parent()?, ConfigFile::of(file));
        let calls = config.declarations.iter().filter(|declaration| declaration.kind == Kind::Module);
        let includes = calls.filter_map(|call| Some(normalize(&folder.join(call.local_source()?)))).collect();
        Some(Clue { includes, ..Clue::at(folder) })
    }

    fn manifest_keys(&self) -> &[&str] {
        &["manifest", "yaml_body"]
    }

    fn lower(&self, entry: &Entry, cx: &Context) -> Vec<Lowered> {
        let LoweredRoots { runs, trees, idle } = lower_roots(&entry.anchor, &[Root::at(entry.anchor.clone())], cx);
        let with_repairs =
            |run| Lowered { run, speller: Some(Box::new(Repairs { trees: trees.clone(), can_split: true })) };
        runs.into_iter().map(with_repairs).chain(idle.into_iter().map(|module| lower_idle(module, cx))).collect()
    }
}

/// Nobody applies the module by itself, so it has no commands and cannot be split.
fn lower_idle(module: Root, cx: &Context) -> Lowered {
    let LoweredRoots { mut runs, trees, .. } = lower_roots(&module.folder.clone(), &[module], cx);
    let run = Run { is_presumed: true, procedure: None, ..runs.swap_remove(0) };
    Lowered { run, speller: Some(Box::new(Repairs { trees, can_split: false })) }
}
