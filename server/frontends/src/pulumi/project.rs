//! `Pulumi.yaml`, and the settings of its stacks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_syntax::yaml::{self, Dialect, Document};
use kubestage_syntax::{Data, Entry, SourceFile, Span, SyntaxError, Text, Value, edit, normalize};
use smol_str::SmolStr;

use super::declaration::Symbols;
use super::last_good::LastGood;
use crate::Context;

/// Stacks of one project that are checked, in the order of their names.
const MOST_STACKS: usize = 8;

pub struct Project {
    pub file: Arc<SourceFile>,
    pub document: Template,
    pub name: SmolStr,
    pub runtime: Runtime,
    pub folder: PathBuf,
    /// The program's file or folder.
    pub main: PathBuf,
    /// Where the program runs, and its relative paths start.
    pub program_folder: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Runtime {
    Yaml,
    Python,
    Node,
}

/// The default one stands for a stack of which nothing is known.
#[derive(Clone, Default)]
pub struct Stack {
    name: Option<SmolStr>,
    file: Option<Value>,
}

pub enum Setting {
    Given(Value),
    Secret,
    /// `is_sure` if we see all of the stack's settings.
    Unset {
        is_sure: bool,
    },
}

/// One of Pulumi's own YAML files.
#[derive(Clone)]
pub struct Template {
    pub value: Value,
    pub error: Option<SyntaxError>,
    /// After an error, `value` is that of the last good text rather than what could be saved of this one.
    pub is_whole: bool,
}

impl Template {
    pub fn of(file: &SourceFile) -> Template {
        let parsed = file.parsed(|earlier: Option<(&str, &(Template, LastGood<Value>))>| {
            let documents = yaml::parse_file(file.id, &file.text, Dialect::Kustomize, None);
            let first = documents.into_iter().find(|it| !it.value.is_null());
            let (value, error) =
                first.map_or((Value::null(file.span()), None), |Document { value, error, .. }| (value, error));
            let earlier = earlier.map(|(text, (_, good))| (good, edit::difference(text, &file.text)));
            let good = LastGood::new(error.is_none().then(|| value.clone()), earlier);
            let kept =
                good.result.as_ref().filter(|_| good.is_outdated()).map(|it| it.respanned(&|span| good.locate(span)));
            (Template { value: kept.unwrap_or(value), error, is_whole: good.result.is_some() }, good)
        });
        parsed.0.clone()
    }
}

impl Project {
    /// `None` for a language that we do not read.
    pub fn read(path: &Path, cx: &Context) -> Option<Project> {
        let file = cx.reader.read(path).ok()?;
        let (document, folder) = (Template::of(&file), path.parent()?.to_owned());
        let root = &document.value;
        let runtime = match root.str_at(&["runtime"]).or(root.str_at(&["runtime", "name"])) {
            Some("python") => Runtime::Python,
            Some("nodejs" | "bun") => Runtime::Node,
            Some("yaml") => Runtime::Yaml,
            None if document.error.is_some() => Runtime::Yaml,
            _ => return None,
        };
        let main = normalize(&folder.join(root.str_at(&["main"]).unwrap_or(".")));
        let program_folder = if cx.reader.list(&main).is_empty() { main.parent()?.to_owned() } else { main.clone() };
        let name = root.str_at(&["name"]).unwrap_or_default().into();
        Some(Project { file, document, name, runtime, folder, main, program_folder })
    }

    pub fn stacks(&self, cx: &Context) -> Vec<Stack> {
        let folder = self.folder.join(self.document.value.str_at(&["stackConfigDir"]).unwrap_or("."));
        let stack = |file: &str| {
            let (name, extension) = file.strip_prefix("Pulumi.")?.rsplit_once('.')?;
            let is_stack = matches!(extension, "yaml" | "yml") && !name.ends_with(".deploy");
            let file = cx.reader.read(&is_stack.then(|| folder.join(file))?).ok()?;
            let template = Template::of(&file);
            Some(Stack { name: Some(name.into()), file: template.is_whole.then_some(template.value) })
        };
        cx.reader.list(&folder).iter().filter_map(|it| stack(it.name.to_str()?)).take(MOST_STACKS).collect()
    }

    pub fn setting(&self, stack: &Stack, namespace: &str, key: &str) -> Setting {
        let full = format!("{namespace}:{key}");
        let under = |file: &Value, section| {
            let config = file.get(section)?;
            config.get(&full).or(config.get(key).filter(|_| namespace == self.name)).cloned()
        };
        let declared = under(&self.document.value, "config").or_else(|| under(&self.document.value, "configuration"));
        let given = stack.file.as_ref().and_then(|file| under(file, "config"));
        let default = || {
            let declared = declared.as_ref()?;
            if declared.as_map().is_some() { declared.get("value").or(declared.get("default")) } else { Some(declared) }
                .cloned()
        };
        if declared.as_ref().is_some_and(|it| it.get("secret").and_then(Value::as_bool) == Some(true)) {
            return Setting::Secret;
        }
        // An environment, which we cannot see, overrides the project's default.
        let is_sure = stack.file.as_ref().is_some_and(|file| file.get("environment").is_none());
        let has_environment = stack.file.is_some() && !is_sure;
        match given.or_else(|| default().filter(|_| !has_environment)) {
            Some(value) => Setting::Given(without_secrets(&value)),
            None => Setting::Unset { is_sure },
        }
    }
}

impl Stack {
    pub fn name(&self, symbols: &mut Symbols, span: Span) -> Value {
        self.name
            .as_ref()
            .map_or_else(|| symbols.unknown("the stack".into(), span), |name| Value::str(name.clone(), span))
    }
}

fn without_secrets(value: &Value) -> Value {
    match &value.data {
        _ if value.get("secure").is_some() => Value::unknown(value.span),
        Data::Map(entries) => {
            Value::map(entries.iter().map(|it| Entry { value: without_secrets(&it.value), ..it.clone() }), value.span)
        }
        Data::List(items) => Value::list(items.iter().map(without_secrets), value.span),
        _ => value.clone(),
    }
}

/// A setting that is read as a boolean, a number or an object, though the stack's file may hold it as a string.
pub fn decoded(value: &Value) -> Value {
    let Some(string) = value.as_str() else { return value.clone() };
    let documents = yaml::parse(&Text::computed(string, value.span), Dialect::Kustomize);
    documents.into_iter().next().map_or(Value::unknown(value.span), |it| it.value)
}

/// A setting that is read as a string.
pub fn as_string(value: &Value) -> Value {
    match &value.data {
        Data::Str(_) | Data::Text(_) => value.clone(),
        Data::Bool(truth) => Value::str(truth.to_string(), value.span),
        Data::Int(number) => Value::str(number.to_string(), value.span),
        _ => Value::unknown(value.span),
    }
}
