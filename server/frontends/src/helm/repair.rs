//! Spells the repairs of a chart that nothing in the workspace installs.

use kubestage_model::{Fix, Grade, Object, Repair, Run, Unit};
use kubestage_syntax::edit::next_line_start;
use kubestage_syntax::{Span, TextEdit, yaml};
use serde_json::json;

use super::crds::{chart_of, late_definitions};
use crate::written::own_file;
use crate::{Context, Speller};

pub(super) struct ChartRepairs;

impl Speller for ChartRepairs {
    fn spell(&self, repair: &Repair, run: &Run, cx: &Context) -> Vec<Fix> {
        let fix = match repair {
            Repair::SeparateDefinitions { unit } => defer_objects(&run[*unit], cx),
            Repair::EnableCrds { switches, .. } => switches.first().and_then(|it| set_value(run, it, cx)),
            _ => None,
        };
        fix.into_iter().collect()
    }
}

fn set_value(run: &Run, (path, state): &(String, bool), cx: &Context) -> Option<Fix> {
    let (values, keys) = (run.anchor.join("values.yaml"), Vec::from_iter(path.split('.')));
    let line = |(depth, key): (usize, &&str)| format!("{}{}:", "  ".repeat(depth), yaml::edit::string(key));
    let text = format!("{} {state}\n", Vec::from_iter(keys.iter().enumerate().map(line)).join("\n"));
    let edit = match cx.reader.peek(&values) {
        Err(_) => cx.reader.create(&values, text)?,
        Ok(file) => match file.yaml().iter().find(|it| !it.value.is_null()) {
            Some(document) => yaml::edit::set(&file.text, &document.value, &keys, &json!(state))?,
            None => TextEdit::new(file.span().at_end(), &format!("{}{text}", line_break_after(&file.text)), &file.text),
        },
    };
    Some(Fix { title: format!("Set `{path}` to {state} in values.yaml"), grade: Grade::Unsafe, edits: vec![edit] })
}

/// For CRDs that cannot move, such as those of a dependency. Taking the dependency out of the release would delete
/// them, and a hook is deleted at each upgrade. So the objects stay, and wait for the release's second revision.
fn defer_objects(unit: &Unit, cx: &Context) -> Option<Fix> {
    let late: Vec<_> = late_definitions(unit).map(|(_, definition)| &definition.name).collect();
    let mut edits: Vec<TextEdit> = Vec::new();
    for Object { gvk, span, .. } in unit.contents.objects.iter().filter(|it| late.contains(&&it.gvk.name)) {
        let file =
            own_file(span.file, cx).filter(|it| chart_of(&it.path, cx).is_some() && !it.text.contains("define \""))?;
        let source = &file.text;
        let is_alone = unit.contents.objects.iter().all(|it| it.span.file != file.id || it.gvk == *gvk);
        let own = yaml::split(source).find(|it| it.contains(&(span.start as usize)))?;
        // Only a whole file is sure to close every block that it opens.
        let lines = match source[own.clone()].contains("end }}") || source[own.clone()].contains("end -}}") {
            _ if is_alone => 0..source.len(),
            true => return None,
            false if source[own.clone()].starts_with("---") => next_line_start(source, own.start)..own.end,
            false => own,
        };
        let api = json!(format!("{}/{}", gvk.api_version(), gvk.name.kind));
        let opening = format!("{{{{- if .Capabilities.APIVersions.Has {api} }}}}\n");
        (!source[lines.clone()].contains(&api.to_string())).then_some(())?;
        let closing = format!("{}{{{{- end }}}}\n", line_break_after(&source[..lines.end]));
        for (offset, text) in [(lines.start, opening), (lines.end, closing)] {
            let edit = TextEdit::new(Span::new(file.id, offset..offset), &text, source);
            edits.extend(Some(edit).filter(|it| !edits.contains(it)));
        }
    }
    let title =
        "Render the objects only once their CRD exists, so that a new cluster takes an install and then an upgrade";
    (!edits.is_empty()).then(|| Fix { title: title.into(), grade: Grade::Unsafe, edits })
}

fn line_break_after(text: &str) -> &'static str {
    if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }
}
