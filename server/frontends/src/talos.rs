//! The manifests that Talos downloads and applies as it creates a cluster.

use std::path::Path;
use std::sync::Arc;

use kubestage_model::{Run, Timing, Tool, Unit};
use kubestage_syntax::{SourceFile, Span};

use crate::kubectl::{PREPARES, has_manifest_extension, published_at};
use crate::search::finder;
use crate::{Clue, Context, Entry, FrontEnd, Lowered};

const KEY: &str = "extraManifests:";

pub struct MachineConfigs;

impl FrontEnd for MachineConfigs {
    fn scans(&self, path: &Path) -> bool {
        has_manifest_extension(path) || path.as_os_str().as_encoded_bytes().ends_with(b".yaml.j2")
    }

    fn goes_by_content(&self) -> bool {
        true
    }

    fn scan(&self, path: &Arc<Path>, file: &SourceFile) -> Option<Clue> {
        urls(&file.text).next().map(|_| Clue::at(path.clone()))
    }

    fn lower(&self, entry: &Entry, cx: &Context) -> Vec<Lowered> {
        let Ok(file) = cx.reader.peek(&entry.anchor) else { return Vec::new() };
        let (mut run, text) = (Run::new(entry.anchor.clone()), file.to_text());
        for url in urls(&file.text) {
            let start = url.as_ptr().addr() - file.text.as_ptr().addr();
            let span = Span::new(file.id, start..start + url.len());
            let mut contents = published_at(&text.slice(span.range()), span, Timing::default(), cx);
            // Talos keeps trying until all of them are applied.
            contents.objects.clear();
            run.add(Unit { contents, ..Unit::new("extraManifests", span, &Tool::LENIENT) });
        }
        run.labels.push(PREPARES.into());
        vec![run.into()]
    }
}

/// By lines, since the list is often in a template or in a patch that is a string. A chart's value of the same name
/// holds objects, not URLs.
fn urls(text: &str) -> impl Iterator<Item = &str> {
    finder!(KEY).find_iter(text.as_bytes()).flat_map(|start| {
        let lines = text[start..].lines().skip(1).map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
        let items =
            lines.map_while(|it| Some(it.strip_prefix("- ")?.split(" #").next()?.trim_matches([' ', '"', '\''])));
        items.take_while(|it| it.starts_with("https://") || it.starts_with("http://"))
    })
}
