//! Go's regular expressions, translated for the `regex` crate.

use std::fmt::Write;
use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use dashmap::DashMap;
use kubestage_syntax::limits::Budget;
use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::quantity::split_digits;

/// The most repeats that Go allows in `{n,m}`.
const MOST_REPEATS: u32 = 1000;
/// A pattern that compiles to more bytes than this, as `\pL{50}` does, is slow to compile and can be slow to match.
const SMALL_BYTES: usize = 256 << 10;
/// Steps of an evaluator that compiling a small and a large pattern is worth.
const COMPILING: [usize; 2] = [50, 20_000];
/// What compiling the patterns that are kept to be shared is worth, which also bounds their memory.
const SHARED_STEPS: usize = 1_000_000;

/// A regular expression of Go.
pub struct GoRegex {
    regex: Regex,
    is_large: bool,
}

pub(super) struct Pattern {
    pub source: SmolStr,
    compiled: OnceLock<Option<Arc<GoRegex>>>,
}

impl Pattern {
    pub fn new(source: &str) -> Pattern {
        Pattern { source: source.into(), compiled: OnceLock::new() }
    }

    /// `None` where the pattern does not compile, or the budget does not reach.
    pub fn is_match(&self, text: &str, budget: &Budget) -> Option<bool> {
        let compiled = (!budget.is_spent()).then(|| self.compiled.get_or_init(|| GoRegex::new(&self.source)))?;
        // A schema has no more small patterns than its text allows, so these are free.
        let is_free = compiled.as_ref().is_some_and(|it| !it.is_large);
        let is_affordable = is_free || budget.spend(GoRegex::price_of(compiled.as_deref(), text));
        Some(compiled.as_ref().filter(|_| is_affordable)?.is_match(text))
    }
}

impl GoRegex {
    /// CRDs and charts repeat a few patterns many times, so each is compiled once for all.
    pub fn new(source: &str) -> Option<Arc<GoRegex>> {
        static SHARED: LazyLock<DashMap<SmolStr, Option<Arc<GoRegex>>>> = LazyLock::new(DashMap::new);
        static STEPS: AtomicUsize = AtomicUsize::new(0);
        if let Some(known) = SHARED.get(source) {
            return known.clone();
        }
        let compile = |translated: String| match RegexBuilder::new(&translated).size_limit(SMALL_BYTES).build() {
            Err(regex::Error::CompiledTooBig(_)) => {
                Some(GoRegex { regex: Regex::new(&translated).ok()?, is_large: true })
            }
            small => Some(GoRegex { regex: small.ok()?, is_large: false }),
        };
        let compiled = translate(source).ok().and_then(compile).map(Arc::new);
        if STEPS.fetch_add(GoRegex::price_of(compiled.as_deref(), ""), Ordering::Relaxed) > SHARED_STEPS {
            STEPS.store(0, Ordering::Relaxed);
            SHARED.clear();
        }
        SHARED.insert(source.into(), compiled.clone());
        compiled
    }

    /// The pattern, if it compiles and `spend` grants the steps for that and for a search of `text`.
    pub fn within(source: &str, text: &str, spend: impl Fn(usize) -> bool) -> Option<Arc<GoRegex>> {
        let compiled = spend(source.len()).then(|| GoRegex::new(source))?;
        spend(GoRegex::price_of(compiled.as_deref(), text)).then_some(compiled)?
    }

    /// It does not depend on what was compiled before, and so neither does any result.
    fn price(&self, text: &str) -> usize {
        if self.is_large { COMPILING[1] + 8 * text.len() } else { COMPILING[0] + text.len() / 64 }
    }

    /// What does not compile may have been too large.
    fn price_of(compiled: Option<&GoRegex>, text: &str) -> usize {
        compiled.map_or(COMPILING[1], |it| it.price(text))
    }
}

impl Deref for GoRegex {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        &self.regex
    }
}

