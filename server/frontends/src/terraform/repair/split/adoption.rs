//! Lets a new root take over each moved object if the cluster has it, and create it if not.
//! A plain `import` fails on an empty cluster, so each one is gated on a data source that looks for the object.

use kubestage_kinds::{Gvk, Scope};
use kubestage_model::Object;
use kubestage_syntax::hcl::{Body, Expr, ExprKind, edit};
use kubestage_syntax::{Span, Value};

use super::{Refusal, Split};
use crate::terraform::blocks::nested;
use crate::terraform::config::{Kind, is_json};
use crate::terraform::repair::editor::unused_name;
use crate::terraform::resources::kind_of_typed;
use crate::terraform::tree::{Callee, Place};

const ADOPTION_FILE: &str = "adoption.tf";
const NOTE: &str = "# Adopts the objects that an earlier stage used to manage, where the cluster has them.\n\
                    # This file can go once every workspace has applied it.";
/// Making these again changes nothing outside the state; `kubectl_manifest` applies over what is there.
const MADE_AGAIN: [&str; 4] = ["kubectl_manifest", "null_resource", "terraform_data", "time_sleep"];

/// Each part is an HCL expression.
struct Identity {
    api_version: String,
    kind: String,
    namespace: Option<String>,
    name: String,
}

/// An import, of one instance or of all those that `repetition` makes.
struct Adoption {
    address: String,
    /// `count` or `for_each`, and its expression.
    repetition: Option<(String, String)>,
    identity: Identity,
}

