//! Turns words into the texts that a command gets.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{Glob, GlobMatcher};
use kubestage_syntax::{Span, Symbol, Text};

use super::syntax::{Assignment, Part, Word};
use super::{Chunk, Shell, Stream, work};

/// Bytes in one word or variable, past which it is unknown.
const WORD_BYTES: usize = 1 << 20;
/// Words that one word or array expands to, past which it is unknown.
const FIELDS: usize = 5_000;
/// Bytes in a value that `${name%pattern}` cuts. Each of its ends is tried against the pattern.
const TRIMMED_BYTES: usize = 1_000;

impl Shell<'_> {
    /// The fields of a word, after splitting and globbing.
    pub(super) fn expand(&mut self, word: &Word) -> Vec<Text> {
        let mut fields = Vec::new();
        let mut current: Option<Text> = None;
        let mut has_glob = false;
        for (part, is_quoted) in &word.parts {
            let is_split = !is_quoted && !matches!(part, Part::Literal(_));
            for (position, value) in self.values(part).iter().enumerate() {
                has_glob |= !is_quoted && value.as_str().contains(['*', '?', '{']);
                fields.extend(current.take_if(|_| position > 0));
                for (position, piece) in value.as_str().split(|it: char| is_split && it.is_whitespace()).enumerate() {
                    fields.extend(current.take_if(|_| position > 0));
                    if fields.len() > FIELDS {
                        return vec![self.hole()];
                    }
                    if !piece.is_empty() || !is_split {
                        current.get_or_insert_default().push_text(&value.part(piece));
                    }
                }
            }
        }
        fields.extend(current);
        if has_glob {
            fields = fields.iter().flat_map(|field| self.glob(field)).take(FIELDS + 1).collect();
        }
        self.bounded(fields)
    }

    /// A word as one text, as an assignment or a heredoc takes it.
    pub(super) fn expand_whole(&mut self, word: &Word) -> Text {
        let mut text = Text::default();
        for (part, _) in &word.parts {
            text.push_text(&joined(&self.values(part), word.span));
        }
        if text.len() > WORD_BYTES { self.hole() } else { text }
    }

    pub(super) fn assign(&mut self, Assignment { name, words, is_array, appends }: &Assignment) {
        let mut values = if *appends { self.variable(name).to_vec() } else { Vec::new() };
        self.budget.spend(size_of_all(&values));
        for word in words {
            if *is_array {
                values.extend(self.expand(word));
            } else {
                let mut text = values.pop().unwrap_or_default();
                text.push_text(&self.expand_whole(word));
                values.push(text);
            }
        }
        self.scope.variables.insert(name.clone(), self.bounded(values).into());
    }

    /// What the script has not set comes from the environment, and is unknown.
    pub(super) fn variable(&self, name: &str) -> Arc<[Text]> {
        self.defined(name).unwrap_or_else(|| [self.hole()].into())
    }

    pub(super) fn hole(&self) -> Text {
        let mut text = Text::default();
        text.push_hole(Symbol::ANONYMOUS, self.span);
        text
    }

    /// With a hole for what is not known as text.
    pub(super) fn text_of(&self, stream: &Stream) -> Text {
        let mut text = Text::default();
        for chunk in &stream.chunks {
            match chunk {
                Chunk::Text(part) => text.push_text(part),
                Chunk::File(file) => text.push_verbatim(&file.text, file.span()),
                _ => text.push_hole(Symbol::ANONYMOUS, self.span),
            }
        }
        if self.budget.spend(text.size()) && !text.is_full() { text } else { self.hole() }
    }

    fn bounded(&self, fields: Vec<Text>) -> Vec<Text> {
        let is_too_much = fields.len() > FIELDS || fields.iter().map(Text::len).sum::<usize>() > WORD_BYTES;
        if is_too_much || !self.budget.spend(size_of_all(&fields)) { vec![self.hole()] } else { fields }
    }

    fn defined(&self, name: &str) -> Option<Arc<[Text]>> {
        let variables = &self.scope.variables;
        match (name, name.parse::<usize>()) {
            ("*", _) => variables.get("@").cloned(),
            ("PWD", _) => Some([self.working_folder()].into()),
            (_, Ok(position @ 1..)) => {
                let arguments = variables.get("@").filter(|it| it.len() >= position || !it.iter().any(Text::has_holes));
                Some([arguments?.get(position - 1).cloned().unwrap_or_default()].into())
            }
            _ => variables.get(name).cloned(),
        }
    }

    /// `.` stands for it while there are several candidates.
    pub(super) fn working_folder(&self) -> Text {
        match &*self.scope.folders {
            [] => self.hole(),
            [only] => Text::computed(&only.to_string_lossy(), self.span),
            _ => Text::computed(".", self.span),
        }
    }

    fn values(&mut self, part: &Part) -> Vec<Text> {
        let values = if self.budget.is_spent() { vec![self.hole()] } else { self.evaluate(part) };
        self.budget.spend(size_of_all(&values));
        values
    }

    fn evaluate(&mut self, part: &Part) -> Vec<Text> {
        match part {
            Part::Literal(text) => vec![text.clone()],
            Part::Unknown => vec![self.hole()],
            Part::Output(statement) => {
                let stream = self.capture(|shell| shell.run(statement));
                let text = self.text_of(&stream);
                vec![text.part(text.as_str().trim_end_matches('\n'))]
            }
            Part::Process(statement) => {
                let stream = self.capture(|shell| shell.run(statement));
                let path = Text::computed(&format!("/dev/fd/{}", self.statements), self.span);
                self.write(&path, stream);
                vec![path]
            }
            Part::Variable { name, is_all: true, operator, .. } if operator.is_empty() => self.variable(name).to_vec(),
            Part::Variable { name, operator, operand, .. } => {
                let value = self.defined(name).map(|values| values.first().cloned().unwrap_or_default());
                vec![self.operate(name, value, operator, operand)]
            }
        }
    }

    fn operate(&mut self, name: &str, value: Option<Text>, operator: &str, operand: &Word) -> Text {
        match (operator.trim_start_matches(':'), value) {
            // A default stands for the run with nothing set, which is the one that the author has in mind.
            ("-" | "=", value) if value.as_ref().is_none_or(Text::is_empty) => {
                let default = self.expand_whole(operand);
                if operator.ends_with('=') {
                    self.scope.variables.insert(name.into(), [default.clone()].into());
                }
                if default.is_empty() && value.is_none() { self.hole() } else { default }
            }
            ("" | "-" | "=" | "?", Some(value)) if operator != ":" => value,
            ("%" | "%%" | "#" | "##", Some(value)) if !value.has_holes() && value.len() < TRIMMED_BYTES => {
                let (pattern, whole) = (self.expand_whole(operand), value.as_str());
                let Some(glob) = self.matcher(pattern.as_str()).filter(|_| !pattern.has_holes()) else {
                    return self.hole();
                };
                self.budget.spend(whole.len().pow(2));
                let cuts = (0..=whole.len()).filter(|it| whole.is_char_boundary(*it)).map(|it| whole.split_at(it));
                let cuts = cuts.map(|(head, tail)| if operator.starts_with('%') { (tail, head) } else { (head, tail) });
                let kept = cuts.filter(|(removed, _)| glob.is_match(removed)).map(|(_, kept)| kept);
                let kept =
                    if operator.len() == 1 { kept.max_by_key(|it| it.len()) } else { kept.min_by_key(|it| it.len()) };
                value.part(kept.unwrap_or(whole))
            }
            _ => self.hole(),
        }
    }

    /// The paths that match, or the pattern itself if there is none.
    fn glob(&self, pattern: &Text) -> Vec<Text> {
        for folder in self.scope.folders.iter().filter(|_| !pattern.has_holes()) {
            let mut found = vec![PathBuf::new()];
            for component in Path::new(pattern.as_str()).iter().map(|it| it.to_string_lossy()) {
                if !component.contains(['*', '?', '{']) {
                    found.iter_mut().for_each(|path| path.push(&*component));
                    continue;
                }
                let Some(glob) = self.matcher(&component) else {
                    return vec![pattern.clone()];
                };
                let below = |path: &PathBuf| {
                    let entries = self.cx.reader.list(&folder.join(path));
                    let names = entries.iter().map(|it| &it.name).filter(|it| !it.as_encoded_bytes().starts_with(b"."));
                    names.filter(|name| glob.is_match(name)).map(|name| path.join(name)).collect::<Vec<_>>()
                };
                found = found.iter().flat_map(below).take(FIELDS + 1).collect();
            }
            found.retain(|path| self.cx.reader.resolve(&folder.join(path)).is_some());
            if !found.is_empty() {
                let span = pattern.span_of(0..pattern.len());
                return found.iter().map(|path| Text::computed(&path.to_string_lossy(), span)).collect();
            }
        }
        vec![pattern.clone()]
    }

    pub(super) fn matches(&self, pattern: &str, text: &str) -> bool {
        let is_plain = !pattern.contains(['*', '?', '[', '{', '\\']);
        pattern == text || !is_plain && self.matcher(pattern).is_some_and(|glob| glob.is_match(text))
    }

    fn matcher(&self, pattern: &str) -> Option<GlobMatcher> {
        self.budget.spend(work::PATTERN).then(|| Glob::new(pattern).ok())?.map(|glob| glob.compile_matcher())
    }
}

fn size_of_all(texts: &[Text]) -> usize {
    size_of_val(texts) + texts.iter().map(Text::size).sum::<usize>()
}

pub(super) fn joined(words: &[Text], span: Span) -> Text {
    let mut text = Text::default();
    for (position, word) in words.iter().enumerate() {
        text.push_computed(if position > 0 { " " } else { "" }, span);
        text.push_text(word);
    }
    text
}
