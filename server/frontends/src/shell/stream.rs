//! What a command reads and prints.

use std::sync::Arc;

use kubestage_model::Contents;
use kubestage_syntax::{FileId, SourceFile, Text, Value};

/// Parts of one stream, past which it is unknown.
const CHUNKS: usize = 20_000;

/// What flows through a pipe.
#[derive(Clone, Default)]
pub(super) struct Stream {
    pub chunks: Vec<Chunk>,
    /// The files that it was made from, which are claimed once it is applied.
    pub sources: Vec<FileId>,
}

#[derive(Clone)]
pub(super) enum Chunk {
    Text(Arc<Text>),
    File(Arc<SourceFile>),
    Url(Arc<Text>),
    /// Objects, and what else is known to come with them.
    Built(Arc<[Value]>, Arc<Contents>),
    Unknown,
}

impl From<Chunk> for Stream {
    fn from(chunk: Chunk) -> Stream {
        let sources = if let Chunk::File(file) = &chunk { vec![file.id] } else { Vec::new() };
        Stream { chunks: vec![chunk], sources }
    }
}

impl Chunk {
    pub fn text(text: Text) -> Chunk {
        Chunk::Text(text.into())
    }

    pub fn built(manifests: Vec<Value>, rest: Contents) -> Chunk {
        Chunk::Built(manifests.into(), rest.into())
    }
}

impl Stream {
    /// The work of a copy, which shares its chunks.
    pub fn size(&self) -> usize {
        size_of_val(self.chunks.as_slice()) + size_of_val(self.sources.as_slice())
    }

    pub fn extend(&mut self, other: Stream) {
        self.chunks.extend(other.chunks);
        self.sources.extend(other.sources);
        if self.chunks.len().max(self.sources.len()) > CHUNKS {
            self.chunks = vec![Chunk::Unknown];
            self.sources.truncate(CHUNKS);
        }
    }
}
