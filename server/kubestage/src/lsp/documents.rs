//! Open buffers, and the client's names for files.

use std::path::{Path, PathBuf};

use ropey::Rope;
use rustc_hash::FxHashMap;
use tower_lsp_server::ls_types::{Position, TextDocumentContentChangeEvent, Uri};

use crate::disk;
use crate::lines::Unit;

#[derive(Default)]
pub struct Documents {
    /// By resolved path.
    pub open: FxHashMap<PathBuf, Document>,
    pub folders: Vec<Folder>,
}

pub struct Document {
    pub uri: Uri,
    pub version: i32,
    pub text: Rope,
}

/// A workspace folder, which the client may know through a symbolic link.
pub struct Folder {
    pub resolved: PathBuf,
    written: PathBuf,
}

/// `None` for what is not a file.
pub fn resolve(uri: &Uri) -> Option<PathBuf> {
    Some(disk::resolve_existing_part(&written_path(uri)?))
}

pub fn written_path(uri: &Uri) -> Option<PathBuf> {
    Some(kubestage_syntax::normalize(&uri.to_file_path().filter(|_| uri.scheme().as_str() == "file")?))
}

impl Folder {
    pub fn new(uri: &Uri) -> Option<Folder> {
        Some(Folder { resolved: resolve(uri)?, written: written_path(uri)? })
    }
}

impl Documents {
    /// The resolved path of a URI, without asking the file system if it is open.
    pub fn path(&self, uri: &Uri) -> Option<PathBuf> {
        self.open
            .iter()
            .find(|(_, document)| document.uri == *uri)
            .map(|(path, _)| path.clone())
            .or_else(|| resolve(uri))
    }

    pub fn uri(&self, path: &Path) -> Option<Uri> {
        if let Some(document) = self.open.get(path) {
            return Some(document.uri.clone());
        }
        let written =
            self.folders.iter().find_map(|folder| Some(folder.written.join(path.strip_prefix(&folder.resolved).ok()?)));
        Uri::from_file_path(written.as_deref().unwrap_or(path))
    }

    pub fn is_in_folders(&self, path: &Path) -> bool {
        self.folders.iter().any(|folder| path.starts_with(&folder.resolved))
    }
}

impl Document {
    pub fn apply(&mut self, change: &TextDocumentContentChangeEvent, unit: Unit) {
        let Some(range) = change.range else {
            self.text = change.text.as_str().into();
            return;
        };
        let (start, end) = (self.character_at(range.start, unit), self.character_at(range.end, unit));
        self.text.remove(start.min(end)..end.max(start));
        self.text.insert(start.min(end), &change.text);
    }

    pub fn offset_at(&self, position: Position, unit: Unit) -> u32 {
        self.text.char_to_byte(self.character_at(position, unit)) as u32
    }

    /// A position past the end of its line, or of the text, means that end.
    fn character_at(&self, Position { line, character }: Position, unit: Unit) -> usize {
        let Some(text) = self.text.get_line(line as usize) else { return self.text.len_chars() };
        let line_break = text.chars_at(text.len_chars()).reversed().take_while(|it| matches!(it, '\n' | '\r')).count();
        let (content, column) = (text.slice(..text.len_chars() - line_break), character as usize);
        let within = match unit {
            Unit::Bytes => content.byte_to_char(column.min(content.len_bytes())),
            Unit::Utf16 => content.utf16_cu_to_char(column.min(content.len_utf16_cu())),
            Unit::Characters => column.min(content.len_chars()),
        };
        self.text.line_to_char(line as usize) + within
    }
}
