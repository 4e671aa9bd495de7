//! Pulumi YAML programs.

mod expressions;
pub mod repair;
pub mod split;

use kubestage_kinds::{builtin, catalog};
use kubestage_model::{Unit, UnitId, syntax_finding, unsupported_type_finding};
use kubestage_syntax::limits::Budget;
use kubestage_syntax::{Entry, Value, limits};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::declaration::{Declaration, Flow, MOST_RESOURCES, Options, Program, Symbols, with_ignored_spec};
use super::project::{Project, Stack, Template};
use super::tools::PROVIDER;
use super::types::{Expansion, Source, Type};
use crate::Context;

/// Components inside each other.
const COMPONENT_DEPTH: usize = 8;
/// For one program. A step is a value that is evaluated, or a node of what a function or an interpolation gives.
const STEPS: usize = 2_000_000;

pub struct Evaluator<'a> {
    project: &'a Project,
    stack: &'a Stack,
    cx: &'a Context<'a>,
    pub program: Program,
    symbols: Symbols,
    /// The program's, and one for each instance of a component.
    scopes: Vec<Scope>,
    /// One for each declaration.
    sites: Vec<Site>,
    depth: usize,
    budget: Budget,
}

struct Scope {
    /// The map with `resources`, `variables` and `outputs`.
    sections: Value,
    /// The instance of a component that it is for.
    component: Option<UnitId>,
    resources: FxHashMap<SmolStr, UnitId>,
    /// `None` while one is being evaluated.
    variables: FxHashMap<SmolStr, Option<(Value, Flow)>>,
}

struct Site {
    written: Entry,
    scope: usize,
    /// The scope of its own resources, for an instance of a component.
    inner: Option<usize>,
    is_started: bool,
}

pub fn evaluate<'a>(project: &'a Project, stack: &'a Stack, cx: &'a Context<'a>) -> Evaluator<'a> {
    let (program, symbols) = Default::default();
    let (scopes, sites, budget) = (Vec::new(), Vec::new(), Budget::new(STEPS));
    let mut evaluator = Evaluator { project, stack, cx, program, symbols, scopes, sites, depth: 0, budget };
    let start = project.file.span().at_start();
    if project.document.value.dig(&["runtime", "options", "compiler"]).is_some() {
        evaluator.program.give_up(start, "the program is the output of a command");
        return evaluator;
    }
    let names = ["Main.json", "Main.yaml", "Pulumi.yaml", project.file.name()];
    let Some(file) = names.iter().find_map(|name| cx.reader.read(&project.program_folder.join(name)).ok()) else {
        evaluator.program.give_up(start, "the program's file was not found");
        return evaluator;
    };
    let template = Template::of(&file);
    if let Some(error) = &template.error {
        evaluator.program.findings.extend((file.id != project.file.id).then(|| syntax_finding(error)));
        if !template.is_whole {
            evaluator.program.give_up(error.span, "this file does not parse");
        }
    }
    evaluator.add_scope(&template.value, &template.value, None, 0);
    for id in 0..evaluator.sites.len() {
        evaluator.complete(UnitId(id as u32));
    }
    evaluator
}

