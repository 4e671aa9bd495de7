//! Writes repaired files, all of them or none.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use tempfile::NamedTempFile;

/// An empty text stands for a file that is not there.
pub struct Change<'a> {
    pub path: &'a Path,
    pub before: &'a str,
    pub after: &'a str,
}

/// One change with all its writing done, so that only renaming is left.
struct Prepared<'a> {
    path: &'a Path,
    new: Option<NamedTempFile>,
    /// A copy to go back to.
    old: Option<NamedTempFile>,
}

/// Every new text is on disk before the first file is replaced. New files come first and deletions last,
/// so even a kill between two renames can only leave something in two places, never in none.
pub fn replace_all(changes: &[Change]) -> Result<()> {
    let mut folders = Vec::new();
    let outcome = commit(changes, &mut folders);
    if outcome.is_err() {
        // Only an empty folder can be removed this way.
        folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
    outcome
}

fn commit(changes: &[Change], new_folders: &mut Vec<PathBuf>) -> Result<()> {
    let failure = |path: &Path| format!("nothing was changed: cannot write {}", path.display());
    let mut changes: Vec<&Change> = changes.iter().collect();
    changes.sort_by_key(|change| {
        (!change.before.is_empty(), change.after.is_empty(), change.after.len() < change.before.len())
    });
    let prepared = changes.into_iter().map(|change| prepare(change, new_folders).with_context(|| failure(change.path)));
    let mut done: Vec<(&Path, Option<NamedTempFile>)> = Vec::new();
    for Prepared { path, new, old } in prepared.collect::<Result<Vec<_>>>()? {
        if let Err(error) = put(path, new, old.is_some()) {
            for (path, old) in done {
                put(path, old, true).with_context(|| format!("cannot put {} back", path.display()))?;
            }
            return Err(error).with_context(|| failure(path));
        }
        done.push((path, old));
    }
    Ok(())
}

fn put(path: &Path, content: Option<NamedTempFile>, may_replace: bool) -> std::io::Result<()> {
    match content {
        Some(file) if may_replace => Ok(file.persist(path).map(drop)?),
        Some(file) => Ok(file.persist_noclobber(path).map(drop)?),
        None => fs::remove_file(path),
    }
}

fn prepare<'a>(change: &Change<'a>, new_folders: &mut Vec<PathBuf>) -> Result<Prepared<'a>> {
    let path = change.path;
    let old = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        read => Some(read?),
    };
    let bytes = old.as_deref().unwrap_or_default();
    if encode_like(bytes, change.before) != bytes {
        bail!("it changed since it was read, or is not valid Unicode");
    }
    let missing: Vec<&Path> = path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
    for folder in missing.into_iter().rev() {
        fs::create_dir(folder)?;
        new_folders.push(folder.to_owned());
    }
    let new = (!change.after.is_empty()).then(|| stage(path, &encode_like(bytes, change.after))).transpose()?;
    Ok(Prepared { path, new, old: old.map(|bytes| stage(path, &bytes)).transpose()? })
}

fn stage(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    // Made like any other file, so that a new one gets the user's usual permissions.
    let create = |path: &Path| fs::File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".kubestage-").make_in(path.parent().unwrap_or(path), create)?;
    if let Ok(existing) = fs::metadata(path) {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// `text` with the encoding and the byte order mark of `original`.
fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark) = Encoding::for_bom(original).unwrap_or((encoding_rs::UTF_8, 0));
    let mut bytes = original[..mark].to_vec();
    if encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        bytes.extend(text.as_bytes());
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_file_that_changed_or_is_in_the_way_stops_all_writing() {
        for (before, on_disk) in [("old", "edited"), ("", "someone's file")] {
            let folder = tempfile::tempdir().unwrap();
            let [fine, stale, new] = ["fine", "stale", "deep/er/new"].map(|name| folder.path().join(name));
            fs::write(&fine, "old").unwrap();
            fs::write(&stale, on_disk).unwrap();
            let change = |path, before| Change { path, before, after: "new" };
            let error = replace_all(&[change(&new, ""), change(&fine, "old"), change(&stale, before)]).unwrap_err();
            assert!(format!("{error:#}").contains("changed since it was read"));
            assert_eq!([&fine, &stale].map(|path| fs::read_to_string(path).unwrap()), ["old", on_disk]);
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
        }
    }
}
