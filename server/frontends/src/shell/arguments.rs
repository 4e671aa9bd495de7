//! Splits a command's words into options and operands.

use kubestage_syntax::Text;

pub(crate) struct Arguments {
    pub operands: Vec<Text>,
    /// An option with no value has an empty one.
    pub options: Vec<(String, Text)>,
}

impl Arguments {
    /// `valued` lists the options that take a value, separated by blanks.
    pub fn parse(words: &[Text], valued: &str) -> Arguments {
        let takes_value = |name: &str| valued.split_whitespace().any(|it| it == name);
        let (mut operands, mut options) = (Vec::new(), Vec::new());
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let text = word.as_str();
            if text == "--" {
                operands.extend(words.by_ref().cloned());
            } else if text.starts_with("--") {
                let (name, value) = match text.split_once('=') {
                    Some((name, value)) => (name, word.part(value)),
                    None if takes_value(text) => (text, words.next().cloned().unwrap_or_default()),
                    None => (text, Text::default()),
                };
                options.push((name.to_owned(), value));
            } else if text.len() > 1 && text.starts_with('-') {
                for (position, letter) in text.char_indices().skip(1) {
                    let (name, rest) = (format!("-{letter}"), &text[position + letter.len_utf8()..]);
                    if takes_value(&name) {
                        let attached = (!rest.is_empty()).then(|| word.part(rest.trim_start_matches('=')));
                        options.push((name, attached.or_else(|| words.next().cloned()).unwrap_or_default()));
                        break;
                    }
                    options.push((name, Text::default()));
                }
            } else {
                operands.push(word.clone());
            }
        }
        Arguments { operands, options }
    }

    /// The values of the options among `names`, which are separated by blanks.
    pub fn all<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Text> {
        self.options.iter().filter(|(name, _)| names.split(' ').any(|it| it == name)).map(|(_, value)| value)
    }

    pub fn value<'a>(&'a self, names: &'a str) -> Option<&'a Text> {
        self.all(names).last()
    }

    pub fn has(&self, names: &str) -> bool {
        self.value(names).is_some_and(|value| value.as_str() != "false")
    }

    pub fn operand(&self, position: usize) -> &str {
        self.operands.get(position).map_or("", Text::as_str)
    }
}

/// The text, if it is there and all of it is known.
pub(super) fn known(text: Option<&Text>) -> Option<&str> {
    text.filter(|it| !it.has_holes()).map(Text::as_str)
}