/// The error says why Go refuses the pattern.
pub(super) fn translate(source: &str) -> Result<String, &'static str> {
    let mut translator =
        Translator { rest: source, out: String::with_capacity(source.len() * 2), names: FxHashSet::default() };
    let mut depth = 0usize;
    let mut last = Last::Nothing;
    while !translator.rest.is_empty() {
        if let Some(repeat) = translator.repeat()? {
            match last {
                Last::Nothing => return Err("a repeat has nothing before it"),
                Last::Repeat => return Err("a repeat follows another, and there are no possessive repeats"),
                Last::Atom => translator.out += repeat,
            }
            last = Last::Repeat;
            continue;
        }
        let character = translator.next()?;
        last = if matches!(character, '(' | '|') { Last::Nothing } else { Last::Atom };
        match character {
            '(' => {
                depth += 1;
                translator.group()?;
            }
            ')' => {
                depth = depth.checked_sub(1).ok_or("a `)` closes nothing")?;
                translator.out.push(')');
            }
            '[' => translator.class()?,
            '\\' => translator.escape()?,
            '|' | '.' | '^' | '$' => translator.out.push(character),
            _ => translator.literal(character),
        }
    }
    if depth == 0 { Ok(translator.out) } else { Err("a `(` is not closed") }
}

enum Last {
    Nothing,
    Atom,
    Repeat,
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    names: FxHashSet<&'a str>,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Result<char, &'static str> {
        let character = self.rest.chars().next().ok_or("it ends in the middle of a class or an escape")?;
        self.take(character.len_utf8());
        Ok(character)
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        taken
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Copies everything up to and including `end`.
    fn copy_through(&mut self, end: &str) -> Result<(), &'static str> {
        let length = self.rest.find(end).ok_or("a name is not closed")? + end.len();
        let copied = self.take(length);
        self.out += copied;
        Ok(())
    }

    fn literal(&mut self, character: char) {
        if character.is_alphanumeric() {
            self.out.push(character);
        } else {
            let _ = write!(self.out, "\\x{{{:x}}}", u32::from(character));
        }
    }

    /// A `{` that starts no well-formed count is an ordinary character.
    fn repeat(&mut self) -> Result<Option<&'a str>, &'static str> {
        let length = if self.rest.starts_with(['*', '+', '?']) {
            1
        } else {
            let (least, rest) = self.rest.strip_prefix('{').map(split_digits).unwrap_or_default();
            let (most, rest) = rest.strip_prefix(',').map_or(("", rest), split_digits);
            if least.is_empty() || !rest.starts_with('}') {
                return Ok(None);
            }
            if [least, most].iter().any(|it| !it.is_empty() && !it.parse().is_ok_and(|it: u32| it <= MOST_REPEATS)) {
                return Err("a repeat count is above 1000");
            }
            self.rest.len() - rest.len() + 1
        };
        Ok(Some(self.take(length + usize::from(self.rest[length..].starts_with('?')))))
    }

