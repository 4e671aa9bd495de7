//! Where downloads and snapshots are kept.

use std::env;
use std::path::PathBuf;

use etcetera::BaseStrategy;
use kubestage_syntax::{Cache, Cached};

pub fn folder() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("kubestage"))
}

pub fn downloads() -> Option<PathBuf> {
    Some(folder()?.join("downloads"))
}

pub fn path(file: &Cached) -> Option<PathBuf> {
    let folder = match file.cache {
        Cache::Downloads => downloads(),
        Cache::Archives => helm_archives(),
    };
    Some(folder?.join(file.file_name()))
}

fn helm_archives() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let native = || Some(etcetera::base_strategy::choose_native_strategy().ok()?.cache_dir());
    let home = variable("HELM_CACHE_HOME").or_else(|| Some(variable("XDG_CACHE_HOME").or_else(native)?.join("helm")));
    variable("HELM_REPOSITORY_CACHE").or(home.map(|home| home.join("repository")))
}
