//! Recognises the URLs of published manifests.

use kubestage_syntax::{Span, Value, hole_symbol};

use super::{Installation, OPERATORS, Operator, Selection};

pub struct KnownUrl {
    pub operator: &'static Operator,
    pub installation: Installation,
}

type Captures<'a> = Vec<(&'static str, &'a str)>;

/// `url` may have holes, where a pattern leaves a part open.
pub fn find_url(url: &str) -> Option<KnownUrl> {
    let manifests = OPERATORS.iter().flat_map(|operator| operator.manifests.iter().map(move |it| (operator, it)));
    manifests.into_iter().find_map(|(operator, manifest)| {
        let captures = manifest.urls.iter().find_map(|pattern| capture(pattern, url))?;
        let captured = |name: &str| captures.iter().find(|(key, _)| *key == name).map(|(_, text)| *text);
        let is_known = |text: &&str| text.chars().all(|it| hole_symbol(it).is_none());
        let selection = match captured("version").or(captured("ref")) {
            Some(version) if is_known(&version) => Selection::Written(version),
            Some(_) => Selection::Unknown,
            None => Selection::Latest,
        };
        let mut installation = manifest.installation(selection, &Value::null(Span::default()));
        if manifest.one_crd_per_file {
            let names = |part: &str, actual: &str| captured(part).filter(is_known).is_none_or(|it| it == actual);
            installation
                .crds
                .retain(|crd| names("group", &crd.definition.name.group) && names("plural", &crd.definition.plural));
            if installation.crds.is_empty() {
                return None;
            }
        }
        Some(KnownUrl { operator, installation })
    })
}

/// Matches `{name}` within one path segment, and `{ref}` across several.
fn capture<'a>(pattern: &'static str, text: &'a str) -> Option<Captures<'a>> {
    let Some((literal, rest)) = pattern.split_once('{') else { return (pattern == text).then(Vec::new) };
    let text = text.strip_prefix(literal)?;
    let (name, pattern) = rest.split_once('}')?;
    let limit = if name == "ref" { text.len() } else { text.find('/').unwrap_or(text.len()) };
    (1..=limit).filter(|end| text.is_char_boundary(*end)).find_map(|end| {
        let mut captures = capture(pattern, &text[end..])?;
        captures.push((name, &text[..end]));
        Some(captures)
    })
}
