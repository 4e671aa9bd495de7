//! Functions of files and paths.

use std::path::Path;

use globset::GlobBuilder;
use kubestage_syntax::{Reader, Span, Text, Value, normalize};

use super::Called;
use crate::terraform::eval::{Evaluator, convert};

impl Evaluator<'_> {
    pub(super) fn file_function(&mut self, name: &str, arguments: &[Value], span: Span) -> Called {
        let (session, reader) = (self.session, self.session.cx.reader);
        let written = arguments.first().and_then(Value::as_str);
        let read = || Some(reader.read(&session.path(written?)).ok()?.to_text());
        // A file that we do not see may be made before Terraform runs, or lie outside the workspace.
        let or_unknown = |value: Option<Value>| Some(value.unwrap_or(Value::unknown(span)));
        let path_part = |part: fn(&Path) -> Option<&Path>| {
            let part = part(Path::new(written?)).and_then(Path::to_str).filter(|it| !it.is_empty());
            Some(Value::str(part.unwrap_or("."), span))
        };
        Called::Gave(match (name, arguments) {
            ("file", [_]) => or_unknown(read().map(|text| Value::text(text, span))),
            ("templatefile", [_, variables]) => or_unknown(read().map(|text| self.render_text(&text, variables, span))),
            ("templatestring", [template, variables]) => {
                Text::of(template).map(|text| self.render_text(&text, variables, span))
            }
            ("fileexists", [_]) => written.map(|it| Value::bool(reader.resolve(&session.path(it)).is_some(), span)),
            ("fileset", [_, pattern]) => written.zip(pattern.as_str()).map(|(folder, pattern)| {
                let names = glob(reader, &session.path(folder), pattern).into_iter().map(|name| Value::str(name, span));
                convert::to_set(&Value::list(names, span))
            }),
            ("abspath", [_]) => {
                written.and_then(|it| Some(Value::str(session.path(it).to_str()?.replace('\\', "/"), span)))
            }
            ("pathexpand", [path]) => or_unknown(written.filter(|it| !it.starts_with('~')).map(|_| path.clone())),
            ("basename", [_]) => path_part(|path| path.file_name().map(Path::new)),
            ("dirname", [_]) => path_part(Path::parent),
            _ => return Called::NotMine,
        })
    }
}

/// The files that `pattern` matches from `folder`, sorted, and spelt with the pattern's own leading folders.
pub fn glob(reader: &Reader, folder: &Path, pattern: &str) -> Vec<String> {
    let mut pattern = pattern.to_owned();
    while pattern.contains("/./") {
        pattern = pattern.replace("/./", "/");
    }
    let pattern = pattern.trim_start_matches("./");
    let literal = &pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len())];
    let (prefix, rest) = pattern.split_at(literal.rfind('/').map_or(0, |slash| slash + 1));
    let Ok(glob) = GlobBuilder::new(rest).literal_separator(true).build() else { return Vec::new() };
    let (matcher, base) = (glob.compile_matcher(), normalize(&folder.join(prefix)));
    let depth = if rest.contains("**") { usize::MAX } else { rest.matches('/').count() };
    let found = reader.walk(&base, depth);
    let relative = found.iter().filter_map(|path| path.strip_prefix(&base).ok()).filter(|path| matcher.is_match(path));
    let mut names: Vec<String> =
        relative.filter_map(|path| Some(format!("{prefix}{}", path.to_str()?.replace('\\', "/")))).collect();
    names.sort();
    names
}
