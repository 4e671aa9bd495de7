//! Spells repairs in Python and TypeScript. Each follows the program again, since a run keeps none of its values.

use kubestage_model::UnitId;
use kubestage_syntax::{Span, TextEdit};

use super::heap::{Role, Val};
use super::naming::EdgeSite;
use super::tree::{Call, Item, Key, Listing, Term};
use super::{Interpreter, edit};
use crate::Context;
use crate::pulumi::project::{Project, Stack};
use crate::pulumi::types::schema_name;

/// What has to be written to wait for an installer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handle {
    Itself,
    Ready,
    /// The values of its `resources`.
    Resources,
}

/// `None` while a file is half typed, since its places are not exact.
fn replay<'a>(
    project: &'a Project,
    stack: &'a Stack,
    cx: &'a Context<'a>,
    edge: Option<(UnitId, UnitId)>,
) -> Option<Interpreter<'a>> {
    let mut interpreter = Interpreter { wanted_edge: edge, ..Interpreter::new(project, stack, cx) };
    interpreter.run();
    interpreter.modules.half_typed.is_empty().then_some(interpreter)
}

/// The expression that the consumer comes to depend on, and the edits.
pub fn add_edge(
    project: &Project,
    stack: &Stack,
    cx: &Context,
    edge: (UnitId, UnitId),
    handle: Handle,
) -> Option<(String, Vec<TextEdit>)> {
    let mut interpreter = replay(project, stack, cx, Some(edge))?;
    let (site, is_python) = (interpreter.found_edge.take()?, interpreter.is_python());
    let file = cx.reader.file(site.call.span.file).ok()?;
    let writer = EdgeWriter { source: &file.text, site: &site, is_python, handle };
    let mut edits = writer.edits()?;
    if let Some(call) = site.unnamed {
        let keyword = if is_python { "" } else { "const " };
        edits.push(TextEdit::new(call.at_start(), &format!("{keyword}{} = ", site.name), &file.text));
    }
    Some((if handle == Handle::Ready { writer.dependencies() } else { site.name.clone() }, edits))
}

struct EdgeWriter<'a> {
    source: &'a str,
    site: &'a EdgeSite,
    is_python: bool,
    handle: Handle,
}

impl EdgeWriter<'_> {
    fn edits(&self) -> Option<Vec<TextEdit>> {
        let arguments = &self.site.call.arguments;
        if arguments.items.iter().any(Item::is_spread) {
            return None;
        }
        let positional: Vec<&Item> = arguments.items.iter().filter(|it| matches!(it.key, Key::None)).collect();
        let written = arguments.named("opts").or(self.site.options_position.and_then(|it| positional.get(it).copied()));
        let Some(options) = written.map(|it| &it.value) else {
            let (class, import) = self.options_class();
            let text = match self.is_python {
                true => format!("opts={class}({})", self.entry()),
                false if self.site.options_position == Some(positional.len()) => format!("{{ {} }}", self.entry()),
                false => return None,
            };
            return Some(
                edit::append(self.source, arguments, &text)
                    .into_iter()
                    .chain(import.filter(|_| self.is_python))
                    .collect(),
            );
        };
        let literal = match &options.term {
            Term::Object(listing) if !self.is_python => Some(listing),
            Term::Call(call) if self.is_options_class(call) => Some(&call.arguments),
            _ => None,
        };
        literal.and_then(|it| self.extend(it)).or_else(|| Some(self.merge(options.span)))
    }

    fn is_options_class(&self, call: &Call) -> bool {
        self.is_python && self.source[call.callee.span.range()].ends_with("ResourceOptions")
    }

    /// Adds the edge to options that are written out.
    fn extend(&self, options: &Listing) -> Option<Vec<TextEdit>> {
        let Some(written) = options.named(if self.is_python { "depends_on" } else { "dependsOn" }) else {
            let may_hide_edges = options.items.iter().any(Item::is_spread);
            return (!may_hide_edges).then(|| edit::append(self.source, options, &self.entry()));
        };
        let (value, name) = (written.value.span, &self.site.name);
        let is_installer = |span: Span| self.source[span.range()] == **name;
        let list = if let Term::List(list) = &written.value.term { Some(list) } else { None };
        let is_only_installer = list.map_or(is_installer(value), |it| it.items.iter().all(|it| is_installer(it.span)));
        match self.handle {
            _ if is_only_installer && value != written.span => {
                Some(vec![TextEdit::new(value, &self.dependencies(), self.source)])
            }
            Handle::Itself => list
                .filter(|it| self.source[it.span.range()].starts_with('['))
                .map(|it| edit::append(self.source, it, name)),
            Handle::Ready | Handle::Resources => None,
        }
    }

    /// Leaves the options as they are, and has the SDK add the edge to them.
    fn merge(&self, options: Span) -> Vec<TextEdit> {
        let (class, import) = self.options_class();
        let (before, after) = match self.is_python {
            true => (format!("{class}.merge("), format!(", {class}({}))", self.entry())),
            false => (
                format!("{}.mergeOptions(", self.site.sdk.as_deref().unwrap_or("pulumi")),
                format!(", {{ {} }})", self.entry()),
            ),
        };
        edit::wrap(self.source, options, &before, &after).into_iter().chain(import).collect()
    }

    /// What to call `ResourceOptions`, and the import of Pulumi's package if the file lacks it.
    fn options_class(&self) -> (String, Option<TextEdit>) {
        match (&self.site.options_class, &self.site.sdk) {
            (Some(class), _) if self.is_python => (class.clone(), None),
            (_, Some(sdk)) => (format!("{sdk}.ResourceOptions"), None),
            _ => ("pulumi.ResourceOptions".into(), Some(self.import())),
        }
    }

    fn import(&self) -> TextEdit {
        let is_import = |line: &&str| {
            let starts = ["import ", "from "].iter().any(|it| line.starts_with(it)) && !line.contains("__future__");
            starts || (line.starts_with("const ") && line.contains("require("))
        };
        let first = self.source.lines().find(is_import);
        let offset = first.map_or(0, |line| line.as_ptr() as usize - self.source.as_ptr() as usize);
        let package = edit::quoted(self.source, "@pulumi/pulumi");
        let line = match first {
            _ if self.is_python => "import pulumi\n".into(),
            Some(line) if line.starts_with("const ") => format!("const pulumi = require({package});\n"),
            _ => format!("import * as pulumi from {package};\n"),
        };
        TextEdit::new(Span::new(self.site.call.span.file, offset..offset), &line, self.source)
    }

    fn entry(&self) -> String {
        format!("{}{}", if self.is_python { "depends_on=" } else { "dependsOn: " }, self.dependencies())
    }

    fn dependencies(&self) -> String {
        let name = &self.site.name;
        match self.handle {
            Handle::Itself => format!("[{name}]"),
            Handle::Ready => format!("{name}.ready"),
            Handle::Resources if self.is_python => {
                format!("{name}.resources.apply(lambda found: list(found.values()))")
            }
            Handle::Resources => format!("{name}.resources.apply(Object.values)"),
        }
    }
}

