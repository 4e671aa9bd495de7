//! How far a block, an entry or a document reaches in its file.

use std::ops::Range;

use kubestage_syntax::edit::{indentation, line_end, line_start, next_line_start};
use kubestage_syntax::hcl::{self, Body};
use kubestage_syntax::{SourceFile, Span, yaml};

use crate::cursor::Syntax;

/// The top-level block or the YAML document that holds `offset`.
pub(crate) fn around(file: &SourceFile, offset: usize) -> Range<usize> {
    let holds = |range: &Range<usize>| range.contains(&offset);
    let found = if Syntax::of(file) == Some(Syntax::Hcl) {
        hcl::parse_file(file).body.blocks.iter().map(|block| block.span().range()).find(holds)
    } else {
        yaml::split(&file.text).find(holds)
    };
    found.unwrap_or(offset..offset)
}

/// The line that starts at `start`, with the lines that belong to what it opens.
pub(crate) fn opened_at(file: &SourceFile, start: usize) -> Range<usize> {
    let text = &file.text;
    let is_hcl = Syntax::of(file) == Some(Syntax::Hcl);
    let line = start..line_end(text, start);
    if let Some(span) = is_hcl.then(|| member_on(&hcl::parse_file(file).body, &line)).flatten() {
        return start..span.end as usize;
    }
    let (depth, is_item) = (indentation(text, start).len(), text[line.clone()].trim_start().starts_with("- "));
    let belongs = |line: &&str| {
        let content = line.trim_start();
        let is_closing = content.starts_with(['}', ']', ')']) || !is_item && content.starts_with("- ");
        let is_neutral = content.is_empty() || content.starts_with('#') || content.starts_with("{{");
        is_neutral || line.len() - content.len() + usize::from(is_closing) > depth
    };
    let next = next_line_start(text, start);
    line_start(text, start)..next + text[next..].split_inclusive('\n').take_while(belongs).map(str::len).sum::<usize>()
}

/// A heredoc need not be indented, so HCL is not measured by its indentation.
fn member_on(body: &Body, line: &Range<usize>) -> Option<Span> {
    let mut spans = body.attributes.iter().map(|it| it.span()).chain(body.blocks.iter().map(|it| it.span()));
    spans.find(|span| line.contains(&(span.start as usize))).or_else(|| {
        body.blocks.iter().find(|it| it.span().range().contains(&line.start)).and_then(|it| member_on(&it.body, line))
    })
}
