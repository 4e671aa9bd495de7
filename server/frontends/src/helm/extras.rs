//! Values that a remote chart prints as manifests: lists or maps of objects, or of strings that hold them.

use std::rc::Rc;
use std::sync::Arc;

use kubestage_syntax::{Data, Text, Value, gotemplate};

use super::builtins::{self, ApiVersions};
use super::template::{Datum, Evaluator, expand_strings};
use super::{Manifest, Release, Rendered, documents};
use crate::Context;

pub(super) fn render<'k>(keys: impl IntoIterator<Item = &'k str>, release: &Release, cx: &Context) -> Rendered {
    let mut rendered = Rendered::default();
    let mut expander = Expander { evaluator: Evaluator::new(cx.reader), dot: None, release, cx };
    for holder in keys.into_iter().filter_map(|key| release.values.dig(&key.split('.').collect::<Vec<_>>())) {
        let members = holder.items().iter().chain(holder.entries().iter().map(|entry| &entry.value));
        let unseen = holder.open.then(|| Value::unknown(holder.span));
        for item in members.chain(Text::of(holder).map(|_| holder)).chain(&unseen).filter(|it| !it.is_null()) {
            match text_in_place(item, cx) {
                Some(text) => rendered.manifests.extend(documents::parse(&expander.text(text), cx.reader).manifests),
                None => {
                    let value = expand_strings(item, |text| expander.text(text));
                    rendered.manifests.push(Manifest { value, is_in_crds_folder: false, is_certain: true });
                }
            }
        }
    }
    rendered
}

/// A string with each of its lines at its own place, if it stands in a block scalar.
fn text_in_place(item: &Value, cx: &Context) -> Option<Text> {
    match (&item.data, cx.reader.file(item.span.file)) {
        (Data::Str(string), Ok(file)) => Some(Text::embedded(string, item.span, &file.text)),
        _ => Text::of(item).map(|text| text.into_owned()),
    }
}

/// Most charts pass these values through `tpl`. We see neither their defaults nor their defines.
struct Expander<'a> {
    evaluator: Evaluator<'a>,
    dot: Option<Datum>,
    release: &'a Release,
    cx: &'a Context<'a>,
}

impl Expander<'_> {
    /// Text that is no template of Helm's is meant for something else, such as an alert's annotation.
    fn text(&mut self, text: Text) -> Text {
        if !text.as_str().contains("{{") {
            return text;
        }
        let template = Arc::new(gotemplate::parse(text));
        if template.error.is_some() {
            return template.text.clone();
        }
        let (Release { name, namespace, values, .. }, release) = (self.release, self.cx.settings.release);
        let dot = self.dot.get_or_insert_with(|| {
            let api_versions = Rc::new(ApiVersions { release, settled: Vec::new(), unanswered: Default::default() });
            let dot = Datum::record([
                ("Values", Datum::decoded(values, None)),
                ("Release", builtins::release(name, namespace)),
                ("Capabilities", builtins::capabilities(&api_versions)),
            ]);
            dot.open_all();
            dot
        });
        self.evaluator.render(&template, dot)
    }
}
