//! Edits lists, objects and arguments in the layout that they have.

use kubestage_syntax::edit::{indentation, line_end, line_start, next_line_start};
use kubestage_syntax::{Span, TextEdit};

use super::tree::{Item, Listing};

pub fn append(source: &str, listing: &Listing, text: &str) -> Vec<TextEdit> {
    let insert = |offset: usize, text: &str| TextEdit::new(Span::new(listing.span.file, offset..offset), text, source);
    let closing = listing.span.end as usize - 1;
    let Some(last) = listing.items.last() else {
        let is_padded = source[listing.span.range()] == *"{}" && !text.starts_with(['"', '\'']);
        return vec![insert(
            listing.span.start as usize + 1,
            &if is_padded { format!(" {text} ") } else { text.into() },
        )];
    };
    let end = last.span.end as usize;
    if line_end(source, end) > closing {
        return vec![insert(end, &format!(", {text}"))];
    }
    // The bracket closes on a later line, so the new item gets a line too, below any comment on the last one.
    let line = format!("\n{}{text}", indentation(source, last.span.start as usize));
    match (source[end..].trim_start_matches([' ', '\t']).starts_with(','), line_end(source, end)) {
        (true, rest) => vec![insert(rest, &format!("{line},"))],
        (false, rest) if rest == end => vec![insert(end, &format!(",{line}"))],
        (false, rest) => vec![insert(end, ","), insert(rest, &line)],
    }
}

pub fn remove(source: &str, listing: &Listing, item: &Item) -> TextEdit {
    let std::ops::Range { start, end } = item.span.range();
    let is_alone = source[line_start(source, start)..start].trim().is_empty()
        && matches!(source[end..line_end(source, end)].trim(), "" | ",");
    let next = listing.items.iter().find(|it| it.span.start >= item.span.end);
    let previous = listing.items.iter().rfind(|it| it.span.end <= item.span.start);
    let range = match (previous, next) {
        _ if is_alone => line_start(source, start)..next_line_start(source, end),
        (_, Some(next)) => start..next.span.start as usize,
        (Some(previous), None) => previous.span.end as usize..end,
        (None, None) => start..listing.span.end as usize - 1,
    };
    TextEdit::new(Span::new(item.span.file, range), "", source)
}

/// Puts text before and after `span`.
pub fn wrap(source: &str, span: Span, before: &str, after: &str) -> Vec<TextEdit> {
    vec![TextEdit::new(span.at_start(), before, source), TextEdit::new(span.at_end(), after, source)]
}

/// A string literal with the quotes that the file uses most.
pub fn quoted(source: &str, text: &str) -> String {
    let double = serde_json::Value::from(text).to_string();
    let prefers_single = source.matches('\'').count() > source.matches('"').count();
    if prefers_single && !text.contains(['\'', '"', '\\', '\n']) { format!("'{text}'") } else { double }
}
