//! Saves what it can of a file with a syntax error. The result depends on the text alone, not on earlier versions.

use std::ops::Range;
use std::sync::Arc;

use tree_sitter::Node;

use super::{Block, Body, Failure, parse_body};
use crate::Span;
use crate::edit::{line_end, line_start};

/// An unclosed bracket or quote swallows what follows it, so the file is cut before each line that starts with one of
/// these.
const TOP_LEVEL: [&str; 15] = [
    "check",
    "data",
    "dependencies",
    "dependency",
    "ephemeral",
    "generate",
    "import",
    "include",
    "locals",
    "module",
    "output",
    "provider",
    "resource",
    "terraform",
    "variable",
];

/// The blocks that parse by themselves, and the first failure among the others.
pub(super) fn recover(source: &str, locate: &dyn Fn(Range<usize>) -> Span) -> (Body, Option<Failure>) {
    let mut body = Body::default();
    let mut first_failure = None;
    for range in chunks(source) {
        let shifted = |inner: Range<usize>| range.start + inner.start..range.start + inner.end;
        let locate = |inner| locate(shifted(inner));
        let chunk = &source[range.clone()];
        match parse_body(chunk, None, &locate) {
            Ok((parsed, _)) => {
                body.attributes.extend(parsed.attributes);
                body.blocks.extend(parsed.blocks);
            }
            Err(failure) => {
                let suspect = failure.range.start;
                let failure = confirm(chunk, failure);
                let block = salvage(chunk, failure.as_ref().map_or(suspect, |it| it.range.start), &locate);
                body.blocks.extend(block.map(|block| Arc::new(Block { is_broken: true, ..block })));
                first_failure = first_failure.or(failure.map(|it| Failure { range: shifted(it.range), ..it }));
            }
        }
    }
    (body, first_failure)
}

fn chunks(source: &str) -> impl Iterator<Item = Range<usize>> {
    let starts_block = |start: &usize| {
        let line = &source[*start..line_end(source, *start)];
        line.split_once(' ').is_some_and(|(word, rest)| TOP_LEVEL.contains(&word) && rest.starts_with(['"', '{']))
    };
    let starts = memchr::memchr_iter(b'\n', source.as_bytes()).map(|newline| newline + 1).filter(starts_block);
    starts.chain([source.len()]).scan(0, |start, end| Some(std::mem::replace(start, end)..end))
}

/// The chunk's block without its bad line, or closed, or failing that with an empty body.
fn salvage(chunk: &str, fault: usize, locate: &dyn Fn(Range<usize>) -> Span) -> Option<Block> {
    let without =
        |line: Range<usize>| format!("{}{}{}", &chunk[..line.start], " ".repeat(line.len()), &chunk[line.end..]);
    let line_at = |offset| line_start(chunk, offset)..line_end(chunk, offset);
    let line = line_at(fault);
    let above = line_at(chunk[..line.start].trim_end().len());
    let head = chunk.split_inclusive('{').next()?;
    let within_chunk = |range: Range<usize>| locate(range.start.min(chunk.len())..range.end.min(chunk.len()));
    [without(line), without(above), format!("{chunk}\n}}"), format!("{head}}}")].iter().find_map(|attempt| {
        let (body, _) = parse_body(attempt, None, &within_chunk).ok()?;
        body.blocks.into_iter().next().filter(|block| chunk.starts_with(block.kind.as_str())).map(Arc::unwrap_or_clone)
    })
}

/// Asks a strict parser, which knows the corners of HCL that the grammar lacks, and says what it expected where.
/// `None` if that parser accepts the text.
pub(super) fn confirm(source: &str, suspected: Failure) -> Option<Failure> {
    // It recurses, and each of these can take it one level down.
    const MOST_OPENINGS: usize = 5_000;
    if !suspected.is_from_grammar || source.bytes().filter(|it| b"([{!?-".contains(it)).count() > MOST_OPENINGS {
        return Some(suspected);
    }
    let error = hcl_edit::parser::parse_body(source).err()?;
    let offset = source.floor_char_boundary(error.location().offset());
    let end = source[..line_end(source, offset)].trim_end().len();
    let line = source[line_start(source, end)..end].trim_start();
    Some(Failure::new(end - line.len()..end, error.message()))
}

pub(super) fn first_error(root: Node, source: &str) -> Failure {
    let mut node = root;
    let mut cursor = root.walk();
    while let Some(child) = node.children(&mut cursor).find(Node::has_error) {
        node = child;
    }
    let start = node.start_byte();
    Failure {
        is_from_grammar: true,
        ..Failure::new(start..line_end(source, start), "something is missing or unexpected here")
    }
}
