//! Where the grammar and Terraform disagree on what is valid.

use tree_sitter::Node;

use super::Failure;

/// The text with `1e3` and `[ * ]` spelt so that the grammar takes them, if it has either. Every offset stays, and
/// lowering reads the original, so a change inside a string or a comment does no harm.
pub(super) fn respelt(source: &str) -> Option<Vec<u8>> {
    let mut bytes = source.as_bytes().to_vec();
    for at in memchr::memchr3_iter(b'e', b'E', b'*', source.as_bytes()) {
        let (before, after) = (&source[..at], &source[at + 1..]);
        if bytes[at] == b'*' {
            let (before, after) = (before.trim_end_matches([' ', '\t']), after.trim_start_matches([' ', '\t']));
            if before.ends_with('[') && after.starts_with(']') {
                let inside = &mut bytes[before.len()..=source.len() - after.len()];
                inside.fill(b' ');
                inside[..2].copy_from_slice(b"*]");
            }
            continue;
        }
        let head = before.trim_end_matches(|it: char| it.is_ascii_digit());
        let is_number = head.len() < before.len() && !head.ends_with(|it: char| it.is_alphabetic() || it == '_');
        let exponent = after.strip_prefix(['+', '-']).unwrap_or(after);
        if is_number && exponent.starts_with(|it: char| it.is_ascii_digit()) {
            bytes[at..source.len() - exponent.len()].fill(b'0');
        }
    }
    (bytes != source.as_bytes()).then_some(bytes)
}

/// The grammar takes a carriage return for white space. Terraform allows one only before a line feed or in a comment.
pub(super) fn lone_carriage_return(root: Node, source: &str) -> Option<Failure> {
    let is_in_comment = |at: usize| root.descendant_for_byte_range(at, at + 1).is_some_and(|it| it.kind() == "comment");
    let mut returns = memchr::memchr_iter(b'\r', source.as_bytes());
    let at = returns.find(|at| !source[at + 1..].starts_with('\n') && !is_in_comment(*at))?;
    Some(Failure::new(at..at, "a line must end in LF or CRLF, and this is a lone CR"))
}