    fn group(&mut self) -> Result<(), &'static str> {
        self.out.push('(');
        if ["?=", "?!", "?<=", "?<!"].iter().any(|it| self.rest.starts_with(it)) {
            return Err("there is no lookahead or lookbehind");
        }
        if self.eat("?P<") || self.eat("?<") {
            let name;
            (name, self.rest) = self.rest.split_once('>').ok_or("a name is not closed")?;
            // Only Go takes a name twice, or one that starts with a digit.
            if !name.starts_with(|it: char| it.is_ascii_digit()) && self.names.insert(name) {
                let _ = write!(self.out, "?<{name}>");
            }
        } else if self.eat("?") {
            let flags = self.take(self.rest.bytes().take_while(|it| b"imsU-".contains(it)).count());
            let end =
                if self.eat(":") { ":" } else { self.rest.starts_with(')').then_some("").ok_or("unknown flag")? };
            let _ = write!(self.out, "?{flags}{end}");
        }
        Ok(())
    }

    fn escape(&mut self) -> Result<(), &'static str> {
        if self.eat("Q") {
            let quoted;
            (quoted, self.rest) = self.rest.split_once("\\E").unwrap_or((self.rest, ""));
            quoted.chars().for_each(|it| self.literal(it));
        } else if self.rest.starts_with(['A', 'z', 'b', 'B']) {
            let anchor = self.take(1);
            let _ = write!(self.out, "(?-u:\\{anchor})");
        } else if !self.named_class()? {
            let character = self.escaped_character()?;
            self.literal(character);
        }
        Ok(())
    }

    /// After a backslash. Go's `\d`, `\s` and `\w` are ASCII.
    fn named_class(&mut self) -> Result<bool, &'static str> {
        let members = match self.rest.bytes().next().map(|it| it.to_ascii_lowercase()) {
            Some(b'd') => "0-9",
            Some(b's') => "\\t\\n\\f\\r ",
            Some(b'w') => "0-9A-Za-z_",
            Some(b'p') => {
                self.out.push('\\');
                if self.rest[1..].starts_with('{') {
                    self.copy_through("}")?;
                } else {
                    let name = [self.next()?, self.next()?];
                    self.out.extend(name);
                }
                return Ok(true);
            }
            _ => return Ok(false),
        };
        let negation = if self.next()?.is_ascii_uppercase() { "^" } else { "" };
        let _ = write!(self.out, "[{negation}{members}]");
        Ok(true)
    }

    fn escaped_character(&mut self) -> Result<char, &'static str> {
        let number = |digits, radix| u32::from_str_radix(digits, radix).ok().and_then(char::from_u32);
        let octal = self.rest.bytes().take(3).take_while(|it| matches!(it, b'0'..=b'7')).count();
        let character = if octal > 1 || self.rest.starts_with('0') {
            number(self.take(octal), 8)
        } else {
            match self.next()? {
                '1'..='9' => return Err("there are no backreferences"),
                'x' if self.eat("{") => {
                    let digits;
                    (digits, self.rest) = self.rest.split_once('}').unwrap_or_default();
                    // A surrogate is a code point to Go, and matches nothing.
                    u32::from_str_radix(digits, 16).ok().map(|it| char::from_u32(it).unwrap_or('\u{e000}'))
                }
                'x' => number(self.take(self.rest.floor_char_boundary(2)), 16),
                letter if letter.is_alphanumeric() => "afnrtv".find(letter).map(|it| b"\x07\x0c\n\r\t\x0b"[it].into()),
                other => Some(other),
            }
        };
        character.ok_or("it has an escape that Go does not know")
    }

    fn class(&mut self) -> Result<(), &'static str> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out += opening;
        let mut is_first = true;
        while std::mem::take(&mut is_first) || !self.eat("]") {
            if self.rest.starts_with("[:")
                && self.rest[..self.rest.floor_char_boundary("[:^xdigit:]".len())].contains(":]")
            {
                self.copy_through(":]")?;
                continue;
            }
            let low = match self.next()? {
                '\\' if self.named_class()? => continue,
                '\\' => self.escaped_character()?,
                character => character,
            };
            self.literal(low);
            if !self.rest.starts_with("-]") && self.eat("-") {
                let high = if self.eat("\\") { self.escaped_character()? } else { self.next()? };
                if high < low {
                    return Err("a range runs backwards");
                }
                self.out.push('-');
                self.literal(high);
            }
        }
        self.out.push(']');
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn matches_as_go_does() {
        let cases = [
            (r"^\w+$", "glaze", "café"),
            (r"^\d\s\S$", "1 x", "١ x"),
            (r"^\Qa.b\E$", "a.b", "axb"),
            (r"^[\w-.]+$", "a-b.c", "a,b"),
            (r"^[a[&&~]+$", "[&~", "b"),
            (r"^[]a]\<{x}a{,2}$", "]<{x}a{,2}", "]<{x}aa"),
            (r"^(?i)(?P<n>[[:alpha:]]\pL)\b\101\x41$", "aé\u{41}A", "1aAA"),
            (r"^a$", "a", "a\n"),
        ];
        for (source, good, bad) in cases {
            let (pattern, budget) = (Pattern::new(source), Budget::new(usize::MAX));
            assert_eq!(
                (pattern.is_match(good, &budget), pattern.is_match(bad, &budget)),
                (Some(true), Some(false)),
                "{source}"
            );
        }
    }

    #[test]
    fn refuses_what_go_refuses() {
        for source in ["(?!a)", r"(a)\1", "a++", "*a", "a{1001}", "(a", "a)", "[a", "[z-a]", r"\u0041", r"a\Z"] {
            assert!(translate(source).is_err(), "{source}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn quoted_text_matches_itself(text in r"[\[\](){}\\^$.*+?|:<>,0-9apPxé-]{0,12}") {
            let _ = translate(&text);
            let quoted = GoRegex::new(&format!(r"^\Q{text}\E$")).unwrap();
            prop_assert!(quoted.is_match(&text));
        }
    }
}
