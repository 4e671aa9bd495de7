//! Chooses the repairs that work in Pulumi, and has each language spell them.

use kubestage_model::{Fix, Grade, Order, Repair, Run, UnitId};
use kubestage_syntax::{Span, TextEdit};

use super::code::repair::{self as code, Handle};
use super::lower::Deployment;
use super::pin::{self, LENIENT_LOOKUP};
use super::project::Runtime;
use super::types::{Source, Type};
use super::yaml::repair as yaml;
use crate::{Context, Speller};

impl Speller for Deployment {
    fn spell(&self, repair: &Repair, run: &Run, cx: &Context) -> Vec<Fix> {
        let fix = match repair {
            _ if self.project.document.error.is_some() => None,
            Repair::AddEdge { from, to } if !Order::new(run).precedes(*from, *to) => self.add_edge(*from, *to, cx),
            Repair::Split { stages, .. } if self.project.runtime == Runtime::Yaml => {
                return super::yaml::split::in_two(&self.project, &self.program, stages, cx).unwrap_or_default();
            }
            Repair::DeferLookup { unit, .. } => self.raise_pin(*unit, cx),
            Repair::EnableCrds { unit, switches } if switches.is_empty() => self.stop_skipping_crds(*unit, cx),
            Repair::EnableCrds { unit, switches } => self.set_switch(*unit, &switches[0], cx),
            Repair::RemoveStatus { key, .. } => remove_status(*key, cx),
            Repair::ConvertType { unit } => yaml::convert(&self.project, &self.stack, cx, *unit),
            _ => None,
        };
        fix.into_iter().collect()
    }

    fn edge_targets(&self, key: &str, _: UnitId) -> Vec<(UnitId, String)> {
        let is_plain = |name: &str| name.chars().all(|it| it.is_alphanumeric() || "-_".contains(it));
        let resources = self.program.iter().filter(|(_, it)| key == "dependsOn" && is_plain(&it.name));
        resources.map(|(id, it)| (id, format!("${{{}}}", it.name))).collect()
    }

    fn fields_key(&self) -> Option<&str> {
        Some("properties")
    }
}

impl Deployment {
    fn add_edge(&self, from: UnitId, to: UnitId, cx: &Context) -> Option<Fix> {
        let first_ready = if self.project.runtime == Runtime::Python { [3, 9, 0] } else { [2, 7, 0] };
        let handle = match self.program.get(to).of_type {
            _ if self.is_awaited_whole(to) => Handle::Itself,
            Type::Bundle(Source::Chart, _) if self.sdk_version() >= first_ready => Handle::Ready,
            _ => Handle::Resources,
        };
        let (name, edits) = match self.project.runtime {
            Runtime::Yaml => yaml::add_edge(&self.project, &self.stack, cx, (from, to)),
            _ => code::add_edge(&self.project, &self.stack, cx, (from, to), handle),
        }?;
        Some(Fix {
            title: format!("Make `{}` depend on `{name}`", self.program.get(from).name),
            grade: Grade::Safe,
            edits,
        })
    }

    /// Raises every pin of the same version with it, so that resources which share a provider still do.
    fn raise_pin(&self, unit: UnitId, cx: &Context) -> Option<Fix> {
        let own = self.pin(unit)?;
        let version = LENIENT_LOOKUP.map(|it| it.to_string()).join(".");
        let ours = self.program.iter().filter(|(_, it)| it.of_type.is_kubernetes()).filter_map(|(id, _)| self.pin(id));
        let mut edits: Vec<TextEdit> = Vec::new();
        for pin in ours.filter(|it| it.version == own.version) {
            let span = pin.written?;
            let file = cx.reader.file(span.file).ok().filter(|it| !it.text.contains("--hash="))?;
            let written = file.text.get(span.range())?;
            let bare = written.trim_matches(['"', '\'']);
            let raised = written.replace(bare, &pin::raised(bare, &version, self.project.runtime));
            let edit =
                bare.contains(|it: char| it.is_ascii_digit()).then(|| TextEdit::new(span, &raised, &file.text))?;
            if !edits.contains(&edit) {
                edits.push(edit);
            }
        }
        let next = if own.refresh.is_empty() { String::new() } else { format!(", then run `{}`", own.refresh) };
        Some(Fix { title: format!("Raise the Kubernetes provider to {version}{next}"), grade: Grade::Unsafe, edits })
    }

    /// Sets one value at a time, since the next may go into a map that this one makes.
    fn set_switch(&self, chart: UnitId, (path, state): &(String, bool), cx: &Context) -> Option<Fix> {
        let keys: Vec<&str> = path.split('.').collect();
        let edits = match self.project.runtime {
            Runtime::Yaml => yaml::set_value(&self.project, &self.stack, cx, chart, &keys, *state),
            _ => code::set_value(&self.project, &self.stack, cx, chart, &keys, *state),
        }?;
        let title = format!("Set `{path}` to {state} in `{}`", self.program.get(chart).name);
        Some(Fix { title, grade: Grade::Unsafe, edits })
    }

    fn stop_skipping_crds(&self, chart: UnitId, cx: &Context) -> Option<Fix> {
        let declaration = self.program.get(chart);
        let option = ["skipCrds", "skipCRDRendering"].into_iter().find(|it| declaration.is_set(it).is_some())?;
        let edits = match self.project.runtime {
            Runtime::Yaml => yaml::remove_property(&self.project, &self.stack, cx, chart, option),
            _ => code::remove_property(&self.project, &self.stack, cx, chart, option),
        }?;
        Some(Fix { title: format!("Remove `{option}` from `{}`", declaration.name), grade: Grade::Unsafe, edits })
    }
}

/// Works where the key is written in a file that is plain YAML.
fn remove_status(key: Span, cx: &Context) -> Option<Fix> {
    let file = cx.reader.file(key.file).ok()?;
    let documents = file.yaml();
    let holds_key = |it: &kubestage_syntax::Value| it.entry("status").is_some_and(|it| it.key_span == key);
    let manifest = documents.iter().filter(|it| it.error.is_none()).find_map(|it| it.value.find(&holds_key))?;
    let edit = kubestage_syntax::yaml::edit::remove(&file.text, manifest, "status")?;
    Some(Fix { title: "Remove `status`".into(), grade: Grade::Unsafe, edits: vec![edit] })
}
