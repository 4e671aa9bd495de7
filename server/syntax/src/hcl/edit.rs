//! Edits that keep comments, and leave a file that `terraform fmt` accepted as it would have written it.

use super::{Block, Expr};
use crate::edit::{indentation, line_end, line_start};
use crate::{SourceFile, Span, TextEdit};

const INDENT: &str = "  ";

/// Adds lines at the end of a block, after a blank line, which spares aligning them with their neighbours.
pub fn append_to_block(file: &SourceFile, block: &Block, lines: &str) -> TextEdit {
    let source = &file.text;
    let outer = indentation(source, block.header.start as usize);
    let inside = block.braces.start as usize + 1..block.braces.end as usize - 1;
    let first_member =
        block.body.attributes.first().map(|it| it.name_span).or(block.body.blocks.first().map(|it| it.header));
    let own_line = first_member.map(|it| indentation(source, it.start as usize)).filter(|it| it.len() > outer.len());
    let indent = own_line.map_or_else(|| format!("{outer}{INDENT}"), str::to_owned);
    let indented: String =
        lines.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("{indent}{line}\n") }).collect();
    let content = source[inside.clone()].trim_end();
    let (start, lead) = match content.trim_start() {
        "" => (inside.start, "\n".to_owned()),
        one_line if !source[inside.clone()].contains('\n') => (inside.start, format!("\n{indent}{one_line}\n\n")),
        _ => (inside.start + content.len(), "\n\n".to_owned()),
    };
    TextEdit::new(Span::new(file.id, start..inside.end), &format!("{lead}{indented}{outer}"), source)
}

/// Adds a top-level block at the end of a file.
pub fn append_to_file(file: &SourceFile, block: &str) -> TextEdit {
    let end = file.text.trim_end().len();
    let lead = if end == 0 { "" } else { "\n\n" };
    TextEdit::new(Span::new(file.id, end..file.text.len()), &format!("{lead}{block}\n"), &file.text)
}

/// Adds an item to a list in brackets, in the style of the items that are there. It suits JSON too.
pub fn append_to_list(file: &SourceFile, list: &Expr, item: &str) -> TextEdit {
    let source = &file.text;
    let insert = |offset: usize, text: &str| TextEdit::new(Span::new(file.id, offset..offset), text, source);
    let (opening, closing) = (list.span.start as usize, list.span.end as usize - 1);
    let (Some(first), Some(last)) = (list.items().first(), list.items().last()) else {
        if line_start(source, closing) <= opening {
            return insert(opening + 1, item);
        }
        return insert(line_start(source, closing), &format!("{}{INDENT}{item}\n", indentation(source, closing)));
    };
    let (start, end) = (last.span.start as usize, last.span.end as usize);
    let indent = indentation(source, start);
    let rest_of_line = &source[end..line_end(source, end)];
    if line_start(source, start) <= opening || line_start(source, closing) <= end {
        insert(end, &format!(", {item}"))
    } else if rest_of_line.trim_start().starts_with(',') {
        insert(end + rest_of_line.len(), &format!("\n{indent}{item},"))
    } else if rest_of_line.trim().is_empty() || line_start(source, first.span.start as usize) <= opening {
        insert(end, &format!(",\n{indent}{item}"))
    } else {
        // A comma after the last item would push its comment out of line with the others.
        insert(line_end(source, opening), &format!("\n{indent}{item},"))
    }
}

/// `text` as a quoted string, in which nothing is taken for an interpolation.
pub fn quote(text: &str) -> String {
    let escape = |it: char| match it {
        '"' | '\\' => format!("\\{it}"),
        '\n' => "\\n".into(),
        _ if it.is_control() => format!("\\u{:04x}", u32::from(it)),
        _ => it.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>().replace("${", "$${").replace("%{", "%%{"))
}
