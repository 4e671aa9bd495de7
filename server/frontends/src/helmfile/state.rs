//! Loads one helmfile: its parts and bases, and the values of an environment.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_syntax::yaml::{self, Dialect, Document};
use kubestage_syntax::{Data, Entry, SourceFile, Span, SyntaxError, Value, normalize};
use smol_str::SmolStr;

use super::templates::Scope;
use crate::Context;
use crate::helm::values;

/// Helmfiles and bases that one run loads, and levels of them.
const FILES: usize = 2_000;
const DEPTH: usize = 16;

pub struct Loader<'a> {
    pub cx: &'a Context<'a>,
    pub environment: &'a str,
    /// The environments that any file declares.
    pub declared: BTreeSet<SmolStr>,
    pub errors: Vec<SyntaxError>,
    /// The files that are being loaded, outermost first.
    chain: Vec<Arc<Path>>,
    loaded: usize,
}

pub struct State {
    /// Every path in the file and its bases starts here.
    pub folder: PathBuf,
    /// The parts and bases, merged.
    pub spec: Value,
    /// What templates see as `.Values`.
    pub values: Value,
    defaults: Value,
    environment_values: Value,
    overrides: Value,
}

impl<'a> Loader<'a> {
    pub fn new(environment: &'a str, cx: &'a Context<'a>) -> Loader<'a> {
        Loader { cx, environment, declared: BTreeSet::new(), errors: Vec::new(), chain: Vec::new(), loaded: 0 }
    }

    /// Runs `visit` on a file, unless it is missing, includes itself or is past a limit.
    pub fn enter<T>(&mut self, path: &Path, visit: impl FnOnce(&mut Self, &SourceFile) -> T) -> Option<T> {
        let file = self.cx.reader.read(path).ok()?;
        self.loaded += 1;
        if self.chain.contains(&file.path) || self.chain.len() >= DEPTH || self.loaded > FILES {
            return None;
        }
        self.chain.push(file.path.clone());
        let result = visit(self, &file);
        self.chain.pop();
        Some(result)
    }

    /// `overrides` come from the command line or from the helmfile above.
    pub fn load(&mut self, file: &SourceFile, overrides: Value) -> State {
        let empty = || values::empty(file.span().at_start());
        let (folder, values) = (file.folder().into(), overrides.clone());
        let mut state =
            State { folder, spec: empty(), values, defaults: empty(), environment_values: empty(), overrides };
        state.spec = self.parts(file, &mut state);
        state
    }

    /// Each part is rendered with the values of the parts above it, and its lists replace theirs.
    fn parts(&mut self, file: &SourceFile, state: &mut State) -> Value {
        let mut spec = values::empty(file.span().at_start());
        let mut add = |loader: &mut Self, documents: &[Document], state: &mut State| {
            for document in documents.iter().filter(|it| !it.value.is_null()) {
                spec = values::merge(&spec, &loader.part(&document.value, state));
            }
        };
        if is_template(file) {
            let (text, errors) = (file.to_text(), self.errors.len());
            for part in yaml::split(&file.text) {
                let rendered = state.scope(self.environment).render(text.slice(part), &mut self.errors, self.cx);
                add(self, &yaml::parse(&rendered, Dialect::Kubectl), state);
            }
            self.errors.truncate(errors + 1);
        } else {
            self.errors.extend(file.yaml().iter().find_map(|document| document.error.clone()));
            add(self, &file.yaml(), state);
        }
        spec
    }

    /// The part on top of its bases.
    fn part(&mut self, part: &Value, state: &mut State) -> Value {
        let mut layers = Vec::new();
        for base in items(part, "bases") {
            let path = base.as_str().map(|path| state.folder.join(path));
            let layer = path.and_then(|path| self.enter(&path, |loader, file| loader.parts(file, state)));
            state.environment_values.open |= layer.is_none();
            layers.push(layer.unwrap_or(Value::unknown(base.span)));
        }
        self.declared.extend(part.get("environments").iter().flat_map(|it| it.entries()).map(|it| it.key.clone()));
        if let Some(environment) = part.dig(&["environments", self.environment]) {
            let own = self.layers(environment, &state.scope(self.environment));
            state.environment_values = values::merge(&state.environment_values, &own);
        }
        state.defaults = values::merge(&state.defaults, &self.layers(part, &state.scope(self.environment)));
        state.values = values::merge(&values::merge(&state.defaults, &state.environment_values), &state.overrides);
        layers.push(part.clone());
        stacked(&layers, part.span)
    }

    /// The `values` and `secrets` of a release, an environment or a nested helmfile, merged.
    pub fn layers(&mut self, holder: &Value, scope: &Scope) -> Value {
        let is_optional = holder.str_at(&["missingFileHandler"]).is_some_and(|it| it != "Error");
        let mut merged = values::empty(holder.span.at_start());
        for (key, item) in ["values", "secrets"].into_iter().flat_map(|key| items(holder, key).map(move |it| (key, it)))
        {
            let Some(pattern) = item.as_str() else {
                merged = values::merge(&merged, &item);
                continue;
            };
            let paths = matching(scope.folder, pattern, self.cx);
            let files: Vec<_> = paths.iter().filter_map(|path| self.cx.reader.read(path).ok()).collect();
            merged.open |= files.is_empty() && (!is_optional || pattern.contains("::"));
            for file in files {
                let layer = self.values_file(&file, scope);
                merged = values::merge(&merged, &if key == "secrets" { unseen(&layer, &|_| true) } else { layer });
            }
        }
        unseen(&merged, &|leaf| leaf.as_str().is_some_and(|it| it.starts_with("ref+")))
    }

    fn values_file(&mut self, file: &SourceFile, scope: &Scope) -> Value {
        let empty = values::empty(file.span().at_start());
        if file.name().ends_with(".hcl") {
            return empty.opened(true);
        }
        if file.name().ends_with(".gotmpl") {
            let text = Scope { folder: file.folder(), ..*scope }.render(file.to_text(), &mut self.errors, self.cx);
            return values::merge_text(&empty, &text);
        }
        let documents = file.yaml();
        self.errors.extend(documents.iter().find_map(|it| it.error.clone()).filter(|_| !file.text.contains("{{")));
        values::merge_documents(&empty, &documents)
    }
}

impl State {
    pub fn scope<'s>(&'s self, environment: &'s str) -> Scope<'s> {
        Scope { folder: &self.folder, environment, values: &self.values, release: None }
    }

