//! Text that another program replaces before the object is sent.

/// Each placeholder holds one of these bytes, and most strings hold none.
const IS_MARK: [bool; 256] = {
    let (mut table, mut marks) = ([false; 256], b"${%<_@[".as_slice());
    while let [mark, rest @ ..] = marks {
        (table[*mark as usize], marks) = (true, rest);
    }
    table
};

/// `${VAR}`, `$(VAR)`, `$VAR`, a template action, `<your-name>`, `__NAME__`, `{NAME}`, or what SOPS encrypted.
pub(super) fn holds_placeholder(text: &str) -> bool {
    let bytes = text.as_bytes();
    const LONGEST: usize = 100;
    let closes = |start: usize, end: &str| text[start..text.floor_char_boundary(start + LONGEST)].contains(end);
    let is_marked = |(at, pair): (usize, &[u8])| match pair {
        [b'$', b'{' | b'(' | b'_'] | [b'{', b'{' | b'%'] | [b'%', b'{'] | [b'<', b'%'] | [b'#', b'{'] => true,
        [b'$', next] => next.is_ascii_alphabetic(),
        [b'<', next] => next.is_ascii_alphabetic() && closes(at, ">"),
        [b'_', b'_'] => bytes.get(at + 2).is_some_and(u8::is_ascii_uppercase) && closes(at + 2, "__"),
        [mark @ (b'%' | b'@' | b'{' | b'['), next] if next.is_ascii_uppercase() => {
            let end = match mark {
                b'{' => b'}',
                b'[' => b']',
                same => *same,
            };
            bytes[at + 1..].iter().find(|it| !is_shouted(**it)) == Some(&end)
        }
        _ => false,
    };
    let has_mark = bytes.iter().fold(false, |found, byte| found | IS_MARK[usize::from(*byte)]);
    has_mark && (bytes.windows(2).enumerate().any(is_marked) || text.starts_with("ENC["))
}

/// A name with a word in capitals, such as `NAMESPACE` or `app-PROJECT_ID`, is there for `sed` or a reader to replace.
pub(super) fn is_fill_in(name: &str) -> bool {
    const SHORTEST_WORD: usize = 4;
    const CONSTANTS: [&str; 8] = ["TRUE", "FALSE", "NULL", "NONE", "HTTP", "HTTPS", "GRPC", "SCTP"];
    let is_word =
        |it: &str| !CONSTANTS.contains(&it) && it.bytes().filter(u8::is_ascii_uppercase).count() >= SHORTEST_WORD;
    name.split(['-', '.', '/', ':', '@']).any(|part| is_word(part) && part.bytes().all(is_shouted))
}

fn is_shouted(byte: u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_'
}
