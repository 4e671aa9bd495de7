//! Files, spans, the value tree and the parsers. Knows nothing of Kubernetes, and reads only through [`FileSystem`].

pub mod edit;
mod files;
pub mod gotemplate;
pub mod hcl;
mod json;
pub mod limits;
mod shell;
mod span;
mod text;
mod value;
pub mod yaml;

pub use edit::TextEdit;
pub use files::{
    Cache, Cached, Changes, FileSystem, Files, FolderEntry, MemoryFileSystem, ReadResult, Reader, Reads, SourceFile,
    decode, normalize, relative_path,
};
pub use shell::shell_word;
pub use span::{FileId, Span, SyntaxError};
pub use text::{Text, hole_symbol};
pub use value::{Data, Entry, Late, Symbol, Value};