    /// What `helmDefaults` passes to Helm under `key`.
    pub fn arguments(&self, key: &str) -> impl Iterator<Item = Value> + use<> {
        items(&self.spec.lookup(["helmDefaults"]).unwrap_or(Value::null(self.spec.span)), key)
    }

    /// A release's own setting, or else that of `helmDefaults`.
    pub fn setting(&self, entry: &Value, key: &str) -> Option<Value> {
        entry.lookup([key]).or_else(|| self.spec.lookup(["helmDefaults", key]))
    }
}

/// Before version 1, every helmfile was a template.
pub fn is_template(file: &SourceFile) -> bool {
    file.text.contains("{{") && (file.name().ends_with(".gotmpl") || file.yaml().iter().any(|it| it.error.is_some()))
}

/// Merges maps as helmfile merges bases and templates: lists add up, and for anything else the last one wins.
pub fn stacked(layers: &[Value], span: Span) -> Value {
    let add = |merged: Value, field: &Entry| {
        let Entry { key, value, .. } = field;
        let value = match merged.get(key) {
            Some(first) if first.as_list().is_some() => {
                let open = first.open || value.open || value.is_unknown();
                Value::list([first.items(), value.items()].concat(), value.span).opened(open)
            }
            Some(first) => values::merge(first, value),
            None => value.clone(),
        };
        merged.with_entry(Entry { value, ..field.clone() })
    };
    let fields = layers.iter().flat_map(Value::entries).filter(|field| !field.value.is_null());
    fields.fold(values::empty(span), add).opened(layers.iter().any(|it| it.open || it.as_map().is_none()))
}

/// The items of a list, with an unknown for those that we cannot see.
pub fn items(holder: &Value, key: &str) -> impl Iterator<Item = Value> + use<> {
    let list = holder.lookup([key]).unwrap_or(Value::null(Span::default()));
    let unseen = (list.open || list.is_unknown()).then(|| Value::unknown(list.span));
    list.items().to_vec().into_iter().filter(|item| !item.is_null()).chain(unseen)
}

/// Makes unknown the leaves that `hides` accepts.
fn unseen(value: &Value, hides: &impl Fn(&Value) -> bool) -> Value {
    let entry = |it: &Entry| Entry { value: unseen(&it.value, hides), ..it.clone() };
    match &value.data {
        Data::Map(entries) => Value::map(entries.iter().map(entry), value.span).opened(value.open),
        Data::List(items) => Value::list(items.iter().map(|it| unseen(it, hides)), value.span).opened(value.open),
        _ if hides(value) => Value::unknown(value.span),
        _ => value.clone(),
    }
}

/// The files that match a pattern, in byte order. A plain path is given back even if nothing is there.
pub fn matching(folder: &Path, pattern: &str, cx: &Context) -> Vec<PathBuf> {
    let names = if pattern.contains(['*', '?']) { cx.glob(folder, pattern) } else { vec![pattern.into()] };
    names.iter().map(|name| normalize(&folder.join(name))).collect()
}