impl Split<'_> {
    pub(super) fn adopt(&mut self, stage: usize) -> Result<(), Refusal> {
        let tree = self.editor.tree;
        let with_contents =
            |place: Place| tree.callee_node(place).into_iter().flat_map(|node| tree.places_below(node)).chain([place]);
        let (mut blocks, mut names) = (Vec::new(), Vec::new());
        for place in self.layout.of_stage(stage).into_iter().flat_map(with_contents) {
            for adoption in self.adoptions(stage, place)? {
                let is_taken = |name: &str| {
                    names.iter().any(|it| it == name)
                        || tree.find(0, &format!("data.kubernetes_resources.{name}")).is_some()
                };
                let name = unused_name(&format!("existing_{}", tree.declaration(place).name()), is_taken);
                blocks.push(gated_import(
                    &name,
                    self.gate_provider(stage, place)?,
                    tree.declaration(place).type_name(),
                    &adoption,
                ));
                names.push(name);
            }
        }
        if !blocks.is_empty() {
            self.stages[stage].additions.push((0, ADOPTION_FILE, format!("{NOTE}\n\n{}", blocks.join("\n\n"))));
        }
        Ok(())
    }

    fn adoptions(&self, stage: usize, place: Place) -> Result<Vec<Adoption>, Refusal> {
        let (tree, declaration) = (self.editor.tree, self.editor.tree.declaration(place));
        let (name, type_name) = (&self.run[tree.unit(place)].name, declaration.type_name());
        let refuse = |why: &str| Err(Refusal(format!("`{name}` would have to move, and {why}")));
        match declaration.kind {
            Kind::Module if matches!(tree.callee(place), Some(Callee::Absent { .. })) => {
                refuse("we cannot see what is in it")
            }
            Kind::Resource
                if declaration.block.body.blocks_of("provisioner").next().is_some()
                    && MADE_AGAIN.contains(&type_name) =>
            {
                refuse("its provisioner would run again")
            }
            Kind::Resource if MADE_AGAIN.contains(&type_name) => Ok(Vec::new()),
            Kind::Resource
                if matches!(type_name, "kubernetes_manifest" | "helm_release")
                    || kind_of_typed(type_name).is_some() =>
            {
                let as_written = self.as_written(stage, place).map(|adoption| vec![adoption]);
                as_written
                    .or_else(|| self.as_evaluated(place))
                    .map_or_else(|| refuse("its name cannot be worked out, so it cannot be adopted"), Ok)
            }
            Kind::Resource => refuse("a new root cannot adopt it"),
            _ => Ok(Vec::new()),
        }
    }

    /// From the resource's own expressions, which then hold for every workspace and set of variables.
    fn as_written(&self, stage: usize, place: Place) -> Option<Adoption> {
        let (tree, declaration) = (self.editor.tree, self.editor.tree.declaration(place));
        let (file, body) =
            (self.editor.file_of(place).filter(|file| place.node == 0 && !is_json(file))?, &declaration.block.body);
        // A gate that refers to a resource of its own stage is read too late.
        let is_created_here = |it: Place| {
            matches!(tree.declaration(it).kind, Kind::Resource | Kind::Module) && self.layout.stage(it) != Some(0)
        };
        let text = |span: Span| {
            let used =
                declaration.references.iter().filter(|it| span.contains(it.span)).filter_map(|it| tree.target(0, it));
            let is_early =
                tree.search(used, |it| tree.declaration(it).kind != Kind::Resource, is_created_here).is_none();
            is_early.then(|| self.stages[stage].draft.text_of(&file, span.range()))
        };
        let one_line = |expr: &Expr| text(expr.span).filter(|text| !text.contains('\n'));
        let named_in = |holder: &Body| {
            Some((
                one_line(holder.expr("name")?)?,
                holder.expr("namespace").map_or(Some(edit::quote("default")), one_line)?,
            ))
        };
        let identity = match declaration.type_name() {
            "kubernetes_manifest" => {
                let manifest = body.expr("manifest")?;
                let part = |path: &[&str]| match path.iter().try_fold(manifest, |expr, key| expr.member(key)) {
                    Some(expr) => one_line(expr),
                    None => matches!(manifest.kind, ExprKind::Variable(..))
                        .then(|| Some(format!("{}.{}", one_line(manifest)?, path.join("."))))?,
                };
                let objects = &self.run[tree.unit(place)].contents.objects;
                let has_namespace =
                    |it: &Object| it.body.as_ref().is_some_and(|body| body.lookup(["metadata", "namespace"]).is_some());
                let namespace = match objects.iter().filter(|it| has_namespace(it)).count() {
                    0 if !objects.is_empty() => None,
                    count if count == objects.len() => Some(part(&["metadata", "namespace"])?),
                    _ => return None,
                };
                Identity {
                    api_version: part(&["apiVersion"])?,
                    kind: part(&["kind"])?,
                    namespace,
                    name: part(&["metadata", "name"])?,
                }
            }
            "helm_release" => Identity::of_type("helm_release", named_in(body)?)?,
            typed => Identity::of_type(typed, named_in(&body.blocks_of("metadata").next()?.body)?)?,
        };
        let repetition = match declaration.repetition() {
            Some(argument) => Some((argument.name.to_string(), text(argument.value.span)?)),
            None => None,
        };
        Some(Adoption { address: declaration.address.to_string(), repetition, identity })
    }

    /// From the values that we work out, an instance at a time.
    fn as_evaluated(&self, place: Place) -> Option<Vec<Adoption>> {
        let (evaluation, type_name) = (&self.evaluation, self.editor.tree.declaration(place).type_name());
        let quoted = |holder: &Value, key: &str| match holder.lookup([key]) {
            Some(value) => Some(Some(edit::quote(value.as_str()?))),
            None => Some(None),
        };
        let named_in = |holder: &Value| {
            Some((quoted(holder, "name")??, quoted(holder, "namespace")?.unwrap_or(edit::quote("default"))))
        };
        let mut adoptions = Vec::new();
        for site in evaluation.sites(place) {
            let repetition = Some(evaluation.repetition(site)).filter(|repetition| !repetition.is_open)?;
            for (instance, arguments) in repetition.instances.iter().zip(evaluation.arguments(site).iter()) {
                let identity = match type_name {
                    "kubernetes_manifest" => {
                        let (manifest, metadata) =
                            (arguments.get("manifest")?, arguments.dig(&["manifest", "metadata"])?);
                        let (api_version, kind) = (quoted(manifest, "apiVersion")??, quoted(manifest, "kind")??);
                        Identity {
                            api_version,
                            kind,
                            namespace: quoted(metadata, "namespace")?,
                            name: quoted(metadata, "name")??,
                        }
                    }
                    "helm_release" => Identity::of_type(type_name, named_in(arguments)?)?,
                    _ => Identity::of_type(type_name, named_in(nested(arguments, "metadata").first()?)?)?,
                };
                adoptions.push(Adoption { address: evaluation.address(site, instance)?, repetition: None, identity });
            }
        }
        Some(adoptions)
    }

    /// The `provider` argument of a gate, if it needs one.
    fn gate_provider(&mut self, stage: usize, place: Place) -> Result<Option<String>, Refusal> {
        let tree = self.editor.tree;
        let cluster = &self.run[tree.unit(place)].cluster;
        let is_same_cluster = |provider: &Place| {
            let site = self.evaluation.sites(*provider)[0];
            tree.declaration(*provider).is(Kind::Provider, "kubernetes")
                && self.evaluation.connection_of(site).cluster.may_be(cluster)
        };
        let provider = match tree.declaration(place).type_name() {
            "helm_release" => tree.places_in(0).find(is_same_cluster),
            _ => tree.provider_of(place),
        };
        let Some(provider) = provider else { return Ok(None) };
        if provider.node != 0 {
            return Err(Refusal(format!(
                "`{}` has its provider in a module, where an import cannot use it",
                self.run[tree.unit(place)].name
            )));
        }
        self.include(stage, provider)?;
        Ok(tree
            .declaration(provider)
            .address
            .strip_prefix("provider.")
            .filter(|name| *name != "kubernetes")
            .map(str::to_owned))
    }
}