impl Evaluator<'_> {
    /// Gives each resource its id, since one may refer to a later one. `file` holds the components that they can use.
    fn add_scope(&mut self, sections: &Value, file: &Value, component: Option<UnitId>, depth: usize) -> usize {
        let scope = self.scopes.len();
        self.scopes.push(Scope {
            sections: sections.clone(),
            component,
            resources: Default::default(),
            variables: Default::default(),
        });
        for written in sections.get("resources").map(Value::entries).unwrap_or_default() {
            let (id, span) = (self.program.next_id(), written.key_span);
            if id.index() == MOST_RESOURCES {
                self.program.give_up(span, "the program has too many resources");
                break;
            }
            let token = written.value.str_at(&["type"]).unwrap_or_default();
            let definition = self.component(token, file).filter(|_| depth < COMPONENT_DEPTH);
            let of_type = if definition.is_some() { Type::Component } else { self.checked_type(id, written, token) };
            if of_type == Type::Provider && written.value.get("defaultProvider").and_then(Value::as_bool) == Some(true)
            {
                self.program.default_provider = Some(id);
            }
            self.program.declarations.push(Declaration {
                name: written.key.clone(),
                span,
                of_type,
                properties: Value::unknown(span),
                inputs: Flow::default(),
                options: Options::default(),
                condition: None,
                is_read: written.value.get("get").is_some() || token.ends_with("Patch"),
            });
            self.sites.push(Site { written: written.clone(), scope, inner: None, is_started: false });
            self.scopes[scope].resources.insert(written.key.clone(), id);
            if let Some((sections, file)) = definition {
                self.sites[id.index()].inner = Some(self.add_scope(&sections, &file, Some(id), depth + 1));
            }
        }
        scope
    }

    /// The definition of a component of this file or of a package on disk, and the file that holds it.
    fn component(&self, token: &str, file: &Value) -> Option<(Value, Value)> {
        let (package, name) = (token.split(':').next()?, token.rsplit(':').next()?);
        let file = match self.project.document.value.dig(&["packages", package]) {
            _ if file.str_at(&["name"]) == Some(package) => file.clone(),
            Some(source) => {
                let folder = self.project.folder.join(source.as_str().or(source.str_at(&["source"]))?);
                Template::of(&*self.cx.reader.read(&folder.join("PulumiPlugin.yaml")).ok()?).value
            }
            None => return None,
        };
        Some((file.dig(&["components", name])?.clone(), file))
    }

    fn checked_type(&mut self, id: UnitId, written: &Entry, token: &str) -> Type {
        let of_type = Type::of_token(token);
        let is_ours = token.starts_with("kubernetes:");
        match accepted_instead(&of_type).filter(|_| is_ours) {
            Some(accepted) => {
                let unit = Unit::new(written.key.clone(), written.key_span, &PROVIDER);
                self.program.findings.push(unsupported_type_finding(id, &unit, token, accepted));
                of_type
            }
            None => match &of_type {
                Type::Typed(gvk) if is_ours && builtin::find(&gvk.name).is_none() && !token.ends_with("List") => {
                    Type::Foreign
                }
                // A package that we cannot see may be made of components that install anything.
                Type::Foreign if self.is_custom_package(token) => Type::Unseen(token.into()),
                _ => of_type,
            },
        }
    }

    fn is_custom_package(&self, token: &str) -> bool {
        let source = self.project.document.value.dig(&["packages", token.split(':').next().unwrap_or_default()]);
        source.and_then(|it| it.as_str().or(it.str_at(&["source"]))).is_some_and(|it| it.contains('/'))
    }

    /// Evaluates the properties and options of a resource, unless that has begun.
    fn complete(&mut self, id: UnitId) {
        let site = &mut self.sites[id.index()];
        if self.depth >= limits::DEPTH || std::mem::replace(&mut site.is_started, true) {
            return;
        }
        let (written, scope) = (site.written.value.clone(), site.scope);
        let mut inputs = Flow::default();
        let properties =
            written.lookup(["properties"]).or(written.lookup(["get"])).unwrap_or(Value::map([], written.span));
        let properties = self.evaluate(&properties, scope, &mut inputs);
        let mut option = |key: &str| {
            let mut flow = Flow::default();
            let value = written.lookup(["options", key]).map(|it| self.evaluate(&it, scope, &mut flow));
            (value, flow)
        };
        let [(_, mut depends_on), (_, parent), (_, provider), (_, providers), (version, _), (ignored, _)] =
            ["dependsOn", "parent", "provider", "providers", "version", "ignoreChanges"].map(&mut option);
        let properties = ignored.iter().fold(properties, with_ignored_spec);
        depends_on.is_lost |= parent.is_lost || provider.is_lost;
        let is_provider = |id: &UnitId| self.program.get(*id).of_type == Type::Provider;
        let listed = providers.after.iter().map(|it| it.id()).find(is_provider);
        let options = Options {
            depends_on,
            parent: parent.after.first().map(|it| it.id()).or(self.scopes[scope].component),
            provider: provider
                .after
                .first()
                .map(|it| it.id())
                .filter(|it| is_provider(it) || self.program.get(id).of_type.is_kubernetes())
                .or(listed),
            version,
            is_transformed: false,
        };
        let declaration = &mut self.program.declarations[id.index()];
        (declaration.properties, declaration.inputs, declaration.options) = (properties, inputs, options);
    }
}

/// The type to use in the place of one of the provider's that Pulumi YAML refuses.
fn accepted_instead(of_type: &Type) -> Option<&'static str> {
    match of_type {
        Type::Bundle(Source::ConfigFile, Expansion::Sdk) => Some("kubernetes:yaml/v2:ConfigFile"),
        Type::Bundle(Source::Directory, Expansion::Sdk) => Some("kubernetes:kustomize/v2:Directory"),
        Type::Bundle(Source::Chart, Expansion::Sdk) => Some("kubernetes:helm.sh/v4:Chart"),
        Type::Bundle(Source::ConfigGroup, Expansion::Sdk) | Type::CustomResource => {
            Some("kubernetes:yaml/v2:ConfigGroup")
        }
        Type::Typed(gvk) if builtin::in_group(&gvk.name.group).is_empty() && gvk.name.group.contains('.') => {
            // Kubernetes may have a group that is newer than our table.
            let is_custom = !gvk.name.group.ends_with(".k8s.io") || catalog::find_kind(&gvk.name).is_some();
            is_custom.then_some("kubernetes:yaml/v2:ConfigGroup")
        }
        _ => None,
    }
}
