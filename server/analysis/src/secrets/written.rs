//! Tells the values of Secrets by the text around them.
//!
//! Evaluation does not find them all: a value loses its place in `b64enc`, a patch overrides it, and a
//! `kubernetes_secret` or a `secretGenerator` has no manifest.

use std::ops::Range;
use std::sync::LazyLock;

use kubestage_syntax::SourceFile;
use kubestage_syntax::edit::{indentation, line_start};
use regex::Regex;
use rustc_hash::FxHashSet;

use crate::cursor::{Syntax, is_program};
use crate::extent::opened_at;

/// In keys. A longer way to an input is not recognised.
const LONGEST_PATH: usize = 8;

macro_rules! pattern {
    ($($part:literal)+) => { LazyLock::new(|| Regex::new(concat!($($part),+)).unwrap()) };
}

/// A Secret's other fields stand beside its kind, or below what `opens` it.
static SECRET: LazyLock<Regex> = pattern!(
    r#"(?-u)\bkind["']?\s*[:=]\s*["']?Secret\b|v1:Secret\b"#
    r#"|(?<opens>"kubernetes_secret\w*"|\bSecret\(|\bsecretGenerator:|\bset_sensitive\b)"#
);
static DATA: LazyLock<Regex> = pattern!(
    r#"(?-u)\b(data|data_wo|binary_data|stringData|string_data|literals|last-applied-configuration)["']? *[:=]"#
    r"|\bset_sensitive *[={]"
);
/// The key may also be the name of a pair of `name` and `value`.
static TELLING_KEY: LazyLock<Regex> = pattern!(
    r#"(--from-literal[= ]["']?[^=\s]+=|(?i-u:password|token|api_?key|client_?secret)["']?(,?\s+value["']?)? *[:=])"#
    r#" *(?<value>"(\\.|[^"\\\n])*"|.*)"#
);
static KEY: LazyLock<Regex> =
    pattern!(r#"(?-u)^\s*(- +)?(["']?(?<key>[\w./-]+)["']?(:\s|:$| += )|(?<block>locals|variable "[\w-]+") *\{)"#);
static INPUT: LazyLock<Regex> =
    pattern!(r"(?-u)\.Values\.(?<value>[\w.]+)|\bvar\.(?<variable>[\w-]+)|\blocal\.(?<local>[\w-]+)");
/// Punctuation, switches and substitutions.
static NO_LITERAL: LazyLock<Regex> =
    pattern!(r#"^([ \t\[\]{}(),;|>"'\\+-]|<<-?[A-Za-z]+|true|false|null|\{\{[^"`]*\}\}|\$\{[^"}]*\}|\$[A-Z_]+)*$"#);
static EXPRESSION: LazyLock<Regex> = pattern!(r#"^[a-z_][a-zA-Z0-9_]*[.(][^"'`]*$"#);

/// The chart values, variables and locals that Secrets are made of, each as the keys that lead to it.
#[derive(Default)]
pub(super) struct Inputs(FxHashSet<String>);

impl Inputs {
    pub fn add_those_of(&mut self, file: &SourceFile) {
        for found in data_fields(file).into_iter().flat_map(|field| INPUT.captures_iter(&file.text[field])) {
            let name = |group| found.name(group).map(|it| it.as_str());
            self.0.extend(name("value").into_iter().flat_map(|it| [it.into(), format!("values.{it}")]));
            self.0
                .extend(name("variable").into_iter().flat_map(|it| [it.into(), format!("variable \"{it}\".default")]));
            self.0.extend(name("local").map(|it| format!("locals.{it}")));
        }
    }

    /// What the file assigns to one of them.
    fn assigned_in(&self, file: &SourceFile) -> Vec<Range<usize>> {
        // Elsewhere a lone key such as `name` says too little.
        let sets_inputs = file.name().contains("values") || file.name().contains(".tfvars");
        let (mut keys, mut fields): (Vec<(usize, &str)>, Vec<Range<usize>>) = Default::default();
        for (start, line) in lines(&file.text, 0..file.text.len()) {
            let Some(found) = KEY.captures(line) else { continue };
            let Some(key) = found.name("key").or(found.name("block")) else { continue };
            keys.truncate(keys.partition_point(|(column, _)| *column < key.start()));
            keys.push((key.start(), key.as_str()));
            let path = Vec::from_iter(keys.iter().rev().take(LONGEST_PATH).rev().map(|(_, key)| *key));
            let shortest = if sets_inputs && keys.len() == 1 { 1 } else { 2 };
            let is_input = (shortest..=path.len()).any(|count| self.0.contains(&path[path.len() - count..].join(".")));
            if is_input && fields.last().is_none_or(|last| last.end <= start) {
                fields.push(start + found.get_match().end()..opened_at(file, start).end);
            }
        }
        fields
    }
}

/// The parts of lines that may be the value of a Secret.
pub(super) fn values_in(file: &SourceFile, inputs: &Inputs) -> Vec<Range<usize>> {
    let fields = data_fields(file).into_iter().chain(inputs.assigned_in(file));
    let after_key = |(start, line): (usize, &str)| start + KEY.find(line).map_or(0, |it| it.end())..start + line.len();
    let in_fields = fields.flat_map(|field| lines(&file.text, field)).map(after_key);
    let told = TELLING_KEY.captures_iter(&file.text).filter_map(|it| Some(it.name("value")?.range()));
    let is_code = Syntax::of(file) == Some(Syntax::Hcl) || is_program(file);
    let is_literal = |text: &str| !(NO_LITERAL.is_match(text) || is_code && EXPRESSION.is_match(text));
    in_fields.chain(told).filter(|range| is_literal(file.text[range.clone()].trim())).collect()
}

/// What follows each key that holds the values of a Secret.
fn data_fields(file: &SourceFile) -> Vec<Range<usize>> {
    let (text, mut fields, mut searched) = (&file.text, Vec::new(), 0);
    while let Some(found) = SECRET.captures_at(text, searched) {
        let start = line_start(text, found.get_match().start());
        let secret = if found.name("opens").is_some() { opened_at(file, start) } else { beside(text, start) };
        let mut from = secret.start.max(searched);
        searched = secret.end.max(found.get_match().end());
        while let Some(key) = DATA.find_at(&text[..searched], from) {
            from = opened_at(file, line_start(text, key.start())).end.clamp(key.end(), searched);
            fields.push(key.end()..from);
        }
    }
    fields
}

/// The lines of the mapping that has a key on the line at `start`.
fn beside(text: &str, start: usize) -> Range<usize> {
    let column = text[start..].len() - text[start..].trim_start_matches([' ', '\t', '-']).len();
    let belongs = |line: &&str| {
        let is_neutral = line.trim().is_empty() || line.trim_start().starts_with('#') || line.starts_with("{{");
        !line.starts_with("---") && (is_neutral || indentation(line, 0).len() >= column)
    };
    let is_first = indentation(text, start).len() < column;
    let above = text[..start].split_inclusive('\n').rev().take_while(|it| !is_first && belongs(it));
    let below = text[start..].split_inclusive('\n').enumerate().take_while(|(at, it)| *at == 0 || belongs(it));
    start - above.map(str::len).sum::<usize>()..start + below.map(|(_, it)| it.len()).sum::<usize>()
}

/// Each with its offset in `text`.
fn lines(text: &str, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    text[range.clone()]
        .split_inclusive('\n')
        .scan(range.start, |next, line| Some((std::mem::replace(next, *next + line.len()), line.trim_end())))
}
