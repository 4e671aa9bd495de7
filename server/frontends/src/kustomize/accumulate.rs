//! Gathers the resources of a kustomization.

use std::path::{Path, PathBuf};

use kubestage_model::{Timing, syntax_finding};
use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{SourceFile, Span, SyntaxError, Text, Value, normalize};

use super::{Build, Resource, fields_of, file_in, is_remote, items, with_documents};
use crate::Context;
use crate::kubectl::{is_template, published_at, unwrap_list};

/// The fields whose entries may be other kustomizations.
pub(super) const INCLUDING: [&str; 5] = ["resources", "bases", "components", "generators", "transformers"];

/// The kustomizations that `fields` names, each with the place where it does.
pub(super) fn included(fields: &Value, folder: &Path, cx: &Context) -> Vec<(PathBuf, Span)> {
    let entries = INCLUDING.iter().flat_map(|key| items(fields, key));
    let paths = entries.filter_map(|it| Some((normalize(&folder.join(it.as_str()?)), it.span)));
    paths.filter(|(path, _)| !crate::kubectl::has_manifest_extension(path) && file_in(path, cx).is_some()).collect()
}

impl Build {
    pub(super) fn add_folder(&mut self, folder: &Path, span: Span, cx: &Context) {
        let Some(folder) = cx.reader.resolve(folder).filter(|it| file_in(it, cx).is_some()) else {
            return self.add_missing(span);
        };
        let own = cx.memo(&folder, |cx| {
            let mut build = Build::default();
            build.apply_folder(&folder, cx);
            build
        });
        self.resources.extend(own.resources.iter().cloned());
        self.remote.append(own.remote.clone());
        self.findings.extend(own.findings.iter().cloned());
        self.is_configured |= own.is_configured;
    }

    pub(super) fn add_path(&mut self, path: &Path, span: Span, cx: &Context) {
        match cx.reader.read(path) {
            Ok(file) => {
                let manifests = self.documents_of(&file);
                self.resources.extend(manifests.iter().flat_map(unwrap_list).cloned().map(Resource::new));
            }
            Err(_) => self.add_folder(path, span, cx),
        }
    }

    /// Runs the kustomization in `folder` on what is here, as a component is run.
    fn apply_folder(&mut self, folder: &Path, cx: &Context) {
        if let Some(file) = file_in(folder, cx).and_then(|path| cx.reader.read(&path).ok()) {
            self.documents_of(&file);
            self.add_fields(&fields_of(&file), folder, cx);
        }
    }

    pub(super) fn add_fields(&mut self, fields: &Value, folder: &Path, cx: &Context) {
        if fields.open || fields.is_unknown() {
            self.remote.add_unevaluated(fields.span, "the kustomization could not be read", Timing::default());
        }
        for entry in items(fields, "resources").iter().chain(items(fields, "bases")) {
            self.add_entry(entry, folder, cx);
        }
        self.generate(fields, folder, cx);
        for component in items(fields, "components") {
            match component.as_str().and_then(|it| cx.reader.resolve(&folder.join(it))) {
                Some(path) if file_in(&path, cx).is_some() => self.apply_folder(&path, cx),
                _ => {
                    self.blur();
                    self.add_entry(component, folder, cx);
                }
            }
        }
        for path in ["configurations", "crds"].iter().flat_map(|key| items(fields, key)).filter_map(Value::as_str) {
            self.is_configured = true;
            drop(cx.reader.read(&folder.join(path)));
        }
        self.transform(fields, folder, cx);
    }

    fn add_entry(&mut self, entry: &Value, folder: &Path, cx: &Context) {
        match entry.as_str() {
            Some(url) if is_remote(url) => {
                let url = if url.starts_with("github.com/") { format!("https://{url}") } else { url.to_owned() };
                self.remote.append(published_at(&Text::computed(&url, entry.span), entry.span, Timing::default(), cx));
            }
            Some(path) if !path.contains('$') => self.add_path(&folder.join(path), entry.span, cx),
            _ => self.remote.add_unevaluated(entry.span, "the path could not be worked out", Timing::default()),
        }
    }

    /// The documents of an entry that is a file, a kustomization, or YAML of its own.
    pub(super) fn documents_at(&mut self, entry: &Value, folder: &Path, cx: &Context) -> Vec<Value> {
        if entry.as_str().is_some_and(|it| it.contains('\n') || it.starts_with(['{', '['])) {
            return inline_documents(entry, cx);
        }
        let mut inner = Build::default();
        inner.add_entry(entry, folder, cx);
        self.findings.append(&mut inner.findings);
        let unknown = (!inner.remote.provisions.is_empty()).then(|| Value::unknown(entry.span));
        inner.manifests().cloned().chain(unknown).collect()
    }

    fn documents_of(&mut self, file: &SourceFile) -> Vec<Value> {
        with_documents(file, |documents| {
            let error = yaml::first_error(file.id, &file.text, documents, Dialect::Kustomize);
            // kustomize writes an object's annotations anew, and so merges two maps of them.
            let is_fault =
                |it: &SyntaxError| !is_template(&file.text) && !it.message.contains("`annotations` is repeated");
            self.findings.extend(error.filter(is_fault).as_ref().map(syntax_finding));
            documents.iter().map(|it| it.value.clone()).filter(|it| !it.is_null()).collect()
        })
    }
}

/// The YAML in a string, with its places in the file that holds the string.
pub(super) fn inline_documents(string: &Value, cx: &Context) -> Vec<Value> {
    let text = match (string.as_str(), cx.reader.file(string.span.file)) {
        (Some(known), Ok(file)) => Some(Text::embedded(known, string.span, &file.text)),
        _ => Text::of(string).map(|it| it.into_owned()),
    };
    let documents = text.iter().flat_map(|text| yaml::parse(text, Dialect::Kustomize));
    let values = documents.map(|it| if it.error.is_some() { Value::unknown(it.span) } else { it.value });
    values.filter(|it| !it.is_null()).collect()
}
