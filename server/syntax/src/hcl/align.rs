//! Lines up `=` signs and trailing comments as `terraform fmt` does. Edits leave the rest of its layout alone.

use std::ops::Range;

use super::lower::kind;
use super::parse_tree;
use crate::edit::{apply, line_start};
use crate::{FileId, Span, TextEdit};

struct Token {
    range: Range<usize>,
    kind: &'static str,
}

/// Text that does not parse stays as it is.
pub fn align(source: &str) -> String {
    let first_tokens = tokens(source);
    let aligned = line_up(source, &first_tokens, assignment);
    // Parsing again is most of the cost.
    if aligned == source {
        line_up(source, &first_tokens, trailing_comment)
    } else if first_tokens.iter().any(|token| token.kind == "comment") {
        line_up(&aligned, &tokens(&aligned), trailing_comment)
    } else {
        aligned
    }
}

fn trailing_comment(line: &[Token]) -> Option<usize> {
    Some(line.len() - 1).filter(|last| *last > 0 && line[*last].kind == "comment")
}

/// The first `=` of a line, unless its value goes on in the next.
fn assignment(line: &[Token]) -> Option<usize> {
    let equals = line.iter().position(|token| token.kind == "=").filter(|position| *position > 0)?;
    let depth = |token: &Token| {
        i32::from(matches!(token.kind, "{" | "[" | "(")) - i32::from(matches!(token.kind, "}" | "]" | ")"))
    };
    (line[equals..].iter().map(depth).sum::<i32>() == 0).then_some(equals)
}

/// Puts the chosen tokens of neighbouring lines in one column.
fn line_up(source: &str, tokens: &[Token], choose: impl Fn(&[Token]) -> Option<usize>) -> String {
    let breaks = |a: &Token, b: &Token| source[a.range.end..b.range.start].matches('\n').count();
    let lines: Vec<&[Token]> = tokens.chunk_by(|a, b| breaks(a, b) == 0).collect();
    let is_chained =
        |a: &&[Token], b: &&[Token]| choose(a).is_some() && choose(b).is_some() && breaks(&a[a.len() - 1], &b[0]) == 1;
    let mut edits = Vec::new();
    for chain in lines.chunk_by(is_chained) {
        // Not all that lies between tokens is blank: the number of an index such as `.0` is no token.
        let gap_before = |token: &Token| source[..token.range.start].trim_end().len()..token.range.start;
        let gaps: Vec<Range<usize>> = chain.iter().filter_map(|line| Some(gap_before(&line[choose(line)?]))).collect();
        let width = |gap: &Range<usize>| source[line_start(source, gap.start)..gap.start].chars().count();
        let column = gaps.iter().map(width).max().unwrap_or(0) + 1;
        edits.extend(
            gaps.iter()
                .map(|gap| TextEdit { span: Span::new(FileId(0), gap.clone()), text: " ".repeat(column - width(gap)) }),
        );
    }
    apply(source, &edits)
}

fn tokens(source: &str) -> Vec<Token> {
    let Ok(tree) = parse_tree(source, None) else { return Vec::new() };
    let (mut tokens, mut stack, mut cursor) = (Vec::new(), vec![tree.root_node()], tree.walk());
    while let Some(node) = stack.pop() {
        let text = &source[node.byte_range()];
        if node.child_count() > 0 && !matches!(kind(node), "string_lit" | "quoted_template" | "heredoc_template") {
            stack.extend(node.children(&mut cursor).collect::<Vec<_>>().into_iter().rev());
        } else if !text.trim().is_empty() {
            let start = node.end_byte() - text.trim_start().len();
            let kind = ["=", "{", "}", "[", "]", "(", ")"]
                .into_iter()
                .find(|symbol| *symbol == text.trim())
                .unwrap_or(kind(node));
            tokens.push(Token { range: start..start + text.trim().len(), kind });
        }
    }
    tokens
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_number_of_a_dotted_index_stays() {
        assert_eq!(super::align("a = b.0   # first\n"), "a = b.0 # first\n");
    }
}
