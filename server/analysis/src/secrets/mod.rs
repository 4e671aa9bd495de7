//! Where the values of Secrets are written, so that no output shows them.

mod written;

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use kubestage_kinds::likely_typo_of;
use kubestage_model::Object;
use kubestage_syntax::{Data, Entry, FileId, SourceFile, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Workspace;
use written::Inputs;

/// The fields of a Secret that hold none of its values. Any other may be a misspelt `data`.
const PUBLIC: [&str; 5] = ["apiVersion", "immutable", "kind", "metadata", "type"];
const MASK: &str = "***";

/// For one version of each file.
#[derive(Default)]
pub struct Secrets {
    evaluated: FxHashMap<FileId, Vec<Value>>,
    inputs: Inputs,
    /// Sorted, and apart from each other.
    places: RefCell<FxHashMap<FileId, Rc<[Range<usize>]>>>,
}

impl Workspace {
    /// Wherever they come from, such as a chart's values or a file of variables.
    pub fn secrets(&self) -> Secrets {
        let objects = self.runs().flat_map(|checked| &checked.run.units).flat_map(|unit| &unit.contents.objects);
        let (mut secrets, mut files) = (Secrets::default(), FxHashSet::default());
        for object in objects.filter(|it| is_secret(it)) {
            files.insert(object.span.file);
            object
                .body
                .iter()
                .flat_map(Value::entries)
                .filter(|it| !is_public(it))
                .for_each(|it| secrets.add(&it.value));
        }
        files.into_iter().filter_map(|it| self.files.get(it).ok()).for_each(|it| secrets.inputs.add_those_of(&it));
        secrets
    }
}

impl Secrets {
    pub fn overlap(&self, file: &SourceFile, range: Range<usize>) -> bool {
        let places = self.places_in(file);
        places.get(places.partition_point(|it| it.end <= range.start)).is_some_and(|it| it.start < range.end)
    }

    /// The text with a mask on each line of each value.
    pub fn masked(&self, file: &SourceFile) -> String {
        let (mut text, mut copied) = (String::new(), 0);
        for place in self.places_in(file).iter() {
            text += &file.text[copied..place.start];
            for line in file.text[place.clone()].split_inclusive('\n') {
                text += &if line.trim().is_empty() { line.to_owned() } else { line.replacen(line.trim(), MASK, 1) };
            }
            copied = place.end;
        }
        text + &file.text[copied..]
    }

    fn add(&mut self, value: &Value) {
        match &value.data {
            Data::List(items) => items.iter().for_each(|item| self.add(item)),
            Data::Map(entries) => entries.iter().for_each(|entry| self.add(&entry.value)),
            Data::Null | Data::Unknown(_) => {}
            _ if value.as_str() == Some("") => {}
            _ => self.evaluated.entry(value.span.file).or_default().push(value.clone()),
        }
    }

    fn places_in(&self, file: &SourceFile) -> Rc<[Range<usize>]> {
        let find = || {
            let evaluated = self.evaluated.get(&file.id).into_iter().flatten().filter(|it| is_written_in(it, file));
            let mut places = written::values_in(file, &self.inputs);
            places.extend(evaluated.map(|it| it.span.range()));
            places.sort_by_key(|it| it.start);
            places.dedup_by(|later, first| {
                let touches = later.start <= first.end;
                first.end = if touches { first.end.max(later.end) } else { first.end };
                touches
            });
            places.into()
        };
        self.places.borrow_mut().entry(file.id).or_insert_with(find).clone()
    }
}

fn is_secret(object: &Object) -> bool {
    let kind = &*object.gvk.name.kind;
    kind == "Secret" || likely_typo_of(kind, ["Secret"]).is_some()
}

fn is_public(field: &Entry) -> bool {
    PUBLIC.contains(&field.key.as_str()) || likely_typo_of(&field.key, PUBLIC).is_some()
}

/// The place of a computed value is the name of the function that gave it, which tells nothing.
fn is_written_in(value: &Value, file: &SourceFile) -> bool {
    let is_other_word =
        |text: &str| text.chars().all(char::is_alphanumeric) && value.as_str().is_some_and(|it| !it.contains(text));
    file.text.get(value.span.range()).is_some_and(|text| !is_other_word(text))
}
