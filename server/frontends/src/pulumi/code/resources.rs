//! Turns the call of a resource's constructor into a declaration.

use std::sync::Arc;

use kubestage_model::UnitId;
use kubestage_syntax::{Data, Entry, Span, Value};
use smol_str::SmolStr;

use super::Interpreter;
use super::calls::Arguments;
use super::heap::{Kind, Role, TableId, Val};
use super::modules::GENERATED;
use super::tree::Call;
use crate::pulumi::declaration::{Declaration, Flow, MOST_RESOURCES, Options, Target, with_ignored_spec};
use crate::pulumi::types::{Expansion, MISSING, Source, Type, is_api_version, schema_name};

/// Where and how a declaration is written.
pub struct Site {
    pub call: Option<Arc<Call>>,
    /// Where the options stand among the arguments. `None` where Python needs the keyword.
    pub options_position: Option<usize>,
    pub properties: Val,
    /// The innermost branch of an `if` that leads to it.
    pub branch: Option<Span>,
}

impl Interpreter<'_> {
    pub(super) fn is_resource_class(&self, path: &str, arguments: &Arguments) -> bool {
        const NOT_RESOURCES: [&str; 4] = ["Asset", "Archive", "Error", "Exception"];
        let (package, name) = (path.split('.').next().unwrap_or_default(), path.rsplit('.').next().unwrap_or_default());
        let last = self.argument(arguments, if self.is_python() { usize::MAX } else { 2 }, "opts");
        let has_options = last.as_ref().and_then(|it| self.heap.table_of(it)).is_some_and(|options| {
            ["dependsOn", "parent", "provider", "providers"].iter().any(|key| options.get(key).is_some())
        });
        let is_sdk = match package {
            "pulumi" => name.ends_with("Resource") || name == "StackReference",
            MISSING => return name.starts_with(char::is_uppercase) && Type::of_class(path) != Type::Foreign,
            _ => package.starts_with("pulumi") || package == GENERATED || path.split('.').any(is_api_version),
        };
        name.starts_with(char::is_uppercase)
            && !NOT_RESOURCES.iter().any(|it| name.ends_with(it))
            && (is_sdk || has_options)
    }

    /// `Class.get(name, id, options)`, which reads an object that exists.
    pub(super) fn declare_read(&mut self, class: &str, arguments: Arguments) -> Val {
        let (span, of_type) = (arguments.span, self.type_of(class));
        let flow = self.opaque_call(&arguments, &Flow::default()).flow;
        let properties = Val::unknown(flow, span);
        let name = self.argument(&arguments, 0, "resource_name").unwrap_or(Val::null(span));
        let options = self.argument(&arguments, 2, "opts").unwrap_or(Val::null(span));
        let of_type = if matches!(of_type, Type::Typed(_)) { of_type } else { Type::Foreign };
        let site =
            Site { call: arguments.call, options_position: Some(2), properties, branch: self.branches.last().copied() };
        let declared = self.add_declaration(of_type, &name, &options, site, true, span);
        declared.map_or(Val::lost(span), |id| Val::new(Kind::Resource(id), span))
    }

    /// `instance` is given where a class of the program extends the one at `path`.
    pub(super) fn declare(
        &mut self,
        path: &str,
        mut arguments: Arguments,
        instance: Option<TableId>,
    ) -> Option<UnitId> {
        let mut of_type = self.type_of(path);
        // These take a type token first.
        let takes_token =
            path.starts_with("pulumi.") && (path.ends_with("ComponentResource") || path.ends_with("CustomResource"));
        if takes_token && !arguments.positional.is_empty() {
            let token = arguments.positional.remove(0);
            if of_type != Type::Component {
                of_type = token.as_str().map_or(Type::Unseen(SmolStr::default()), Type::of_token);
            }
        }
        let (properties, options, position) = match self.is_python() {
            true => self.python_arguments(&of_type, &arguments, takes_token),
            false => (arguments.at(1), arguments.at(2), Some(2)),
        };
        let name = ["resource_name", "release_name", "name"].iter().find_map(|it| self.argument(&arguments, 0, it));
        // A component's place is where the program makes it, rather than the call of `super`.
        let construction = self.frames.iter().find(|it| instance.is_some() && it.receiver == instance);
        let outer_call = construction.and_then(|it| Some(it.caller.as_ref()?.0.clone()));
        let span = outer_call
            .as_ref()
            .or(arguments.call.as_ref())
            .map_or(arguments.span, |it| it.span.at_start().to(it.callee.span));
        let call = if instance.is_some() { outer_call } else { arguments.call };
        let site = Site { call, options_position: position, properties, branch: self.branches.last().copied() };
        let id = self.add_declaration(
            of_type,
            &name.unwrap_or(Val::null(span)),
            &options,
            site,
            path.ends_with("Patch"),
            span,
        )?;
        if self.wanted_edge.is_some_and(|(from, _)| from == id) {
            self.found_edge = self.find_edge_site(instance.is_none());
        }
        Some(id)
    }

    fn type_of(&self, path: &str) -> Type {
        let generated = || {
            let mut segments = path.strip_prefix(GENERATED)?.split('.').skip(1);
            let first = self.modules.generated.get(segments.next()?.parse::<usize>().ok()?)?;
            let stem = first.parent()?.join(segments.collect::<std::path::PathBuf>());
            let name = stem.file_name()?.to_str()?.to_lowercase();
            let is_its_file =
                |it: &str| it.split('.').next().is_some_and(|it| it.replace('_', "").to_lowercase() == name);
            let entries = self.cx.reader.list(stem.parent()?);
            let entry = entries.iter().find(|it| it.name.to_str().is_some_and(is_its_file))?;
            let file = self.first_file([stem.with_file_name(&entry.name)])?;
            let mut strings = file
                .text
                .split(['\'', '"'])
                .filter(|it| it.matches(':').count() == 2 && !it.contains(char::is_whitespace));
            strings.find(|it| it.to_lowercase().ends_with(&format!(":{name}"))).map(Type::of_token)
        };
        match generated().unwrap_or_else(|| Type::of_class(path)) {
            // A class of a package that Pulumi did not generate may be a component that installs anything.
            Type::Foreign if !path.starts_with("pulumi") && !path.starts_with(GENERATED) => {
                Type::Unseen(path.replace('_', "-").into())
            }
            known => known,
        }
    }

    /// The properties, the options, and the position of the options.
    fn python_arguments(
        &mut self,
        of_type: &Type,
        arguments: &Arguments,
        takes_token: bool,
    ) -> (Val, Val, Option<usize>) {
        let span = arguments.span;
        let is_options = |it: &Val| {
            self.heap
                .table_of(it)
                .is_some_and(|it| ["dependsOn", "parent", "provider"].iter().any(|key| it.get(key).is_some()))
        };
        let parameters: &[&str] = match of_type {
            _ if takes_token => &["props", "opts"],
            Type::CustomResource => &["api_version", "kind", "spec", "metadata", "opts"],
            Type::Bundle(Source::ConfigFile, Expansion::Sdk) => &["file", "opts", "transformations"],
            Type::Bundle(Source::ConfigGroup, Expansion::Sdk) => &["files", "yaml", "opts", "transformations"],
            Type::Bundle(Source::Directory, Expansion::Sdk) => &["directory", "opts", "transformations"],
            Type::Bundle(Source::Chart, Expansion::Sdk) => &["config", "opts"],
            Type::StackReference => &["stack_name", "opts"],
            _ if arguments.positional.get(1).is_some_and(is_options) => &["opts"],
            _ => &["args", "opts"],
        };
        let table = self.keywords(arguments, Role::Arguments);
        for (parameter, value) in parameters.iter().zip(arguments.positional.iter().skip(1)) {
            self.heap[table].set(parameter, value.span, value.clone());
        }
        let mut take = |key: &str| {
            let position = self.heap[table].entries.iter().position(|(name, ..)| name == key)?;
            Some(self.heap[table].entries.remove(position).2)
        };
        let options = take("opts");
        let whole = ["args", "config", "props"].into_iter().find_map(&mut take).filter(|it| !it.is_null());
        let renamed = [("stackName", "name"), ("fileId", "file")].map(|(old, new)| (new, take(old)));
        ["resourceName", "releaseName"].into_iter().for_each(|key| drop(take(key)));
        renamed.into_iter().for_each(|(key, value)| drop(value.map(|it| self.heap[table].set(key, span, it))));
        let may_hide = arguments.is_open || self.heap[table].open.is_some();
        let options = options.unwrap_or_else(|| if may_hide { Val::lost(span) } else { Val::null(span) });
        let position = parameters.iter().position(|it| *it == "opts").map(|it| it + 1);
        (whole.unwrap_or(Val::new(Kind::Table(table), span)), options, position)
    }

    fn add_declaration(
        &mut self,
        of_type: Type,
        name: &Val,
        options: &Val,
        site: Site,
        is_read: bool,
        span: Span,
    ) -> Option<UnitId> {
        if self.sites.len() == MOST_RESOURCES {
            self.program.give_up(span, "the program has too many resources");
            return None;
        }
        let mut inputs = self.awaited.clone();
        let mut properties = self.export(&site.properties, &mut inputs);
        if self.is_python() && of_type.is_kubernetes() {
            properties = with_schema_names(&properties, &of_type);
        }
        let ignored = self.member(options, "ignoreChanges", span);
        let properties = with_ignored_spec(properties, &self.export(&ignored, &mut Flow::default()));
        let mut options = self.options(options, span);
        options.is_transformed |=
            properties.get("transformations").is_some_and(|it| it.as_list().is_none_or(|it| !it.is_empty()));
        let name =
            name.as_data().and_then(kubestage_model::Name::of).map_or("(unnamed)".into(), |it| it.to_string().into());
        let (id, condition) = (self.program.next_id(), self.condition);
        self.program.declarations.push(Declaration {
            name,
            span,
            of_type,
            properties,
            inputs,
            options,
            condition,
            is_read,
        });
        self.sites.push(site);
        Some(id)
    }

    fn options(&mut self, written: &Val, span: Span) -> Options {
        let mut option = |key| self.member(written, key, span);
        let [depends_on, parent, provider, providers, version, transformations, transforms] =
            ["dependsOn", "parent", "provider", "providers", "version", "transformations", "transforms"]
                .map(&mut option);
        let mut options = Options {
            depends_on: self.resources_in(&depends_on),
            version: version.as_data().filter(|it| !it.is_null()).cloned(),
            is_transformed: [transformations, transforms]
                .iter()
                .any(|it| self.heap.table_of(it).is_some_and(|it| !it.items.is_empty())),
            ..Options::default()
        };
        let mut parents = self.resources_in(&parent);
        options.parent = parents.after.pop().map(Target::id);
        options.depends_on.add(&parents);
        for (holder, is_list) in [(provider, false), (providers, true)] {
            let flow = self.resources_in(&holder);
            // A cluster's component has a provider among its outputs.
            let is_output = !is_list && holder.as_data().is_some();
            let is_ours = |id: &UnitId| is_output || self.program.get(*id).of_type == Type::Provider;
            options.provider = options.provider.or(flow.after.iter().map(|it| it.id()).find(is_ours));
            options.depends_on.is_lost |= flow.is_lost;
        }
        options
    }

    /// What a value that should hold resources leads to. An unknown in it that carries nothing may be anything.
    fn resources_in(&mut self, value: &Val) -> Flow {
        let mut flow = self.flow_of([value]);
        let mut pending = vec![(value.clone(), false)];
        while let Some((value, is_carried)) = pending.pop().filter(|_| self.afford(1)) {
            let is_carried = is_carried || !value.flow.after.is_empty();
            match &value.kind {
                _ if self.heap.resource_of(&value).is_some() => {}
                Kind::Either(all) => pending.extend(all.iter().map(|it| (it.clone(), is_carried))),
                Kind::Table(id) => {
                    flow.is_lost |= matches!(self.heap[*id].role, Role::Instance { .. });
                    pending.extend(self.heap[*id].members().map(|it| (it.clone(), is_carried)));
                }
                Kind::Data(data) => flow.is_lost |= data.is_unknown() && !is_carried,
                Kind::Unset { .. } => {}
                _ => flow.is_lost = true,
            }
        }
        flow
    }
}

