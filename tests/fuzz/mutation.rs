//! Changes a text by its lines and words, so that most of it still parses and the evaluators are reached.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

use fastrand::Rng;

const ODD_WORDS: &[&str] = &[
    "",
    "é",
    "日本語",
    "😀",
    "\u{10fffd}",
    "\u{100001}",
    "\u{a0}",
    "\u{2028}",
    "\u{85}",
    "\u{feff}",
    "\0",
    "\r",
    "\t",
    "İ",
    "0",
    "-1",
    "1e999",
    "0x",
    "1.5",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "99999999999999999999",
    "null",
    "nil",
    "None",
    "undefined",
    "true",
    "false",
    "~",
    "[]",
    "{}",
    "\"\"",
    "[[]]",
    "[null]",
    "{a: {}}",
    ".",
    "..",
    "../..",
    "/",
    "./",
    "*",
    "**",
    "a/b/c",
    "-",
    "--",
    "=",
    "\\",
    "\\u00e9",
    "%",
    "#",
    "&a",
    "*a",
    "<<",
    "!!x",
    "$",
    "$1",
    "$@",
    "${",
    "${x}",
    "$(x)",
    "%{",
    "{{",
    "}}",
    "{{ . }}",
    "`",
    "'",
    "\"",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ":",
    ": ",
    "- ",
    "? ",
    "|",
    ">",
    "---",
    "...",
    "\n",
    "\n\n",
    "\n  ",
    "# kubestage: ignore[schema]",
];

pub struct Mutator {
    /// The texts of all samples, by the extension of their files.
    donors: BTreeMap<Option<OsString>, Vec<String>>,
}

impl Mutator {
    pub fn new<'a>(files: impl Iterator<Item = (&'a PathBuf, &'a Vec<u8>)>) -> Mutator {
        let mut donors: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for (path, bytes) in files {
            donors.entry(path.extension().map(Into::into)).or_default().push(String::from_utf8_lossy(bytes).into());
        }
        Mutator { donors }
    }

    /// The new text, and the offset at which the change ends.
    pub fn mutate(&self, path: &Path, text: &str, random: &mut Rng) -> (String, u32) {
        let stranger = random.choice(&self.donors[&path.extension().map(Into::into)]).unwrap();
        let donor = if random.bool() { text } else { stranger };
        let odd = *random.choice(ODD_WORDS).unwrap();
        let (line, block, word, value) =
            (line(text, random), block(text, random), word(text, random), value(text, random));
        let anywhere = text.floor_char_boundary(random.usize(..=text.len()));
        let mut donated = |pick: fn(&str, &mut Rng) -> Range<usize>| donor[pick(donor, random)].to_owned();
        let changes = [
            (line.clone(), String::new()),
            (line.clone(), text[line.clone()].trim_start().to_owned()),
            (line.clone(), format!("  {}", &text[line.clone()])),
            (line.start..line.start, donated(self::line)),
            (line.start..line.start, donated(self::block)),
            (block.clone(), String::new()),
            (block.clone(), text[block.clone()].repeat(2)),
            (block.clone(), donated(self::block)),
            (block.clone(), text[block].replace('\n', " ") + "\n"),
            (word.clone(), odd.into()),
            (word.clone(), donated(self::word)),
            (word.clone(), donated(self::word)),
            (word.clone(), text[word.clone()].repeat(3)),
            (word.start..word.start, "é".into()),
            (word.end..word.end, odd.into()),
            (value.clone(), odd.into()),
            (value.clone(), donated(self::value)),
            (value.clone(), donated(self::value)),
            (anywhere..anywhere, odd.into()),
            (anywhere..text.len(), String::new()),
            (text.len()..text.len(), stranger.clone()),
            (0..text.len(), text.trim_end().replace("\r\n", "\n").replace('\n', "\r\n")),
            (0..text.len(), text.replace(if word.is_empty() { "\0" } else { &text[word] }, odd)),
        ];
        let (range, new) = random.choice(changes).unwrap();
        ([&text[..range.start], &new, &text[range.end..]].concat(), (range.start + new.len()) as u32)
    }
}

fn pick<'a>(text: &'a str, parts: impl Iterator<Item = &'a str>, random: &mut Rng) -> Range<usize> {
    let part = random.choice(Vec::from_iter(parts)).unwrap_or(text);
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn line(text: &str, random: &mut Rng) -> Range<usize> {
    pick(text, text.split_inclusive('\n'), random)
}

/// A line with those that are indented below it, and the one that closes its bracket.
fn block(text: &str, random: &mut Rng) -> Range<usize> {
    let head = line(text, random);
    let margin = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let depth = margin(&text[head.clone()]);
    let belongs =
        |line: &&str| margin(line) > depth || (margin(line) == depth && line[depth..].starts_with(['}', ']', ')']));
    head.start..head.end + text[head.end..].split_inclusive('\n').take_while(belongs).map(str::len).sum::<usize>()
}

fn word(text: &str, random: &mut Rng) -> Range<usize> {
    pick(text, text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| !it.is_empty()), random)
}

/// What follows a key on its line.
fn value(text: &str, random: &mut Rng) -> Range<usize> {
    let values =
        text.lines().filter_map(|line| Some(line.split_once([':', '='])?.1.trim().trim_end_matches([',', ';'])));
    pick(text, values, random)
}
