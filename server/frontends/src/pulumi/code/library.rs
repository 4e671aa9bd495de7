//! Functions of Pulumi's SDK and of the standard libraries. A path has its package spelled as in Python.

use std::path::PathBuf;

use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{Span, Text, Value};

use super::Interpreter;
use super::calls::Arguments;
use super::expressions::BYTES_PER_STEP;
use super::heap::{Kind, Role, Val};
use super::tree::UNLESS_TEXT;
use crate::pulumi::declaration::{Flow, Target};

/// The package of the names that need no import.
pub const BUILTINS: &str = "builtins";
/// The longest `range` that is followed round by round.
const MOST_ROUNDS: i64 = 1_000;

/// Whether the package cannot hand out a resource that it was not given.
pub fn holds_no_resources(path: &str) -> bool {
    const PLAIN: &str = "axios base64 bcrypt boto3 child_process collections copy crypto dataclasses datetime \
                         deepmerge dotenv enum fs functools glob handlebars hashlib ipaddress itertools jinja2 json \
                         lodash logging math mustache os path pathlib process pydantic random re requests ruamel \
                         secrets semver shutil string subprocess sys tempfile textwrap time toml tomllib url urllib \
                         util uuid yaml zod";
    let package = path.split('.').next().unwrap_or_default();
    package.starts_with("pulumi") || package == BUILTINS || PLAIN.split(' ').any(|it| it == package)
}

