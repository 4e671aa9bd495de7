//! `kubernetes_manifest`, `kubectl_manifest`, and the data sources that read objects.

use kubestage_kinds::Gvk;
use kubestage_model::{Contents, KindProperty, Lookup, Name, Object, Role, Timing};
use kubestage_syntax::{Late, Text, Value};

use super::Lowerer;
use crate::kubectl::published_at;
use crate::terraform::config::Kind;
use crate::terraform::eval::{convert, deep_late, without_stand_ins};
use crate::terraform::tools;
use crate::terraform::tree::Place;

impl Lowerer<'_, '_> {
    pub(super) fn kubernetes_manifest(&mut self, place: Place, arguments: &Value) -> Contents {
        let manifest = without_stand_ins(arguments.get("manifest").unwrap_or(&Value::unknown(arguments.span)));
        let late_at = |key: &str| manifest.get(key)?.late;
        self.needs_early(place, Some("`manifest`"), manifest.late, None);
        self.needs_early(place, Some("the manifest's kind"), late_at("kind").or(late_at("apiVersion")), None);
        self.needs_early(place, Some("the length of each list in `manifest`"), late_list(&manifest), None);
        if let Some(gvk) = Gvk::of(&manifest) {
            let only_if = |property| Some((gvk.clone(), property));
            self.needs_early(place, Some("`metadata`"), late_at("metadata"), only_if(KindProperty::Namespaced));
            let in_body = manifest
                .entries()
                .iter()
                .filter(|entry| entry.key != "metadata")
                .find_map(|entry| deep_late(&entry.value));
            self.needs_early(
                place,
                Some("every value of a kind with no schema"),
                in_body,
                only_if(KindProperty::Schemaless),
            );
        }
        self.contents_of(place, &manifest)
    }

    pub(super) fn kubectl_manifest(&mut self, place: Place, arguments: &Value) -> Contents {
        if arguments.get("server_side_apply").and_then(convert::boolean) == Some(true) {
            self.unit(place).tool = &tools::KUBECTL_MANIFEST_SERVER_SIDE;
        }
        let documents =
            arguments.get("yaml_body").and_then(Text::of).map(|text| self.evaluation.session.documents(&text));
        let mut objects =
            documents.iter().flat_map(|it| it.iter()).map(|document| &document.value).filter(|it| !it.is_null());
        let mut contents = match objects.next() {
            Some(first) => self.contents_of(place, first),
            None if documents.is_some() => Contents::default(),
            None => self.contents_of(place, &Value::unknown(arguments.span)),
        };
        contents.ignored.extend(objects.filter_map(|object| Some(object.entry("kind")?.span())));
        if let Some(namespace) = arguments.lookup(["override_namespace"]).filter(|it| it.as_str() != Some("")) {
            contents.objects.iter_mut().for_each(|object| object.namespace = Name::of(&namespace));
        }
        contents
    }

    pub(super) fn reader(&mut self, place: Place, arguments: &Value) -> Contents {
        let (span, mut contents) = (self.span(place), Contents::default());
        if deep_late(arguments).is_some() {
            self.unit(place).lookup = Lookup::Apply;
        }
        if let Some((api_version, kind)) = arguments.str_at(&["api_version"]).zip(arguments.str_at(&["kind"])) {
            contents.objects.push(Object {
                role: Role::Read,
                ..Object::of_kind(Gvk::new(api_version, kind), span, Timing::default())
            });
        }
        contents
    }

    fn contents_of(&self, place: Place, manifest: &Value) -> Contents {
        let mut contents = Contents::default();
        if Gvk::of(manifest).is_some() {
            contents.add_manifest(manifest, Timing::default());
            return contents;
        }
        let urls = self.downloads_behind(place);
        for url in &urls {
            // We cannot tell which documents of the download this resource takes, so it is not blamed for any.
            let published = published_at(url, self.span(place), Timing::default(), self.evaluation.session.cx);
            contents.append(Contents { objects: Vec::new(), ..published });
        }
        if urls.is_empty() {
            let reason = match self.evaluation.session.spend(0) {
                true => "its `apiVersion` or `kind` could not be worked out",
                false => "the root takes too many steps to evaluate",
            };
            contents.add_unevaluated(self.span(place), reason, Timing::default());
        }
        contents
    }

    /// The URLs of the `data "http"` blocks whose results reach a resource, through whatever functions.
    fn downloads_behind(&self, place: Place) -> Vec<Text> {
        let (evaluation, tree) = (self.evaluation, self.evaluation.tree);
        let inputs = tree.declaration(place).references.iter().filter(|reference| reference.argument != "depends_on");
        let is_download = |place: Place| tree.declaration(place).is(Kind::Data, "http");
        let carries_text = |place: Place| {
            !is_download(place)
                && !matches!(tree.declaration(place).kind, Kind::Resource | Kind::Module | Kind::Provider)
        };
        let mut downloads = Vec::new();
        tree.search(inputs.filter_map(|reference| tree.target(place.node, reference)), carries_text, |place| {
            downloads.extend(is_download(place).then_some(place));
            false
        });
        let arguments = downloads
            .into_iter()
            .flat_map(|it| evaluation.sites(it))
            .flat_map(|site| evaluation.arguments(site).to_vec());
        arguments.filter_map(|arguments| Some(Text::of(arguments.get("url")?)?.into_owned())).collect()
    }
}

/// A list that is late as a whole, below parts that are not.
fn late_list(value: &Value) -> Option<Late> {
    if value.late.is_some() {
        return value.late.filter(|_| value.as_list().is_some());
    }
    value.items().iter().chain(value.entries().iter().map(|entry| &entry.value)).find_map(late_list)
}
