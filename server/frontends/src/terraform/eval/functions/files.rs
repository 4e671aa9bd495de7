//! Functions of files and paths.

use std::path::Path;

use kubestage_syntax::{Span, Text, Value};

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
                let names =
                    session.cx.glob(&session.path(folder), pattern).into_iter().map(|name| Value::str(name, span));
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
