//! Programs that print or transform text.

use kubestage_syntax::Text;
use kubestage_syntax::limits::Budget;
use regex::RegexBuilder;

use super::arguments::Arguments;
use super::expand::joined;
use super::{Chunk, Shell, Stream, work};

impl Shell<'_> {
    pub(super) fn filter(&mut self, program: &str, words: &[Text]) -> Stream {
        match program {
            "echo" => {
                let options = words.iter().take_while(|it| matches!(it.as_str(), "-n" | "-e" | "-E")).count();
                let mut text = joined(&words[options..], self.span);
                text.push_computed("\n", self.span);
                if text.as_str().contains("\\n") { Chunk::Unknown } else { Chunk::text(text) }.into()
            }
            "printf" if words.len() == 2 && matches!(words[0].as_str(), "%s" | "%s\\n") => {
                self.filter("echo", &words[1..])
            }
            "cat" => self.read_all(&Arguments::parse(words, "").operands),
            "tee" => {
                Arguments::parse(words, "").operands.iter().for_each(|path| self.write(path, self.copy(&self.input)));
                self.copy(&self.input)
            }
            "envsubst" => self.map_text(self.copy(&self.input), |text| Some(self.envsubst(text, words.first()))),
            "sed" => self.sed(words),
            "curl" | "wget" => self.download(program, words),
            _ => {
                let arguments = Arguments::parse(words, "");
                self.print_path(program, &arguments).unwrap_or_else(|| self.opaque(program, &arguments))
            }
        }
    }

    /// The output of a program that we do not know, and that may have made it from its input and its files.
    fn opaque(&mut self, program: &str, arguments: &Arguments) -> Stream {
        let mut sources = self.input.sources.clone();
        let is_manifest = |it: &&Text| [".yaml", ".yml", ".json"].iter().any(|end| it.as_str().ends_with(end));
        for path in arguments.operands.iter().filter(is_manifest) {
            let own = self.open(path).sources;
            if program == "yq" && arguments.has("-i --inplace") {
                self.write(path, Stream { chunks: vec![Chunk::Unknown], sources: own.clone() });
            }
            sources.extend(own);
        }
        Stream { chunks: vec![Chunk::Unknown], sources }
    }

    fn read_all(&self, paths: &[Text]) -> Stream {
        let mut stream = if paths.is_empty() { self.copy(&self.input) } else { Stream::default() };
        paths
            .iter()
            .for_each(|it| stream.extend(if it.as_str() == "-" { self.copy(&self.input) } else { self.open(it) }));
        stream
    }

    /// An edit of built or downloaded manifests changes values, and leaves their kinds.
    fn map_text(&self, stream: Stream, edit: impl Fn(&Text) -> Option<Text>) -> Stream {
        let edit = |text: &Text| edit(text).filter(|it| self.budget.spend(text.size() + it.size()) && !it.is_full());
        let map = |chunk| match chunk {
            _ if self.budget.is_spent() => Chunk::Unknown,
            Chunk::Text(text) => edit(&text).map_or(Chunk::Unknown, Chunk::text),
            Chunk::File(file) => edit(&file.to_text()).map_or(Chunk::Unknown, Chunk::text),
            Chunk::Built(manifests, rest) => {
                self.budget.spend(manifests.len() * work::OBJECT);
                Chunk::Built(manifests.iter().map(crate::kubectl::masked).collect(), rest)
            }
            other => other,
        };
        Stream { chunks: stream.chunks.into_iter().map(map).collect(), ..stream }
    }

    fn envsubst(&self, template: &Text, only: Option<&Text>) -> Text {
        crate::kubectl::substitute(template, true, |name| {
            let is_chosen = only.is_none_or(|list| list.has_holes() || list.as_str().contains(name));
            let value = || joined(&self.variable(name), self.span);
            (is_chosen && !self.budget.is_spent()).then(value).inspect(|it| _ = self.budget.spend(it.size()))
        })
    }

    fn sed(&mut self, words: &[Text]) -> Stream {
        let is_in_place = |it: &Text| it.as_str().starts_with("-i") || it.as_str().starts_with("--in-place");
        let others: Vec<Text> = words.iter().filter(|it| !is_in_place(it) && !it.is_empty()).cloned().collect();
        let mut arguments = Arguments::parse(&others, "-e --expression -f");
        let mut scripts: Vec<Text> = arguments.all("-e --expression").cloned().collect();
        if scripts.is_empty() && !arguments.operands.is_empty() {
            scripts.push(arguments.operands.remove(0));
        }
        let is_extended = arguments.has("-E -r --regexp-extended");
        let budget = self.budget.clone();
        let edit = |text: &Text| {
            let run = |text, script| replace(&text, script, is_extended, &budget);
            let edited = scripts.iter().try_fold(text.clone(), run);
            edited.filter(|_| !arguments.has("-n -f"))
        };
        if !words.iter().any(is_in_place) {
            return self.map_text(self.read_all(&arguments.operands), edit);
        }
        for path in &arguments.operands {
            self.write(path, self.map_text(self.open(path), edit));
        }
        Stream::default()
    }

    fn download(&mut self, program: &str, words: &[Text]) -> Stream {
        let output = if program == "curl" { "-o --output" } else { "-O --output-document" };
        let arguments = Arguments::parse(words, output);
        let Some(url) = arguments.operands.iter().find(|it| it.as_str().contains("://")) else {
            return Chunk::Unknown.into();
        };
        let content = Chunk::Url(url.clone().into()).into();
        let own_name = url.as_str().rsplit('/').next().filter(|_| program == "wget" || arguments.has("-O"));
        match arguments.value(output).cloned().or(own_name.map(|name| url.part(name))) {
            Some(path) if path.as_str() != "-" => self.write(&path, content),
            _ => return content,
        }
        Stream::default()
    }
}

