//! Spells repairs as edits of a release's entry.

use kubestage_kinds::GroupKind;
use kubestage_model::{Fix, Grade, Order, Provided, Repair, Run, UnitId};
use kubestage_syntax::edit::{line_end, line_start};
use kubestage_syntax::yaml::{self, Dialect, edit};
use kubestage_syntax::{Span, TextEdit, Value};
use serde_json::{Value as Json, json};

use super::state::is_template;
use crate::helm::step;
use crate::{Context, Speller};

pub struct Releases(pub Vec<Declared>);

pub struct Declared {
    /// With what it inherits.
    pub entry: Value,
    pub values: Value,
    pub span: Span,
    /// Tells the helmfiles of a run apart.
    pub file: u32,
    /// Its units, of which all but `own` are hooks.
    pub first: UnitId,
    pub own: UnitId,
    pub last: UnitId,
}

/// An entry as it is written, in a source whose template actions are masked.
struct Written {
    source: String,
    map: Value,
    is_template: bool,
}

impl Declared {
    /// The release that `[[CONTEXT/]NAMESPACE/]NAME` means in this one's `needs`.
    pub fn find<'r>(&self, id: &str, releases: &'r [Declared]) -> Option<&'r Declared> {
        let mut parts = id.rsplitn(3, '/');
        let (name, namespace) = (parts.next()?, parts.next().or(self.field("namespace")));
        let context = parts.next().or(self.field("kubeContext"));
        let namesakes = releases.iter().filter(|it| it.field("name") == Some(name));
        namesakes.max_by_key(|it| (it.field("namespace") == namespace, it.field("kubeContext") == context))
    }

    /// Empty for a field that is absent, and `None` for one that is unknown.
    fn field(&self, key: &str) -> Option<&str> {
        self.entry.get(key).filter(|it| !it.is_null()).map_or(Some(""), Value::as_str)
    }
}

impl Speller for Releases {
    fn spell(&self, repair: &Repair, run: &Run, cx: &Context) -> Vec<Fix> {
        let fix = match repair {
            Repair::AddEdge { from, to } => self.add_need(*from, *to, run, cx),
            Repair::DeferLookup { unit, installer } => self.skip_validation(*unit, *installer, run, cx),
            Repair::EnableCrds { unit, switches } => self.set_values(*unit, switches, cx),
            _ => None,
        };
        fix.into_iter().collect()
    }
}

impl Releases {
    fn add_need(&self, from: UnitId, to: UnitId, run: &Run, cx: &Context) -> Option<Fix> {
        let (release, needed) = (self.holding(from)?, self.holding(to)?);
        if release.file != needed.file
            || release.own == needed.own
            || Order::new(run).precedes(release.first, needed.last)
        {
            return None;
        }
        let written = self.written(release, cx)?;
        // What a template works out may differ in another environment.
        let literal = |key: &str| {
            let span = needed.entry.get(key).map(|it| it.span);
            let is_there = |text: &&str| {
                span.is_none_or(|it| it.file == release.span.file && written.source[it.range()].contains(*text))
            };
            needed.field(key).filter(is_there)
        };
        let is_shared = |key| release.field(key).is_some() && release.field(key) == needed.field(key);
        let name = literal("name")?;
        let id = match literal("namespace") {
            namespace if !is_shared("kubeContext") => format!("{}/{}/{name}", literal("kubeContext")?, namespace?),
            None | Some("") if is_shared("namespace") => name.to_owned(),
            namespace => format!("{}/{name}", namespace?),
        };
        let edits = vec![written.append("needs", &json!(id))?];
        Some(Fix { title: format!("Add `{id}` to `needs`"), grade: Grade::Safe, edits })
    }

    /// It changes only the diff before a first install. The install itself still resolves every kind.
    fn skip_validation(&self, unit: UnitId, installer: UnitId, run: &Run, cx: &Context) -> Option<Fix> {
        let release = self.holding(unit)?;
        let contents = &run[unit].contents;
        let is_templated = |kind: &GroupKind| {
            let mut late = contents.provisions.iter().filter(|it| it.timing.created >= step::BUILD);
            late.any(|it| matches!(&it.what, Provided::Kind(definition) if definition.name == *kind))
        };
        if release.entry.get("disableValidation").is_some()
            || contents.objects.iter().any(|it| is_templated(&it.gvk.name))
        {
            return None;
        }
        let mut edit = self.written(release, cx)?.set("disableValidationOnInstall", &json!(true))?;
        let mut title = "Set `disableValidationOnInstall`".to_owned();
        let mut edits = Vec::new();
        if installer != unit && !Order::new(run).precedes(installer, unit) {
            title += " and add `needs`";
            let need = self.add_need(unit, installer, run, cx)?.edits.pop()?;
            if need.span == edit.span { edit.text.insert_str(0, &need.text) } else { edits.push(need) }
        }
        edits.push(edit);
        Some(Fix { title, grade: Grade::Safe, edits })
    }

