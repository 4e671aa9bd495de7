//! `apiVersion` and `kind`, each narrowed by the other, and the skeleton of a kind.

use kubestage_kinds::Gvk;
use kubestage_kinds::schema::Schema;
use kubestage_model::{Origin, Served};
use kubestage_syntax::edit::line_start;
use kubestage_syntax::{Span, TextEdit, Value};
use rustc_hash::FxHashSet;

use super::writer::Shape;
use super::{Category, Completer, Completion};
use crate::cursor::{Slot, Syntax};
use crate::site::{HEAD, Site};

impl<'a> Completer<'a> {
    pub(super) fn kinds(&mut self) -> Vec<Completion> {
        let api_version = self.cursor.frame().get("apiVersion");
        let mut served = self.served(|gvk| Some(gvk.api_version().as_str()) == api_version);
        served.dedup_by(|later, first| later.gvk.name == first.gvk.name);
        self.narrow(&mut served, |it| &it.gvk.name.kind);
        let kind = |Served { gvk, origin }: Served| {
            let template = self.writer.value(&Value::str(gvk.name.kind.clone(), Span::default()))?;
            let companion = if api_version.is_none() { self.api_version_above(&gvk) } else { None };
            let detail = format!("{}, {}", gvk.api_version(), source(origin));
            Some(Completion { companion, ..Completion::new(gvk.name.kind.as_str(), Category::Kind, detail, template) })
        };
        served.into_iter().filter_map(kind).collect()
    }

    pub(super) fn api_versions(&mut self) -> Vec<Completion> {
        let kind = self.cursor.frame().get("kind");
        let served = self.served(|gvk| Some(gvk.name.kind.as_str()) == kind);
        let mut seen = FxHashSet::default();
        let mut versions: Vec<_> = served.iter().map(|it| (it.gvk.api_version(), it.origin)).collect();
        versions.retain(|(version, _)| seen.insert(version.clone()));
        self.narrow(&mut versions, |(version, _)| version);
        let version = |(version, origin): (String, Origin)| {
            let template = self.writer.value(&Value::str(&version, Span::default()))?;
            Some(Completion::new(version, Category::Kind, source(origin), template))
        };
        versions.into_iter().filter_map(version).collect()
    }

    /// A whole object of each kind that starts as the word does.
    pub(super) fn skeletons(&mut self, site: &Site<'a>) -> Vec<Completion> {
        let mut served = self.served(|_| true);
        served.dedup_by(|later, first| later.gvk.name == first.gvk.name);
        self.narrow(&mut served, |it| &it.gvk.name.kind);
        let skeleton = |Served { gvk, origin }: Served| {
            let schema = self.workspace.look_up(site.holder, &gvk).schema;
            let (api_version, kind) = (gvk.api_version(), gvk.name.kind.as_str());
            let head = [("apiVersion", Shape::Text(&api_version)), ("kind", Shape::Text(kind))];
            let template = self.writer.members(&head.into_iter().chain(body(schema)).collect::<Vec<_>>());
            Completion::new(kind, Category::Skeleton, format!("{api_version}, {}", source(origin)), template)
        };
        served.into_iter().map(skeleton).collect()
    }

    /// For an object that has nothing but its `apiVersion` and its `kind`.
    pub(super) fn rest_of_skeleton(&self, site: &Site, schema: &Schema) -> Vec<Completion> {
        let is_bare = self.cursor.frame().others().all(|member| HEAD[..2].contains(&member.key));
        let gvk = site.gvk.iter().filter(|_| is_bare && self.cursor.slot == Slot::Key { is_complete: false });
        let rest = |gvk: &Gvk| {
            let template = self.writer.members(&body(Some(schema)));
            Completion::new(gvk.name.kind.as_str(), Category::Skeleton, "the required fields", template)
        };
        gvk.map(rest).collect()
    }

    /// The kinds that `fit`, or all if none does.
    fn served(&self, fits: impl Fn(&Gvk) -> bool) -> Vec<Served> {
        let mut served = self.workspace.served_kinds();
        if served.iter().any(|it| fits(&it.gvk)) {
            served.retain(|it| fits(&it.gvk));
        }
        served
    }

    fn api_version_above(&self, gvk: &Gvk) -> Option<TextEdit> {
        let (text, frame) = (&self.file.text, self.cursor.frame());
        let key = text[..frame.current().start].trim_end_matches(['"', '\'']).len();
        let margin = &text[line_start(text, key)..key];
        let is_first = margin.chars().all(|it| " \t-".contains(it));
        let gap = match frame.syntax {
            Syntax::Block | Syntax::Hcl if is_first => format!("\n{}", margin.replace('-', " ")),
            _ if is_first => format!(",\n{margin}"),
            _ => ", ".into(),
        };
        let member = self.writer.detached_member("apiVersion", &gvk.api_version());
        (frame.get("apiGroup").is_none())
            .then(|| TextEdit::new(Span::new(self.file.id, key..key), &(member + &gap), text))
    }
}

/// What follows `kind`.
fn body(schema: Option<&Schema>) -> Vec<(&str, Shape<'_>)> {
    let mut members = vec![("metadata", Shape::Map(vec![("name", Shape::String)]))];
    let Some(schema) = schema else { return members };
    let is_wanted =
        |name: &str| !HEAD.contains(&name) && (name == "spec" || schema.required.iter().any(|it| it == name));
    let wanted = schema.properties.iter().filter(|it| is_wanted(&it.name));
    members.extend(wanted.map(|it| (it.name.as_str(), Shape::required(it.schema()))));
    members
}

fn source(origin: Origin) -> &'static str {
    match origin {
        Origin::Workspace => "from this workspace",
        Origin::Builtin => "built in",
        Origin::Cluster => "on the cluster",
        Origin::Catalog => "not installed here",
    }
}