/// Python's SDK renames the keys of a plain dictionary too, where its schema has a type for it.
fn with_schema_names(properties: &Value, of_type: &Type) -> Value {
    const FREE_FORM: [&str; 12] = [
        "annotations",
        "binaryData",
        "data",
        "default",
        "labels",
        "matchLabels",
        "nodeSelector",
        "objs",
        "parameters",
        "stringData",
        "values",
        "volumeAttributes",
    ];
    fn renamed(value: &Value, keeps_keys: bool, is_free: &impl Fn(&str) -> bool) -> Value {
        let entry = |it: &Entry| {
            let key = if keeps_keys { it.key.clone() } else { schema_name(&it.key) };
            let names_fields = !keeps_keys && key == "properties";
            let value =
                if !keeps_keys && is_free(&key) { it.value.clone() } else { renamed(&it.value, names_fields, is_free) };
            Entry { key, value, ..*it }
        };
        match &value.data {
            Data::Map(entries) => Value::map(entries.iter().map(entry), value.span).opened(value.open),
            Data::List(items) => {
                Value::list(items.iter().map(|it| renamed(it, false, is_free)), value.span).opened(value.open)
            }
            _ => value.clone(),
        }
    }
    renamed(properties, false, &|key| FREE_FORM.contains(&key) || (key == "spec" && *of_type == Type::CustomResource))
}