/// Runs a sed script of `s` commands. `None` for any other.
fn replace(text: &Text, script: &Text, is_extended: bool, budget: &Budget) -> Option<Text> {
    let (mut text, mut rest) = (text.clone(), script.as_str().trim_start());
    while !rest.is_empty() {
        let delimiter = rest.strip_prefix('s')?.chars().next().filter(char::is_ascii_punctuation)?;
        let mut is_escaped = false;
        let mut parts = rest[2..].splitn(3, |it| {
            let ends = it == delimiter && !is_escaped;
            is_escaped = it == '\\' && !is_escaped;
            ends
        });
        let (pattern, replacement, tail) = (parts.next()?, script.part(parts.next()?), parts.next()?);
        let (flags, next) = tail.split_once([';', '\n']).unwrap_or((tail, ""));
        if !matches!(flags.trim(), "" | "g")
            || script.part(pattern).has_holes()
            || replacement.as_str().contains(['\\', '&'])
            || !budget.spend(work::PATTERN + text.size())
        {
            return None;
        }
        let regex = RegexBuilder::new(&translated(pattern, is_extended)).multi_line(true).crlf(true).build().ok()?;
        let mut edited = Text::default();
        for line in text.as_str().split_inclusive('\n') {
            let mut copied = 0;
            for found in
                regex.find_iter(line.trim_end_matches('\n')).take(if flags.contains('g') { usize::MAX } else { 1 })
            {
                budget.spend(work::STATEMENT + replacement.size()).then_some(())?;
                edited.push_text(&text.part(&line[copied..found.start()]));
                edited.push_text(&replacement);
                copied = found.end();
            }
            edited.push_text(&text.part(&line[copied..]));
        }
        (text, rest) = (edited, next.trim_start());
    }
    Some(text)
}

/// A POSIX regular expression in the syntax of the `regex` crate.
fn translated(pattern: &str, is_extended: bool) -> String {
    let mut regex = String::new();
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        let escaped = if character == '\\' { characters.next() } else { None };
        let character = escaped.unwrap_or(character);
        let needs_backslash = match character {
            '+' | '?' | '(' | ')' | '{' | '}' | '|' => escaped.is_some() == is_extended,
            '$' => escaped.is_some() || characters.peek().is_some(),
            _ => escaped.is_some(),
        };
        regex.extend(needs_backslash.then_some('\\').into_iter().chain([character]));
    }
    regex
}
