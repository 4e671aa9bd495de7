//! Text as Markdown and as snippets, in which nothing that a user wrote has a meaning of its own.

use kubestage_analysis::Template;
use tower_lsp_server::ls_types::{MarkupContent, MarkupKind};

pub fn plain(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::PlainText, value }
}

/// Keeps `code` and lists, and lets nothing else be a link, an image, a heading, emphasis or HTML.
pub fn markdown(text: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value: text.lines().map(escape_line).collect::<Vec<_>>().join("\n") }
}

pub fn snippet(template: &Template) -> String {
    let escape = |text: &str| text.replace('\\', "\\\\").replace('$', "\\$");
    let (mut snippet, mut written) = (String::new(), 0);
    for (number, &stop) in (1..).zip(&template.stops) {
        // The last stop ends the snippet, so that an editor goes on completing from there.
        let number = if number == template.stops.len() { 0 } else { number };
        snippet += &format!("{}${number}", escape(&template.text[written..stop]));
        written = stop;
    }
    snippet + &escape(&template.text[written..])
}

/// Neovim shows the backslashes, so only what could have a meaning gets one.
fn escape_line(line: &str) -> String {
    let (mut escaped, mut rest) = (String::new(), line);
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let code = after.find('`').filter(|end| first == '`' && *end > 0 && !after[end + 1..].starts_with('`'));
        if let Some(end) = code {
            escaped += &rest[..end + 2];
            rest = &rest[end + 2..];
            continue;
        }
        let is_special = match first {
            '\\' | '`' | '*' | '~' => true,
            ']' => after.starts_with(['(', ':']),
            '<' => after.starts_with(|it: char| !it.is_whitespace() && it != '='),
            '_' => !escaped.ends_with(char::is_alphanumeric),
            '#' | '>' | '=' => escaped.trim().is_empty(),
            _ => false,
        };
        escaped.extend(is_special.then_some('\\').into_iter().chain([first]));
        rest = after;
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_brings_no_markup_but_code() {
        let text = "# ![a](http://b) <img> *c* _d e_f [0] 1 < 2 `[g](h)` ``<i>`\n- `j`";
        let expected = "\\# ![a\\](http://b) \\<img> \\*c\\* \\_d e_f [0] 1 < 2 `[g](h)` \\``<i>`\n- `j`";
        assert_eq!(markdown(text.into()).value, expected);
    }

    #[test]
    fn a_snippet_has_no_stops_but_its_own() {
        assert_eq!(snippet(&Template { text: r"${a}: \: ".into(), stops: vec![6, 9] }), r"\${a}: $1\\: $0");
    }
}