    /// A value that the entry itself holds is changed where it stands. Any other is overridden, since its file
    /// may be shared.
    fn set_values(&self, unit: UnitId, switches: &[(String, bool)], cx: &Context) -> Option<Fix> {
        let release = self.holding(unit)?;
        let written = self.written(release, cx)?;
        let mut edits: Vec<TextEdit> = Vec::new();
        for (path, state) in switches {
            let old =
                release.values.lookup(path.split('.')).map(|it| it.span).filter(|it| written.map.span.contains(*it));
            let edit = match old.filter(|it| written.source[it.range()] == (!state).to_string()) {
                Some(span) => TextEdit::new(span, &state.to_string(), &written.source),
                None => written.append("set", &json!({"name": path, "value": state}))?,
            };
            // A switch that collides is set by the next repair.
            if edits.iter().all(|it| !it.collides_with(&edit)) {
                edits.push(edit);
            }
        }
        let (path, state) = switches.first()?;
        Some(Fix { title: format!("Set `{path}` to {state}"), grade: Grade::Unsafe, edits })
    }

    fn holding(&self, unit: UnitId) -> Option<&Declared> {
        self.0.iter().find(|it| (it.first..=it.last).contains(&unit))
    }

    /// `None` for an entry that a loop prints for several releases.
    fn written(&self, release: &Declared, cx: &Context) -> Option<Written> {
        if self.0.iter().any(|it| it.span.at_start() == release.span.at_start() && it.own != release.own) {
            return None;
        }
        let file = cx.reader.file(release.span.file).ok()?;
        let is_template = is_template(&file);
        let source = if is_template { masked(&file.text) } else { file.text.clone() };
        let documents = yaml::parse_file(file.id, &source, Dialect::Kubectl, None);
        let mut entries = documents.iter().filter_map(|it| it.value.get("releases")).flat_map(Value::items);
        let map = entries.find(|it| it.entry("name").is_some_and(|name| name.key_span.start == release.span.start))?;
        Some(Written { map: map.clone(), source, is_template })
    }
}

impl Written {
    fn append(&self, key: &str, item: &Json) -> Option<TextEdit> {
        match self.map.get(key) {
            None => self.set(key, &json!([item])),
            Some(list) if self.has_action_line(list.span) => None,
            Some(_) => edit::append(&self.source, &self.map, &[key], item),
        }
    }

    fn set(&self, key: &str, value: &Json) -> Option<TextEdit> {
        let edit = edit::set(&self.source, &self.map, &[key], value)?;
        if !self.is_template {
            return Some(edit);
        }
        // The end of the entry may lie under a condition, or be printed by an action. Its name does neither.
        let name =
            self.map.entry("name").filter(|_| self.map.get(key).is_none() && edit.text.starts_with(['\r', '\n']))?;
        let end = line_end(&self.source, name.value.span.end as usize);
        Some(TextEdit { span: Span::new(edit.span.file, end..end), ..edit })
    }

    /// Whether a line between the entry's start and the end of `span` holds only actions.
    fn has_action_line(&self, span: Span) -> bool {
        let start = line_start(&self.source, self.map.span.start as usize);
        self.source[start..span.end as usize].lines().any(|line| line.trim_start().starts_with(MASKED_LINE))
    }
}

const MASKED_LINE: &str = "#_";

/// Turns an action that starts its line into a comment, and any other into a word, with every offset kept.
fn masked(source: &str) -> String {
    let mut result = String::with_capacity(source.len());
    let mut rest = source;
    while let Some((before, action)) = rest.split_once("{{") {
        result += before;
        let length = action.find("}}").map_or(action.len(), |end| end + 2);
        let starts_line = result[line_start(&result, result.len())..].trim().is_empty();
        result += if starts_line { MASKED_LINE } else { "__" };
        result.extend(std::iter::repeat_n('_', length));
        rest = &action[length..];
    }
    result + rest
}
