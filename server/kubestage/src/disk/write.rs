//! Writes repaired files, all of them or none.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use tempfile::NamedTempFile;

pub struct Change<'a> {
    pub path: &'a Path,
    pub before: &'a str,
    pub after: &'a str,
}

/// Every new text is on disk beside its file before the first file is replaced.
pub fn replace_all(changes: &[Change]) -> Result<()> {
    let prepare = |change| {
        prepare(change).with_context(|| format!("nothing was changed: cannot write {}", change.path.display()))
    };
    let prepared = changes.iter().map(prepare).collect::<Result<Vec<_>>>()?;
    let mut replaced: Vec<(&Path, NamedTempFile)> = Vec::new();
    for (change, (new, old)) in changes.iter().zip(prepared) {
        if let Err(error) = new.persist(change.path) {
            for (path, old) in replaced {
                old.persist(path).with_context(|| format!("cannot put {} back", path.display()))?;
            }
            return Err(error.error)
                .with_context(|| format!("nothing was changed: cannot replace {}", change.path.display()));
        }
        replaced.push((change.path, old));
    }
    Ok(())
}

/// The new content, and a copy of the old to go back to.
fn prepare(change: &Change) -> Result<(NamedTempFile, NamedTempFile)> {
    let bytes = fs::read(change.path)?;
    if encode_like(&bytes, change.before) != bytes {
        bail!("it changed since it was read, or is not valid Unicode");
    }
    Ok((stage(change.path, &encode_like(&bytes, change.after))?, stage(change.path, &bytes)?))
}

fn stage(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix(".kubestage-").tempfile_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(fs::metadata(path)?.permissions())?;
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
