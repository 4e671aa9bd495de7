//! Small changes to a manifest, in whichever file and language it is written.

use kubestage_model::{Fix, Grade, Object, Unit};
use kubestage_syntax::edit::{indentation, line_start, next_line_start};
use kubestage_syntax::hcl::{self, Expr};
use kubestage_syntax::{Entry, SourceFile, Span, TextEdit, Value, yaml};

use crate::Context;
use crate::terraform::{Draft, is_config_file, is_json, own_lines, path_to};

pub fn remove_status(key: Span, cx: &Context) -> Option<Fix> {
    Some(Fix { title: "Remove `status`".into(), grade: Grade::Unsafe, edits: remove(key, cx)? })
}

pub fn drop_namespace(object: &Object, cx: &Context) -> Option<Fix> {
    let key = object.body.as_ref()?.get("metadata")?.entry("namespace")?.key_span;
    Some(Fix { title: "Remove `metadata.namespace`".into(), grade: Grade::Unsafe, edits: remove(key, cx)? })
}

/// The one that all its neighbours are in, or else `default`.
pub fn set_namespace(unit: &Unit, object: usize, cx: &Context) -> Option<Fix> {
    let (objects, object) = (&unit.contents.objects, &unit.contents.objects[object]);
    let mut others = objects.iter().filter_map(|it| it.namespace.as_ref()?.known());
    let is_plain = |name: &&str| yaml::edit::string(name) == *name;
    let namespace = others.next().filter(|first| others.all(|it| it == *first)).filter(is_plain).unwrap_or("default");
    let metadata = object.body.as_ref()?.get("metadata").filter(|metadata| metadata.get("namespace").is_none())?;
    let Entry { key_span: name, .. } = *metadata.entry("name")?;
    let file = cx.reader.file(name.file).ok()?;
    let (source, mut draft) = (&file.text, Draft::default());
    let starts_line = source[line_start(source, name.start as usize)..name.start as usize].trim().is_empty();
    let indent = indentation(source, name.start as usize);
    let edit = if let Some(value) = hcl_member(&file, name) {
        let quote = if source[name.range()].starts_with('"') { "\"" } else { "" };
        let colon = source[name.end as usize..value.start as usize].contains(':');
        let member = format!("{quote}namespace{quote} {} \"{namespace}\"", if colon { ':' } else { '=' });
        match own_lines(source, name.to(value)) {
            Some(lines) => {
                TextEdit::new(Span::new(file.id, lines.end..lines.end), &format!("{indent}{member}\n"), source)
            }
            None => TextEdit::new(value.at_end(), &format!(", {member}"), source),
        }
    } else if let Some(map) = parsed_map_with(&file, name) {
        yaml::edit::set(source, &map, &["namespace"], &namespace.into())?
    } else {
        starts_line.then(|| TextEdit::new(name.at_start(), &format!("namespace: {namespace}\n{indent}"), source))?
    };
    draft.add(edit);
    Some(Fix {
        title: format!("Set `metadata.namespace` to `{namespace}`"),
        grade: Grade::Unsafe,
        edits: draft.finish(cx)?,
    })
}

fn remove(key: Span, cx: &Context) -> Option<Vec<TextEdit>> {
    let (file, mut draft) = (cx.reader.file(key.file).ok()?, Draft::default());
    let source = &file.text;
    if let Some(value) = hcl_member(&file, key) {
        draft.remove(&file, key, key.to(value));
    } else if let Some(map) = parsed_map_with(&file, key) {
        draft.add(yaml::edit::remove(source, &map, source[key.range()].trim_matches(['"', '\'']))?);
    } else {
        // YAML in a heredoc or a template: the key's line, and those that are indented below it.
        let (start, depth) = (line_start(source, key.start as usize), indentation(source, key.start as usize).len());
        let below = source[next_line_start(source, start)..]
            .split_inclusive('\n')
            .take_while(|line| indentation(line, 0).len() > depth);
        let lines = start..next_line_start(source, start) + below.map(str::len).sum::<usize>();
        if start + depth != key.start as usize || source[lines.clone()].contains("%{") {
            return None;
        }
        draft.replace(Span::new(file.id, lines), "");
    }
    draft.finish(cx)
}

/// The value of the member of an HCL object whose key is at `key`.
pub(super) fn hcl_member(file: &SourceFile, key: Span) -> Option<Span> {
    let parsed = (is_config_file(file.name()) && !is_json(file)).then(|| hcl::parse_file(file))?;
    let mut found = None;
    parsed.body.walk(&mut |expr: &Expr| {
        found = found.or(expr.members().iter().find(|(it, _)| it.span == key).map(|(_, value)| value.span))
    });
    found
}

/// The map that holds the key at `key`, if the whole file is YAML or JSON.
fn parsed_map_with(file: &SourceFile, key: Span) -> Option<Value> {
    let documents = file.yaml();
    let root = &documents.iter().find(|document| document.error.is_none() && document.span.contains(key))?.value;
    let path = path_to(root, key)?;
    root.dig(&path[..path.len() - 1].iter().map(String::as_str).collect::<Vec<_>>()).cloned()
}
