use std::any::{Any, TypeId};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use crate::yaml::{self, Dialect, Document};
use crate::{FileId, Span, Text};

/// Bytes as text: UTF-8, or what a byte order mark says.
pub fn decode(bytes: Vec<u8>) -> String {
    encoding_rs::UTF_8.decode(&bytes).0.into_owned()
}

/// One version of a file's text, with whatever has been parsed from it.
pub struct SourceFile {
    pub id: FileId,
    pub path: Arc<Path>,
    pub text: String,
    /// The text comes from an editor or a repair, so it is likely to change again.
    pub is_unsaved: bool,
    parsed: Mutex<Vec<(TypeId, Parsed)>>,
    /// The results for the latest earlier text that had any, which a parser may start from.
    earlier: Mutex<Vec<Earlier>>,
}

type Parsed = Arc<OnceLock<Arc<dyn Any + Send + Sync>>>;

struct Earlier {
    text: Arc<str>,
    result: Arc<dyn Any + Send + Sync>,
}

impl SourceFile {
    pub fn new(id: FileId, path: Arc<Path>, text: String) -> SourceFile {
        SourceFile { id, path, text, is_unsaved: false, parsed: Mutex::default(), earlier: Mutex::default() }
    }

    pub(super) fn edited(id: FileId, path: Arc<Path>, text: String, previous: Option<Arc<SourceFile>>) -> SourceFile {
        let earlier = previous.map(|previous| previous.results()).unwrap_or_default();
        SourceFile { is_unsaved: true, earlier: earlier.into(), ..SourceFile::new(id, path, text) }
    }

    pub fn span(&self) -> Span {
        Span::new(self.id, 0..self.text.len())
    }

    pub fn to_text(&self) -> Text {
        Text::verbatim(&self.text, self.span())
    }

    pub fn name(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The documents as kubectl reads them, kept for as long as this text is.
    pub fn yaml(&self) -> Arc<Vec<Document>> {
        self.parsed(|earlier: Option<(&str, &Vec<Document>)>| {
            yaml::parse_file(self.id, &self.text, Dialect::Kubectl, earlier.map(|(text, it)| (text, it.as_slice())))
        })
    }

    /// Computes a `T` from this text once. `parse` is shown an earlier text and its `T`, where there is one.
    /// It must not use the thread pool, since other threads wait for it.
    pub fn parsed<T: Any + Send + Sync>(&self, parse: impl FnOnce(Option<(&str, &T)>) -> T) -> Arc<T> {
        let cell = {
            let mut parsed = self.parsed.lock().unwrap();
            let position = parsed.iter().position(|(id, _)| *id == TypeId::of::<T>()).unwrap_or_else(|| {
                parsed.push((TypeId::of::<T>(), Parsed::default()));
                parsed.len() - 1
            });
            parsed[position].1.clone()
        };
        let result = cell.get_or_init(|| {
            let earlier = self.earlier.lock().unwrap().extract_if(.., |it| it.result.is::<T>()).next();
            Arc::new(parse(earlier.as_ref().and_then(|it| Some((&*it.text, it.result.downcast_ref()?)))))
        });
        result.clone().downcast().expect("results are stored under their own type")
    }

    fn results(&self) -> Vec<Earlier> {
        let text: Arc<str> = self.text.as_str().into();
        let mut results = std::mem::take(&mut *self.earlier.lock().unwrap());
        let parsed = self.parsed.lock().unwrap();
        results.extend(
            parsed.iter().filter_map(|(_, cell)| Some(Earlier { text: text.clone(), result: cell.get()?.clone() })),
        );
        results
    }
}