impl Interpreter<'_> {
    pub(super) fn library_call(&mut self, path: &str, arguments: Arguments) -> Val {
        let span = arguments.span;
        if let Some(result) = self.sdk_call(path, &arguments).or_else(|| self.standard_call(path, &arguments)) {
            return result;
        }
        if let Some(class) = path.strip_suffix(".get").filter(|it| self.is_resource_class(it, &arguments)) {
            return self.declare_read(class, arguments);
        }
        if self.is_resource_class(path, &arguments) {
            return self
                .declare(path, arguments, None)
                .map_or(Val::lost(span), |id| Val::new(Kind::Resource(id), span));
        }
        let own = Flow { is_lost: !holds_no_resources(path), ..Flow::default() };
        let result = self.opaque_call(&arguments, &own);
        let name = path.rsplit('.').next().unwrap_or_default().to_lowercase();
        if let Some(table) =
            arguments.at(0).as_table().filter(|_| ["merge", "set", "update"].iter().any(|it| name.contains(it)))
        {
            self.heap[table].leave_open(&result.flow);
        }
        result
    }

    fn sdk_call(&mut self, path: &str, arguments: &Arguments) -> Option<Val> {
        let (span, first) = (arguments.span, arguments.at(0));
        let (package, name) = (path.split('.').next()?, path.rsplit('.').next()?);
        let is_record = ["Args", "ArgsDict", "Opts", "Options"].iter().any(|it| name.ends_with(it));
        if is_record && self.is_python() && name.starts_with(char::is_uppercase) {
            let table = self.keywords(arguments, Role::Arguments);
            let leading = [("LocalChartOpts", "path"), ("ChartOpts", "chart"), ("ResourceOptions", "parent")];
            match (leading.iter().find(|(class, _)| *class == name), arguments.positional.len()) {
                (_, 0) => {}
                (Some((_, key)), 1) => self.write(table, key, span, first),
                _ => self.heap[table].leave_open(&Flow::lost()),
            }
            // Tells options from a resource's arguments, which may stand in the same position.
            if name == "ResourceOptions" && self.heap[table].get("parent").is_none() && self.heap[table].open.is_none()
            {
                self.write(table, "parent", span, Val::null(span));
            }
            return Some(Val::new(Kind::Table(table), span));
        }
        Some(match name {
            _ if package != "pulumi" => return None,
            "Config" => {
                let namespace = self.argument(arguments, 0, "name").filter(|it| !it.is_null());
                let namespace = namespace.map_or(Some(self.project.name.clone()), |it| it.as_key());
                self.object(Role::Config { namespace }, Vec::new(), span)
            }
            "get_project" | "getProject" => Val::str(&self.project.name, span),
            "get_stack" | "getStack" => {
                self.program.reads_config = true;
                Val::data(self.stack.name(&mut self.symbols, span))
            }
            "output" | "from_input" | "unsecret" => first,
            "all" => {
                let gathered = match arguments.named {
                    Some(_) => Val::new(Kind::Table(self.keywords(arguments, Role::Object)), span),
                    None if self.is_python() => self.heap.list(arguments.positional.clone(), span),
                    None => first,
                };
                let flow = self.flow_of([&gathered]);
                gathered.carrying(&flow)
            }
            "concat" => self.concatenate(&arguments.positional, span),
            "format" => {
                let rest = arguments.positional.iter().skip(1).cloned().collect();
                self.format(&first, &Arguments { positional: rest, ..arguments.clone() })?
            }
            "json_dumps" | "jsonStringify" => self.serialize(&first, span),
            "merge" | "mergeOptions" => self.merge_options(&first, &arguments.at(1), span),
            "FileAsset" => self.object(Role::Object, vec![("path".into(), span, first)], span),
            "StringAsset" => self.object(Role::Object, vec![("text".into(), span, first)], span),
            "export" => Val::null(span),
            _ => return None,
        })
    }

    fn standard_call(&mut self, path: &str, arguments: &Arguments) -> Option<Val> {
        let (span, first) = (arguments.span, arguments.at(0));
        let path = path.strip_prefix("builtins.").or(path.strip_prefix("os.")).unwrap_or(path);
        Some(match path {
            "require" | "import" => self.import(first.as_str()?, span),
            "path.join" | "path.resolve" | "pathlib.Path" => self.join_paths(&arguments.positional, span),
            "path.abspath" | "path.realpath" | "Promise.all" | "Promise.resolve" | "Object.freeze" => first,
            UNLESS_TEXT if first.as_data().and_then(Text::of).is_some() => Val::unknown(first.flow, span),
            UNLESS_TEXT => first,
            "typing.cast" => arguments.at(1),
            "path.dirname" => self.member(&first, "parent", span),
            "path.basename" if arguments.positional.len() == 1 => self.member(&first, "name", span),
            "getcwd" | "process.cwd" | "pathlib.Path.cwd" => Self::path_value(&self.project.program_folder, span),
            "open"
                if self
                    .argument(arguments, 1, "mode")
                    .is_some_and(|it| !matches!(it.as_str(), Some("r" | "rt" | "rb"))) =>
            {
                return None;
            }
            "open" | "fs.readFileSync" | "fs.promises.readFile" => self.read_file(&first, span),
            "glob.glob" | "glob.sync" | "glob.globSync" => self.glob(first.as_str()?, span),
            "listdir" | "fs.readdirSync" => {
                let entries = self.cx.reader.list(&self.project.program_folder.join(first.as_str()?));
                let names = entries.iter().map(|it| Val::str(&it.name.to_string_lossy(), span)).collect();
                (!entries.is_empty()).then(|| self.heap.list(names, span))?
            }
            "yaml.safe_load" | "yaml.load" | "yaml.parse" | "json.load" | "json.loads" | "JSON.parse" => {
                let documents = self.deserialize(&first)?;
                self.heap.table_of(&documents)?.items.first()?.clone().carrying(&first.flow)
            }
            "yaml.safe_load_all" | "yaml.load_all" | "yaml.loadAll" => self.deserialize(&first)?,
            "yaml.dump" | "yaml.safe_dump" | "yaml.stringify" | "json.dumps" | "JSON.stringify" => {
                self.serialize(&first, span)
            }
            "textwrap.dedent" => {
                Val::data(Value::text(dedent(&*Text::of(first.as_data()?)?), span)).carrying(&first.flow)
            }
            "str" | "String" => self.concatenate(&[first], span),
            "bool" | "Boolean" => super::expressions::verdict(self.truth(&first), span),
            "len" => self.length(first.as_table()?, span),
            "getattr" if first.as_table().is_some() => {
                let found = self.index(&first, &arguments.at(1), span);
                if found.is_null() { arguments.at(2) } else { found }
            }
            "list" | "tuple" | "set" | "sorted" | "reversed" | "Array.from" | "Set"
                if arguments.positional.len() < 2 =>
            {
                let list = self.heap.add(Role::List);
                self.spread(list, &first);
                Val::new(Kind::Table(list), span)
            }
            "dict" | "Map" | "copy.copy" | "copy.deepcopy" | "Object.assign" | "types.SimpleNamespace" => {
                if self.heap.table_of(&first).is_some_and(|it| it.is_list()) {
                    return None;
                }
                let table = first
                    .as_table()
                    .filter(|_| path == "Object.assign")
                    .unwrap_or_else(|| self.keywords(arguments, Role::Object));
                let keywords = arguments.named.map(|it| Val::new(Kind::Table(it), span));
                arguments.positional.iter().chain(&keywords).for_each(|it| self.spread(table, it));
                Val::new(Kind::Table(table), span)
            }
            "Object.keys" | "Object.values" | "Object.entries" => self.listed(&first, &path["Object.".len()..], span),
            "enumerate" => {
                let (items, None) = self.iterate(&first) else { return None };
                let pairs = (0..)
                    .zip(items)
                    .map(|(index, it)| self.heap.list(vec![Val::data(Value::int(index, span)), it], span));
                let pairs = pairs.collect();
                self.heap.list(pairs, span)
            }
            "range" if arguments.positional.len() == 1 => {
                let count = first.as_data()?.as_int().filter(|it| (0..=MOST_ROUNDS).contains(it))?;
                self.heap.list((0..count).map(|it| Val::data(Value::int(it, span))).collect(), span)
            }
            "print" | "console.log" => Val::null(span),
            _ => return None,
        })
    }

    /// As the SDKs do it: the second wins, and lists of dependencies add up.
    pub(super) fn merge_options(&mut self, first: &Val, second: &Val, span: Span) -> Val {
        let merged = self.heap.add(if self.is_python() { Role::Arguments } else { Role::Object });
        for key in ["parent", "provider", "version", "dependsOn", "providers", "transformations", "transforms"] {
            let (ours, theirs) = (self.member(first, key, span), self.member(second, key, span));
            let value = match (ours.is_null(), theirs.is_null()) {
                (_, true) => ours,
                (true, _) => theirs,
                _ if matches!(key, "parent" | "provider" | "version") => theirs,
                _ => self.heap.list(vec![ours, theirs], span),
            };
            self.heap[merged].set(key, span, value);
        }
        Val::new(Kind::Table(merged), span)
    }

    /// An output of a resource, or the result of one of its methods.
    pub(super) fn output(&mut self, id: kubestage_model::UnitId, name: &str, span: Span) -> Val {
        use crate::pulumi::types::{Expansion, Source, Type, schema_name};
        let declaration = self.program.get(id);
        match (&declaration.of_type, name) {
            (Type::Component, "registerOutputs" | "register_outputs") => return Val::null(span),
            (Type::Component, "urn") => return Val::unknown(Flow::to(Target::Objects(id)), span),
            (Type::Component, _) => return if self.is_python() { Val::lost(span) } else { Val::null(span) },
            // Only a Chart sets it.
            (Type::Bundle(source, Expansion::Sdk), "ready") if *source != Source::Chart => return Val::null(span),
            (Type::Bundle(_, Expansion::Sdk), _) => {
                return Val::unknown(Flow::to(Target::Objects(id)), span);
            }
            _ => {}
        }
        let (value, preview) = declaration.output(id, &schema_name(name), span, &mut self.symbols);
        let flow = Flow { preview, ..Flow::to(Target::Resource(id)) };
        self.import_data(&value, &Role::Output).carrying(&flow)
    }

    fn import_data(&mut self, value: &Value, role: &Role) -> Val {
        let first = self.heap.next_id();
        let imported = if self.fuel > 0 { self.heap.import(value, role) } else { Val::lost(value.span) };
        self.afford(self.heap.next_id().0 - first.0);
        imported
    }

    pub(super) fn join_paths(&mut self, parts: &[Val], span: Span) -> Val {
        match parts.iter().map(Val::as_str).collect::<Option<PathBuf>>() {
            Some(path) if self.afford(path.as_os_str().len() / BYTES_PER_STEP) => Self::path_value(&path, span),
            _ => Val::unknown(self.flow_of(parts), span),
        }
    }

    pub(super) fn read_file(&mut self, path: &Val, span: Span) -> Val {
        let file = path.as_str().and_then(|it| self.cx.reader.read(&self.project.program_folder.join(it)).ok());
        let file = file.filter(|it| self.afford(it.text.len() / BYTES_PER_STEP));
        Val::data(file.map_or(Value::unknown(span), |it| Value::text(it.to_text(), span))).carrying(&path.flow)
    }

    pub(super) fn glob(&mut self, pattern: &str, span: Span) -> Val {
        let paths: Vec<Val> =
            self.cx.glob(&self.project.program_folder, pattern).iter().map(|it| Val::str(it, span)).collect();
        // The files may be made just before the program runs.
        if paths.is_empty() { Val::unknown(Flow::default(), span) } else { self.heap.list(paths, span) }
    }

    fn serialize(&mut self, value: &Val, span: Span) -> Val {
        let (mut text, mut flow) = (Text::default(), Flow::default());
        text.push_json(&self.export(value, &mut flow));
        self.afford(text.len() / BYTES_PER_STEP);
        Val::data(Value::text(text, span)).carrying(&flow)
    }

    /// A list of the documents in a text.
    fn deserialize(&mut self, text: &Val) -> Option<Val> {
        let source = Text::of(text.as_data()?).filter(|it| self.afford(it.len() / BYTES_PER_STEP))?;
        let documents = self.cx.memo(&*source, |_| yaml::parse(&source, Dialect::Kubectl));
        let values =
            documents.iter().map(|it| if it.error.is_some() { Value::unknown(it.span) } else { it.value.clone() });
        Some(
            self.import_data(&Value::list(values.filter(|it| !it.is_null()), text.span), &Role::Object)
                .carrying(&text.flow),
        )
    }
}

fn dedent(text: &Text) -> Text {
    let lines = || text.as_str().split_inclusive('\n');
    let indentation = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let common = lines().filter(|it| !it.trim().is_empty()).map(indentation).min().unwrap_or(0);
    let mut result = Text::default();
    lines().for_each(|line| result.push_text(&text.part(&line[common.min(indentation(line))..])));
    result
}
