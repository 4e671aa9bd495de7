//! Terraform and OpenTofu: each root module is a run.

mod attributes;
mod blocks;
mod config;
mod eval;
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

use kubestage_syntax::{SourceFile, normalize};

use crate::{Clue, Context, Entry, FrontEnd, Lowered};
use config::{ConfigFile, Kind};
pub(crate) use config::{is_config_file, is_json};
use lower::{Root, lower_roots};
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
        let (runs, trees) = lower_roots(&entry.anchor, &[Root::at(entry.anchor.clone())], cx);
        let with_repairs =
            |run| Lowered { run, speller: Some(Box::new(Repairs { trees: trees.clone(), can_split: true })) };
        runs.into_iter().map(with_repairs).collect()
    }
}
