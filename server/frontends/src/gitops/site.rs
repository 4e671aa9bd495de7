//! Decides whether a path in a Git repository lies in the workspace.

use std::path::{Path, PathBuf};

use kubestage_model::{Contents, Timing};
use kubestage_syntax::{Span, Text, normalize};

use super::{Request, Tree};
use crate::repository::folders_above;

/// A repository that is in the workspace.
#[derive(Clone)]
pub(crate) struct Site {
    pub root: PathBuf,
    /// The last part of its URL, which forks and mirrors share.
    name: Option<String>,
}

impl Site {
    /// Nothing says which URL the workspace has. It is taken for the repository at `url` if it holds `path`, unless
    /// it has been taken for another already. Every repository holds its own top, so that takes `is_presumed`.
    pub fn find(tree: &Tree, request: &Request, url: Option<&str>, path: &str, is_presumed: bool) -> Option<Site> {
        let name = url.and_then(|it| it.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).next());
        let name = name.map(str::to_ascii_lowercase);
        let above = tree.site_above(request);
        let is_same = above.and_then(|it| Some(it.name.as_ref()? == name.as_ref()?));
        let file = tree.cx.reader.file(request.span.file).ok()?;
        let mut roots = folders_above(file.folder(), tree.cx);
        roots.extend(above.map(|it| it.root.clone()));
        let sites = roots.into_iter().rev().map(|root| Site { root, name: name.clone() });
        sites.into_iter().find(|site| {
            let has_name =
                site.root.file_name().is_some_and(|it| name.as_ref().is_some_and(|name| it.eq_ignore_ascii_case(name)));
            let folder = site.join(path);
            (has_name || is_same.unwrap_or(is_presumed || folder != site.root))
                && tree.cx.reader.resolve(&folder).is_some()
        })
    }

    pub fn join(&self, path: &str) -> PathBuf {
        normalize(&self.root.join(Path::new(path.trim_start_matches('/'))))
    }
}

/// What is known of a folder in another repository.
pub(crate) fn unseen_source(
    url: Option<&str>,
    path: &str,
    revision: Option<&str>,
    span: Span,
    cx: &crate::Context,
) -> Contents {
    let mut contents = Contents::default();
    match url.filter(|it| it.contains("://")) {
        Some(url) => {
            let (repository, path) =
                (url.trim_end_matches('/').trim_end_matches(".git"), path.trim_start_matches("./"));
            let url = format!("{repository}/{}?ref={}", path.trim_matches('/'), revision.unwrap_or("HEAD"));
            contents = crate::kubectl::published_at(&Text::computed(&url, span), span, Timing::default(), cx);
        }
        None => contents.add_unevaluated(span, "its source is not in the workspace", Timing::default()),
    }
    contents
}
