//! What can be read from a resource, a data source or a registry module that does not exist yet, and when it is known.

use kubestage_kinds::Gvk;
use kubestage_syntax::{Entry, Late, Span, Text, Value};

use super::blocks::nested;
use super::config::Kind;
use super::eval::{Cause, Evaluator, OTHER_KEYS, UNKNOWN_KEY, convert, deep_late, split_documents};
use super::instances::{Evaluation, Instance, Site};
use super::tree::{Callee, Place};

impl Evaluation<'_> {
    /// The attributes of one instance, from its `arguments`.
    pub fn attributes(&self, site: Site, arguments: &Value) -> Value {
        let declaration = self.tree.declaration(site.place);
        let (type_name, span) = (declaration.type_name(), declaration.header);
        let late = match declaration.kind {
            // The attribute that is read may be the one that is half typed.
            _ if declaration.block.is_broken => None,
            Kind::Resource => Some(self.late_from(site.place)),
            Kind::Data => self.postponed_by(site.place).map(|it| self.late_from(it)).or_else(|| deep_late(arguments)),
            _ => None,
        };
        // The name is that of the declaration alone, so it holds only where there is one instance.
        let is_single = declaration.repetition().is_none();
        let opaque = if is_single {
            self.session.named_unknown(&format!("{}.{}", site.module, declaration.address), span)
        } else {
            Value::unknown(span)
        };
        let (computed, others) = match declaration.kind {
            Kind::Resource if is_kubernetes(type_name) => {
                (self.computed_by_kubernetes(type_name, arguments, late), opaque)
            }
            Kind::Resource if type_name == "terraform_data" => (
                Vec::from_iter(arguments.get("input").map(|input| ("output", input.clone().delayed(late)))),
                opaque.delayed(late),
            ),
            Kind::Data => {
                let results = self.results(type_name, arguments, span).into_iter();
                (results.map(|(key, value)| (key, value.delayed(late))).collect(), opaque.delayed(late))
            }
            _ => (Vec::new(), opaque.delayed(late)),
        };
        // The provider fills in what is null, and adds to nested blocks.
        let configured = arguments.entries().iter().map(|entry| {
            let is_block = declaration.block.body.attribute(&entry.key).is_none();
            let value = match entry.value.as_list() {
                _ if entry.value.is_null() => Value::unknown(entry.value.span),
                Some(blocks) if is_block => {
                    Value::list(blocks.iter().map(|it| it.clone().opened(true)), span).opened(entry.value.open)
                }
                _ => entry.value.clone(),
            };
            Entry { value, ..entry.clone() }
        });
        let computed = computed.into_iter().chain([(OTHER_KEYS, others)]).map(|(key, value)| Entry::new(key, value));
        Value::map(configured.chain(computed), span).opened(true)
    }

    /// The outputs of a module that is not on disk.
    pub fn absent_outputs(&self, call: Site, instance: &Instance) -> Value {
        let declaration = self.tree.declaration(call.place);
        let opaque = self
            .session
            .named_unknown(&format!("{}.{}[{}]", call.module, declaration.address, instance.key), declaration.header);
        let late_outputs = match self.tree.callee(call.place) {
            Some(Callee::Absent { known: Some(known), .. }) => known.unknown_outputs.as_slice(),
            _ => &[],
        };
        let switch = declaration.block.body.expr("create").or(declaration.block.body.expr("create_eks"));
        let creates = switch
            .is_none_or(|switch| convert::boolean(&self.within(call, instance, |it| it.eval(switch))) == Some(true));
        let late = creates.then(|| self.late_from(call.place));
        let outputs =
            late_outputs.iter().map(|name| Entry::new(name, Value::unknown(declaration.header).delayed(late)));
        Value::map(outputs.chain([Entry::new(OTHER_KEYS, opaque)]), declaration.header).opened(true)
    }

    /// The resource for whose sake a data source is read only while applying: one that it refers to directly,
    /// or that its `depends_on` or that of a module around it leads to.
    pub fn postponed_by(&self, data: Place) -> Option<Place> {
        let tree = self.tree;
        let is_created = |place: Place| {
            let is_managed = tree.declaration(place).kind == Kind::Resource
                || matches!(tree.callee(place), Some(Callee::Absent { .. }));
            is_managed && self.presence(place).is_ok()
        };
        let mut direct =
            tree.declaration(data).references.iter().filter_map(|reference| tree.find(data.node, &reference.address));
        direct.find(|place| tree.declaration(*place).kind == Kind::Resource && is_created(*place)).or_else(|| {
            let awaited = tree.calls_above(data.node).chain([data]).flat_map(|holder| {
                let explicit =
                    tree.declaration(holder).references.iter().filter(|reference| reference.argument == "depends_on");
                explicit.filter_map(move |reference| tree.target(holder.node, reference))
            });
            tree.search(awaited, |place| tree.declaration(place).kind != Kind::Resource, is_created)
        })
    }

    pub fn late_from(&self, place: Place) -> Late {
        self.session.late(Cause { source: Some(self.tree.unit(place)), read_at: None })
    }

    fn computed_by_kubernetes(
        &self,
        type_name: &str,
        arguments: &Value,
        late: Option<Late>,
    ) -> Vec<(&'static str, Value)> {
        let span = arguments.span;
        let pending = || Value::unknown(span).delayed(late);
        let or_unknown = |value: Option<&Value>| value.cloned().unwrap_or(Value::unknown(span));
        let namespace_in = |holder: &Value| holder.lookup(["namespace"]).unwrap_or(Value::str("default", span));
        let with_server_fields = |metadata: &Value| {
            let filled =
                ["uid", "resource_version", "resourceVersion", "generation"].map(|key| Entry::new(key, pending()));
            Value::map(metadata.entries().iter().cloned().chain(filled), span).opened(true)
        };
        let mut computed = vec![("id", pending()), ("uid", pending()), ("status", pending())];
        match type_name {
            "helm_release" => {
                let namespace = namespace_in(arguments);
                let metadata =
                    [Entry::new("name", or_unknown(arguments.get("name"))), Entry::new("namespace", namespace.clone())];
                computed.extend([("namespace", namespace), ("status", Value::str("deployed", span))]);
                computed.push(("metadata", Value::map(metadata, span).opened(true).delayed(late)));
            }
            "kubernetes_manifest" => {
                let manifest = or_unknown(arguments.get("manifest"));
                let metadata = with_server_fields(&or_unknown(manifest.get("metadata")))
                    .with_entry(Entry::new("labels", pending()));
                computed.push(("object", manifest.with_entry(Entry::new("metadata", metadata)).opened(true)));
            }
            "kubectl_manifest" => {
                let body = or_unknown(arguments.get("yaml_body"));
                let object = Text::of(&body).and_then(|text| split_documents(&self.session, &text).into_iter().next());
                let at = |path: &[&str]| {
                    or_unknown(object.as_ref().and_then(|(_, object)| object.dig(path))).delayed(body.late)
                };
                let namespace =
                    arguments.lookup(["override_namespace"]).unwrap_or_else(|| at(&["metadata", "namespace"]));
                computed.extend([("name", at(&["metadata", "name"])), ("namespace", namespace)]);
                computed.extend([("kind", at(&["kind"])), ("api_version", at(&["apiVersion"]))]);
            }
            _ => {
                let metadata = or_unknown(nested(arguments, "metadata").first());
                let name = metadata.lookup(["name"]).unwrap_or_else(pending);
                if type_name.starts_with("kubernetes_namespace") {
                    computed.push(("id", name.clone().delayed(late)));
                }
                let metadata =
                    with_server_fields(&metadata).with_entry(Entry::new("namespace", namespace_in(&metadata)));
                computed.push(("metadata", Value::list([metadata.with_entry(Entry::new("name", name))], span)));
                if let [spec] = nested(arguments, "spec")
                    && matches!(type_name, "kubernetes_service" | "kubernetes_service_v1")
                {
                    let address = spec.lookup(["cluster_ip"]).unwrap_or_else(pending);
                    computed.push((
                        "spec",
                        Value::list([spec.with_entry(Entry::new("cluster_ip", address)).opened(true)], span),
                    ));
                }
            }
        }
        computed
    }

    /// What the data sources that read local files give.
    fn results(&self, type_name: &str, arguments: &Value, span: Span) -> Vec<(&'static str, Value)> {
        let session = &self.session;
        let read = |path: &str| Some(Value::text(session.cx.reader.read(&session.path(path)).ok()?.to_text(), span));
        let matches = || Some(session.cx.glob(&session.folder, &arguments.str_at(&["pattern"])?.replace("**", "*")));
        let variables = ["vars", "sensitive_vars"].map(|key| arguments.lookup([key]).unwrap_or(Value::map([], span)));
        let is_open = variables.iter().any(|it| it.open || it.is_unknown());
        let variables = Value::map(variables.iter().flat_map(Value::entries).cloned(), span).opened(is_open);
        let render =
            |template: &Value| Some(Evaluator::new(session, &()).render_text(&*Text::of(template)?, &variables, span));
        let results = match type_name {
            "kubectl_file_documents" => {
                arguments.get("content").map(|content| self.documents(std::slice::from_ref(content), span))
            }
            "kubectl_path_documents" => matches().map(|paths| {
                let is_plain = arguments.get("disable_template").and_then(convert::boolean) == Some(true);
                let content =
                    |path: &String| read(path).and_then(|text| if is_plain { Some(text) } else { render(&text) });
                self.documents(
                    &paths.iter().map(|path| content(path).unwrap_or(Value::unknown(span))).collect::<Vec<_>>(),
                    span,
                )
            }),
            "kubectl_filename_list" => matches().map(|paths| {
                let list =
                    |part: fn(&str) -> &str| Value::list(paths.iter().map(|path| Value::str(part(path), span)), span);
                vec![
                    ("matches", list(|path| path)),
                    ("basenames", list(|path| path.rsplit('/').next().unwrap_or(path))),
                ]
            }),
            "local_file" | "local_sensitive_file" => {
                arguments.str_at(&["filename"]).and_then(read).map(|it| vec![("content", it)])
            }
            "template_file" => arguments.get("template").and_then(render).map(|it| vec![("rendered", it)]),
            _ => None,
        };
        results.unwrap_or_default()
    }

    /// The documents of the texts, as a list and by their paths in the API.
    fn documents(&self, texts: &[Value], span: Span) -> Vec<(&'static str, Value)> {
        let texts: Vec<Text> = texts.iter().filter_map(|text| Some(Text::of(text)?.into_owned())).collect();
        let documents: Vec<(Text, Value)> =
            texts.iter().flat_map(|text| split_documents(&self.session, text)).collect();
        let is_open = documents.iter().any(|(_, object)| object.is_unknown());
        let entries: Vec<Entry> = (documents.into_iter().enumerate())
            .map(|(position, (text, object))| {
                Entry::new(
                    api_path(&object).unwrap_or_else(|| format!("{UNKNOWN_KEY}{position}")),
                    Value::text(text, object.span),
                )
            })
            .collect();
        let list = Value::list(entries.iter().map(|entry| entry.value.clone()), span);
        vec![("documents", list.opened(is_open)), ("manifests", Value::map(entries, span).opened(is_open))]
    }
}

/// The providers whose resources we know attribute by attribute.
fn is_kubernetes(type_name: &str) -> bool {
    type_name.starts_with("kubernetes_") || matches!(type_name, "helm_release" | "kubectl_manifest")
}

fn api_path(object: &Value) -> Option<String> {
    let (gvk, name) = (Gvk::of(object)?, object.str_at(&["metadata", "name"])?);
    let namespace = match object.lookup(["metadata", "namespace"]) {
        Some(namespace) => format!("/namespaces/{}", namespace.as_str()?),
        None => String::new(),
    };
    let (root, kind) = (if gvk.name.group.is_empty() { "api" } else { "apis" }, gvk.name.kind.to_lowercase());
    Some(format!(
        "/{root}/{}{namespace}/{kind}{}/{name}",
        gvk.api_version(),
        if kind.ends_with('s') { "es" } else { "s" }
    ))
}
