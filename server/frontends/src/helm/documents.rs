//! Turns what a template prints into manifests.

use kubestage_kinds::Definition;
use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{Reader, SyntaxError, Text, Value, gotemplate};

use super::package::File;
use super::template::is_doubted;

/// One document that a chart renders to.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// Never null. It is unknown where we cannot tell what is printed.
    pub value: Value,
    pub is_in_crds_folder: bool,
    /// False where a condition that we cannot work out decides whether it is there.
    pub is_certain: bool,
}

#[derive(Clone, Default)]
pub struct Parsed {
    pub manifests: Vec<Manifest>,
    pub error: Option<SyntaxError>,
}

/// An edit leaves the output of most templates as it was, so the result is memoised.
pub fn parse(text: &Text, reader: &Reader) -> Parsed {
    if text.as_str().trim().is_empty() {
        return Parsed::default();
    }
    Parsed::clone(&reader.memo(text, |_| {
        let mut parsed = Parsed::default();
        // Helm splits at `---` whatever follows it, and ends each part with a line break of its own.
        for whole in text.as_str().trim_start().trim_start_matches("---").split("\n---").map(str::trim_start) {
            let part = whole.trim_end();
            let mut document = text.part(part);
            let breaks = "\n".repeat(1 + whole[part.len()..].matches('\n').count());
            document.push_computed(&breaks, document.span_of(part.len()..part.len()));
            for yaml::Document { value, error, .. } in yaml::parse(&document, Dialect::Kubectl) {
                let is_certain = error.is_none() && !is_doubted(part);
                parsed.manifests.extend((!value.is_null()).then_some(Manifest {
                    value,
                    is_in_crds_folder: false,
                    is_certain,
                }));
                parsed.error = parsed.error.or(error);
            }
        }
        parsed
    }))
}

/// Helm does not render these files, so an action in one is an error, unless it is inside a string or a comment.
pub fn in_crds_folder(file: &File, reader: &Reader) -> (Vec<Manifest>, Option<SyntaxError>) {
    let documents = file.documents(reader).unwrap_or_default();
    let values = documents.iter().map(|document| document.value.clone()).filter(|value| !value.is_null());
    let error = documents.iter().find_map(|document| document.error.clone()).map(|error| {
        let template = file.text(reader).map(gotemplate::parse);
        let action = template.iter().flat_map(|it| &it.body).find_map(|node| match node {
            gotemplate::Node::Action(pipeline) => Some(pipeline.span),
            gotemplate::Node::Control(control) => Some(control.pipeline.span),
            _ => None,
        });
        let message = "Helm does not render `crds/`, so a template action cannot be used there".into();
        action.filter(|span| span.start <= error.span.end).map_or(error, |span| SyntaxError { span, message })
    });
    (values.map(|value| Manifest { value, is_in_crds_folder: true, is_certain: true }).collect(), error)
}

impl Manifest {
    pub(super) fn definition(&self) -> Option<Definition> {
        (self.value.str_at(&["kind"]) == Some("CustomResourceDefinition")).then(|| Definition::from_crd(&self.value))?
    }

    /// The events in its `helm.sh/hook`, such as `pre-install`.
    pub fn hooks(&self) -> impl Iterator<Item = &str> {
        let events =
            self.value.str_at(&["metadata", "annotations", "helm.sh/hook"]).filter(|_| !self.is_in_crds_folder);
        events.into_iter().flat_map(|it| it.split(',')).map(str::trim)
    }
}