/// Sets a value of a chart, where the map that has to change is written out in the program.
pub fn set_value(
    project: &Project,
    stack: &Stack,
    cx: &Context,
    chart: UnitId,
    path: &[&str],
    state: bool,
) -> Option<Vec<TextEdit>> {
    let interpreter = replay(project, stack, cx, None)?;
    let (heap, is_python) = (&interpreter.heap, interpreter.is_python());
    let mut holder: &Val = &interpreter.sites[chart.index()].properties;
    let mut path: Vec<&str> = ["values"].into_iter().chain(path.iter().copied()).collect();
    while let Some(inner) = heap.table_of(holder)?.get(path[0]).filter(|it| path.len() > 1 && !it.is_null()) {
        holder = inner;
        path.remove(0);
    }
    let table = heap.table_of(holder).filter(|it| it.open.is_none())?;
    let listing = table.origin.as_ref()?;
    let file = cx.reader.file(listing.span.file).ok()?;
    let source = &file.text;
    let is_identifier = |key: &str| key.starts_with(char::is_alphabetic) && key.chars().all(char::is_alphanumeric);
    let key = |key: &str| if !is_python && is_identifier(key) { key.to_owned() } else { edit::quoted(source, key) };
    let leaf = if is_python { ["False", "True"] } else { ["false", "true"] }[usize::from(state)].to_owned();
    let pad = if is_python { "" } else { " " };
    let value = path[1..].iter().rfold(leaf, |inner, it| format!("{{{pad}{}: {inner}{pad}}}", key(it)));
    match listing.named(path[0]) {
        Some(item) if item.span != item.value.span => Some(vec![TextEdit::new(item.value.span, &value, source)]),
        None if table.get(path[0]).is_none() && !source[listing.span.range()].starts_with('[') => {
            let is_call = source[listing.span.range()].starts_with('(');
            let entry = if is_call { format!("{}={value}", path[0]) } else { format!("{}: {value}", key(path[0])) };
            (!is_call || matches!(table.role, Role::Arguments) || is_identifier(path[0]))
                .then(|| edit::append(source, listing, &entry))
        }
        _ => None,
    }
}

/// Removes a property that is written out in the program. `property` has the schema's spelling.
pub fn remove_property(
    project: &Project,
    stack: &Stack,
    cx: &Context,
    unit: UnitId,
    property: &str,
) -> Option<Vec<TextEdit>> {
    let interpreter = replay(project, stack, cx, None)?;
    let listing = interpreter.heap.table_of(&interpreter.sites[unit.index()].properties)?.origin.clone()?;
    let file = cx.reader.file(listing.span.file).ok()?;
    let name_of = |key: Span| schema_name(file.text[key.range()].trim_matches(['"', '\'']));
    let is_property = |it: &&Item| matches!(&it.key, Key::Named(key) if name_of(key.span) == property);
    Some(vec![edit::remove(&file.text, &listing, listing.items.iter().find(is_property)?)])
}
