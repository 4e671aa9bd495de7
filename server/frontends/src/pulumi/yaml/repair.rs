//! Spells repairs in Pulumi YAML.

use std::sync::Arc;

use kubestage_model::{Fix, Grade, UnitId};
use kubestage_syntax::edit::{indentation, line_end, line_start};
use kubestage_syntax::yaml::edit;
use kubestage_syntax::{Entry, SourceFile, Span, TextEdit, Value};

use super::{Evaluator, accepted_instead, evaluate};
use crate::Context;
use crate::pulumi::declaration::Target;
use crate::pulumi::project::{Project, Stack, Template};
use crate::pulumi::types::Type;

impl Evaluator<'_> {
    /// The file and the map in which a resource is written. `None` while the file is half typed.
    fn source(&self, id: UnitId) -> Option<(Arc<SourceFile>, &Value)> {
        let written = &self.sites[id.index()].written.value;
        let file = self.cx.reader.file(written.span.file).ok().filter(|it| Template::of(it).error.is_none())?;
        Some((file, written))
    }

    /// A resource, and the instances of components around it.
    fn holders(&self, id: UnitId) -> impl Iterator<Item = UnitId> {
        std::iter::successors(Some(id), |it| self.scopes[self.sites[it.index()].scope].component)
    }
}

/// The name that the consumer comes to depend on, and the edits.
pub fn add_edge(
    project: &Project,
    stack: &Stack,
    cx: &Context,
    (from, to): (UnitId, UnitId),
) -> Option<(String, Vec<TextEdit>)> {
    let program = evaluate(project, stack, cx);
    let scope = |id: UnitId| program.sites[id.index()].scope;
    let beside = |from| Some((from, program.holders(to).find(|to| scope(*to) == scope(from))?));
    let (from, to) = program.holders(from).find_map(beside).filter(|(from, to)| from != to)?;
    let ((file, resource), name) = (program.source(from)?, &program.sites[to.index()].written.key);
    let reference = (!name.contains(['.', '[', ']', '}', '"'])).then(|| format!("${{{name}}}"))?;
    let mut edit = edit::append(&file.text, resource, &["options", "dependsOn"], &reference.clone().into())?;
    if name.chars().all(|it| it.is_alphanumeric() || "-_".contains(it)) {
        edit.text = edit.text.replace(&format!("- \"{reference}\""), &format!("- {reference}"));
    }
    Some((name.to_string(), vec![edit]))
}

pub fn set_value(
    project: &Project,
    stack: &Stack,
    cx: &Context,
    chart: UnitId,
    path: &[&str],
    state: bool,
) -> Option<Vec<TextEdit>> {
    let program = evaluate(project, stack, cx);
    let (file, resource) = program.source(chart)?;
    let path = [&["properties", "values"], path].concat();
    let is_function = |length: usize| {
        resource.dig(&path[..length]).is_some_and(|it| it.entries().iter().any(|it| it.key.starts_with("fn::")))
    };
    if (1..path.len()).any(is_function) {
        return None;
    }
    Some(vec![edit::set(&file.text, resource, &path, &state.into())?])
}

pub fn remove_property(
    project: &Project,
    stack: &Stack,
    cx: &Context,
    unit: UnitId,
    property: &str,
) -> Option<Vec<TextEdit>> {
    let program = evaluate(project, stack, cx);
    let (file, resource) = program.source(unit)?;
    Some(vec![edit::remove(&file.text, resource.get("properties")?, property)?])
}

pub fn convert(project: &Project, stack: &Stack, cx: &Context, unit: UnitId) -> Option<Fix> {
    let program = evaluate(project, stack, cx);
    let (file, resource) = program.source(unit)?;
    let (declaration, source) = (program.program.get(unit), &file.text);
    let accepted = accepted_instead(&declaration.of_type)?;
    // The new type has other outputs.
    let has_readers = program.program.iter().any(|(_, it)| it.inputs.after.contains(&Target::Resource(unit)));
    let properties =
        resource.get("properties").filter(|it| it.as_map().is_some() && !has_readers && !declaration.is_read)?;
    let mut edits = match &declaration.of_type {
        Type::Bundle(..) => renamed(source, properties)?,
        Type::Typed(gvk) => {
            let header = [("apiVersion", gvk.api_version()), ("kind", gvk.name.kind.to_string())];
            let missing = header.into_iter().filter(|(key, _)| properties.get(key).is_none());
            as_only_object(source, properties, missing.map(|(key, value)| format!("{key}: {value}")).collect())?
        }
        _ => as_only_object(source, properties, Vec::new())?,
    };
    edits.push(TextEdit::new(resource.get("type")?.span, accepted, source));
    Some(Fix { title: format!("Convert `{}` to `{accepted}`", declaration.name), grade: Grade::Unsafe, edits })
}

/// Gives the properties of a first version their present names. `None` if one has no counterpart.
fn renamed(source: &str, properties: &Value) -> Option<Vec<TextEdit>> {
    const KEPT: [&str; 11] = [
        "chart",
        "directory",
        "file",
        "files",
        "namespace",
        "objs",
        "resourcePrefix",
        "skipAwait",
        "values",
        "version",
        "yaml",
    ];
    let rename = |entry: &Entry| {
        let name = match entry.key.as_str() {
            "path" => "chart",
            "skipCRDRendering" => "skipCrds",
            "fetchOpts" if entry.value.entries().iter().all(|it| it.key == "repo") => "repositoryOpts",
            "yaml" if entry.value.as_list().is_some() => return None,
            "files" | "objs" if entry.value.as_list().is_none() => return None,
            key => return KEPT.contains(&key).then_some(None),
        };
        Some(Some(TextEdit::new(entry.key_span, name, source)))
    };
    Some(properties.entries().iter().map(rename).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Makes the properties the one item of `objs`, below the lines of `header`.
fn as_only_object(source: &str, properties: &Value, header: Vec<String>) -> Option<Vec<TextEdit>> {
    // The provider makes up no name for an object of a ConfigGroup.
    properties.dig(&["metadata", "name"])?;
    let (first, last) = (properties.entries().first()?, properties.entries().last()?);
    let at = |offset: usize, text: &str| TextEdit::new(Span::new(properties.span.file, offset..offset), text, source);
    let start = first.key_span.start as usize;
    if source[properties.span.range()].starts_with('{') {
        let header: String = header.iter().map(|line| format!("{line}, ")).collect();
        let is_json = source.trim_start().starts_with('{');
        let span = properties.span.range();
        return (!is_json).then(|| vec![at(span.start, "{objs: ["), at(start, &header), at(span.end, "]}")]);
    }
    let margin = indentation(source, start);
    let header: String = header.iter().map(|line| format!("{line}\n{margin}    ")).collect();
    let end = line_end(source, source[..last.value.span.end as usize].trim_end().len());
    let later_lines = source.get(start..end)?.match_indices('\n').map(|(offset, _)| start + offset + 1);
    let indented = later_lines.filter(|it| line_end(source, *it) > *it).map(|it| at(it, "    "));
    let opening = at(start, &format!("objs:\n{margin}  - {header}"));
    (line_start(source, start) + margin.len() == start).then(|| [opening].into_iter().chain(indented).collect())
}
