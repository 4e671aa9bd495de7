//! Where the values of Secrets are written, so that no output shows them.

use kubestage_model::Object;
use kubestage_syntax::{Data, SourceFile, Span, Value};

use crate::Workspace;

/// The fields of a Secret that hold none of its values. Any other may be a misspelt `data`.
const PUBLIC: [&str; 5] = ["apiVersion", "immutable", "kind", "metadata", "type"];
const MASK: &str = "***";

pub struct Secrets(Vec<Span>);

impl Workspace {
    /// Wherever they come from, such as a chart's values or a file of variables.
    pub fn secrets(&self) -> Secrets {
        let objects = self.runs().flat_map(|checked| &checked.run.units).flat_map(|unit| &unit.contents.objects);
        let fields = objects.filter(|it| is_secret(it)).flat_map(|it| &it.body).flat_map(Value::entries);
        let mut spans = Vec::new();
        fields.filter(|it| !PUBLIC.contains(&it.key.as_str())).for_each(|it| add_scalars(&it.value, &mut spans));
        spans.sort_by_key(|span| (span.file.0, span.start));
        Secrets(spans)
    }
}

impl Secrets {
    pub fn overlap(&self, span: Span) -> bool {
        self.in_file(span).iter().any(|it| it.start < span.end && span.start < it.end)
    }

    /// The text with a mask on each line of each value.
    pub fn masked(&self, file: &SourceFile) -> String {
        let (mut text, mut copied) = (String::new(), 0);
        for span in self.in_file(file.span()) {
            let Some(value) = file.text.get(copied.max(span.start as usize)..span.end as usize) else { continue };
            text += &file.text[copied..span.end as usize - value.len()];
            for line in value.split_inclusive('\n') {
                text += &if line.trim().is_empty() { line.to_owned() } else { line.replacen(line.trim(), MASK, 1) };
            }
            copied = span.end as usize;
        }
        text + &file.text[copied..]
    }

    fn in_file(&self, span: Span) -> &[Span] {
        let first = self.0.partition_point(|it| it.file.0 < span.file.0);
        &self.0[first..self.0.partition_point(|it| it.file.0 <= span.file.0)]
    }
}

fn is_secret(object: &Object) -> bool {
    let kind = &*object.gvk.name.kind;
    kind == "Secret" || kubestage_kinds::likely_typo_of(kind, ["Secret"]).is_some()
}

fn add_scalars(value: &Value, spans: &mut Vec<Span>) {
    match &value.data {
        Data::List(items) => items.iter().for_each(|item| add_scalars(item, spans)),
        Data::Map(entries) => entries.iter().for_each(|entry| add_scalars(&entry.value, spans)),
        Data::Null | Data::Unknown(_) => {}
        _ => spans.push(value.span),
    }
}
