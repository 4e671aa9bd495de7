//! What one context last served, in a folder that only the user can read. Failing to write it costs only the cache.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use kubestage_kinds::GroupKind;
use serde::Serialize;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::Kubeconfig;
use crate::discovery::Discovery;

const DISCOVERY: &str = "discovery.json";

pub struct Cache {
    folder: Option<PathBuf>,
}

pub struct Damaged;

impl Cache {
    pub fn new(root: Option<&Path>, kubeconfig: &Kubeconfig) -> Cache {
        let key = xxh3_64(format!("{}\n{}", kubeconfig.context, kubeconfig.server()).as_bytes());
        Cache { folder: root.map(|root| root.join("clusters").join(format!("{key:016x}"))) }
    }

    pub fn discovery(&self) -> Result<Option<(Discovery, SystemTime)>, Damaged> {
        let Some(bytes) = self.read(DISCOVERY) else { return Ok(None) };
        serde_json::from_slice(&bytes).map_err(|_| Damaged)
    }

    pub fn save_discovery(&self, discovery: &Discovery, read_at: SystemTime) {
        self.write(DISCOVERY, &(discovery, read_at));
    }

    pub fn crd(&self, name: &GroupKind) -> Option<(Value, PathBuf)> {
        let name = file_name(name);
        Some((serde_json::from_slice(&self.read(&name)?).ok()?, self.folder.as_ref()?.join(name)))
    }

    pub fn save_crd(&self, name: &GroupKind, crd: &Value) -> Option<PathBuf> {
        self.write(&file_name(name), crd)
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.folder.as_ref()?.join(name)).ok()
    }

    fn write(&self, name: &str, content: &impl Serialize) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?;
        private_folder(folder).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
        file.write_all(&serde_json::to_vec_pretty(content).ok()?).ok()?;
        // An editor may open it. Windows cannot replace a read-only file.
        #[cfg(unix)]
        file.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o400)).ok()?;
        let path = folder.join(name);
        file.persist(&path).ok().map(|_| path)
    }
}

/// Makes a folder for the user alone. Neither git nor a check takes it in, should it lie inside a workspace.
pub fn private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)?;
    let ignore = path.join(".gitignore");
    if ignore.exists() { Ok(()) } else { fs::write(ignore, "*\n") }
}

fn file_name(name: &GroupKind) -> String {
    format!("{}.{}.json", name.kind, name.group).replace(['/', '\\'], "_")
}