impl Identity {
    /// For a release, that of the Secrets in which Helm keeps its records.
    fn of_type(type_name: &str, (name, namespace): (String, String)) -> Option<Identity> {
        let builtin = kind_of_typed(if type_name == "helm_release" { "kubernetes_secret" } else { type_name })?;
        let gvk = Gvk { name: builtin.name.clone(), version: builtin.versions[0].name.into() };
        let namespace = (builtin.scope == Scope::Namespaced).then_some(namespace);
        Some(Identity {
            api_version: edit::quote(&gvk.api_version()),
            kind: edit::quote(&gvk.name.kind),
            namespace,
            name,
        })
    }
}

/// An expression as a part of a quoted template.
fn interpolated(expression: &str) -> String {
    let content =
        expression.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(|content| !content.contains('"'));
    content.map_or_else(|| format!("${{{expression}}}"), str::to_owned)
}

fn gated_import(
    gate: &str,
    provider: Option<String>,
    type_name: &str,
    Adoption { address, repetition, identity }: &Adoption,
) -> String {
    let (selector, prefix) = if type_name == "helm_release" {
        ("label_selector", "owner=helm,name=")
    } else {
        ("field_selector", "metadata.name=")
    };
    let meta = provider
        .map(|it| format!("  provider = {it}\n"))
        .into_iter()
        .chain(repetition.iter().map(|(name, it)| format!("  {name} = {it}\n")));
    let meta =
        Some(meta.collect::<String>()).filter(|meta| !meta.is_empty()).map(|meta| meta + "\n").unwrap_or_default();
    let Identity { api_version, kind, namespace, name } = identity;
    let in_namespace = namespace.as_ref().map(|it| format!("  namespace = {it}\n")).unwrap_or_default();
    let data = format!(
        "data \"kubernetes_resources\" \"{gate}\" {{\n{meta}  api_version = {api_version}\n  \
         kind = {kind}\n{in_namespace}  {selector} = \"{prefix}{}\"\n}}",
        interpolated(name)
    );
    let found = format!("data.kubernetes_resources.{gate}");
    let (for_each, key) = match repetition.as_ref().map(|(name, _)| name.as_str()) {
        None => (format!("toset([for _ in {found}.objects : \"existing\"])"), ""),
        // The keys of a map are strings, and an address can call no function to make one a number.
        Some("count") => (
            format!(
                "{{ for key, gate in {found} : key => merge(gate, {{ index = key }}) if length(gate.objects) > 0 }}"
            ),
            "[each.value.index]",
        ),
        Some(_) => (format!("{{ for key, gate in {found} : key => gate if length(gate.objects) > 0 }}"), "[each.key]"),
    };
    // Under `for_each` of the import, `each` is the gate, so what depends on the instance is read back from that.
    let part = |expression: &str, attribute: &str| match expression {
        _ if repetition.is_none() || !["each.", "count."].iter().any(|it| expression.contains(it)) => {
            interpolated(expression)
        }
        _ if attribute == selector => format!("${{trimprefix(each.value.{selector}, \"{prefix}\")}}"),
        _ => format!("${{each.value.{attribute}}}"),
    };
    let (name, namespace) = (part(name, selector), namespace.as_ref().map(|it| part(it, "namespace")));
    let id = match (type_name, namespace) {
        ("kubernetes_manifest", namespace) => {
            let namespace = namespace.map(|it| format!("namespace={it},")).unwrap_or_default();
            format!(
                "apiVersion={},kind={},{namespace}name={name}",
                part(api_version, "api_version"),
                part(kind, "kind")
            )
        }
        (_, Some(namespace)) => format!("{namespace}/{name}"),
        (_, None) => name,
    };
    let id = id
        .strip_prefix("${")
        .and_then(|it| it.strip_suffix('}'))
        .filter(|it| !it.contains('}'))
        .map_or(format!("\"{id}\""), str::to_owned);
    format!("{data}\n\nimport {{\n  for_each = {for_each}\n  to = {address}{key}\n  id = {id}\n}}")
}
