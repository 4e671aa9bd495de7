//! Pulumi's semantics: what an edge waits for, and when each resource resolves its kinds.

use std::sync::Arc;

use kubestage_kinds::Gvk;
use kubestage_model::{Cluster, Edge, Lookup, Object, Presence, Procedure, Provided, Run, Tool, Unit, UnitId, Word};
use kubestage_syntax::Value;
use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use super::declaration::{Declaration, Preview, Program, Target};
use super::manifests::{REST, Sender};
use super::pin::{self, LATEST, LENIENT_LOOKUP, Pin, Version};
use super::project::{Project, Runtime, Setting, Stack};
use super::tools;
use super::types::{Expansion, Source, Type, has_label};
use crate::Context;

/// One stack of a project.
pub struct Deployment {
    pub project: Arc<Project>,
    pub stack: Stack,
    pub program: Program,
    /// The SDK's, or what a YAML program gives to resources that name no version.
    default_pin: Option<Pin>,
}

/// One process of the provider, which has a cache of CRDs of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Process {
    Declared(UnitId),
    Default(Version),
}

impl Deployment {
    pub fn new(project: Arc<Project>, stack: Stack, program: Program, cx: &Context) -> Deployment {
        let ours =
            || program.declarations.iter().filter(|it| it.of_type.is_kubernetes() || it.of_type == Type::Provider);
        let first = || ours().find_map(|it| it.options.version.as_ref()).filter(|_| project.runtime == Runtime::Yaml);
        let default_pin =
            ours().next().and_then(|_| pin::of_project(&project, cx)).or_else(|| first().map(pin::of_option));
        Deployment { project, stack, program, default_pin }
    }

    pub fn lower(&self, cx: &Context) -> Run {
        let mut run = Run::new(self.project.file.path.clone());
        run.labels.push(format_smolstr!("pulumi:{}", self.project.name));
        let mut procedure = Procedure::new(&self.project.folder, ["pulumi", "up"]);
        procedure.apply.push(Word::Consent("--yes"));
        run.procedure = Some(Procedure { has_state: true, ..procedure });
        run.findings = self.program.findings.clone();
        let mut foresight = FxHashMap::default();
        for (id, declaration) in self.program.iter() {
            run.follows.extend(referenced_project(declaration).map(|name| format_smolstr!("pulumi:{name}")));
            let mut unit = self.unit(id, cx);
            if unit.lookup == Lookup::Plan {
                let key = (self.process(id), self.is_skipped_in_preview(id));
                let shared: &Arc<[UnitId]> = foresight.entry(key).or_insert_with(|| self.feeding(key.0, key.1));
                unit.foresees = Some(shared.clone());
            }
            if matches!(declaration.of_type, Type::Bundle(_, Expansion::Provider)) {
                run.findings.extend(super::annotation::check(&unit.contents, &run));
            }
            run.add(unit);
        }
        self.add_generated_objects(&mut run);
        self.add_edges(&mut run);
        if let Some(gap) = &self.program.gap {
            let mut unit = Unit::new("the rest of the program", gap.span, &tools::PROVIDER);
            unit.contents.add_unevaluated(gap.span, &gap.reason, Default::default());
            for other in &mut run.units {
                (other.has_unseen_edge, other.presence) = (true, Presence::Unknown(gap.span));
            }
            run.add(unit);
        }
        run
    }

    fn unit(&self, id: UnitId, cx: &Context) -> Unit {
        let declaration = self.program.get(id);
        let mut unit = Unit::new(declaration.name.clone(), declaration.span, self.tool(id));
        unit.presence = declaration.condition.map_or(Presence::Certain, Presence::Unknown);
        unit.has_unseen_edge = declaration.inputs.is_lost || declaration.options.depends_on.is_lost;
        let first_with_crds = if self.project.runtime == Runtime::Python { [2, 2, 1] } else { [2, 2, 0] };
        let sender = Sender {
            declaration,
            folder: &self.project.program_folder,
            namespace: self.provider_setting(id, "namespace"),
            omits_crds_folder: self.sdk_version() < first_with_crds,
            cx,
        };
        unit.contents = sender.contents();
        if self.program.lineage(id).any(|it| self.program.get(it).options.is_transformed) {
            unit.contents.make_uncertain();
        }
        if !declaration.of_type.is_kubernetes() {
            return unit;
        }
        unit.cluster = self.cluster(id);
        unit.retries = declaration.of_type != Type::Release && !declaration.is_read;
        if self.provider_setting(id, "renderYamlToDirectory").is_some_and(|it| !it.is_unknown()) {
            // It writes files, and something else applies them.
            unit.has_unseen_edge = true;
            unit.contents.make_uncertain();
        } else if let Type::Bundle(source, Expansion::Provider) = declaration.of_type
            && self.version(id) < LENIENT_LOOKUP
        {
            // Only a Chart asks the cluster again before it resolves its kinds.
            if source == Source::Chart && self.is_skipped_in_preview(id) {
                unit.retries = false;
            } else {
                unit.lookup = Lookup::Plan;
            }
        }
        unit
    }

    /// A generated class does not name its whole group, so it counts only where the program installs a kind that fits.
    fn add_generated_objects(&self, run: &mut Run) {
        for (id, declaration) in self.program.iter() {
            let Type::Generated(Gvk { name, version }) = &declaration.of_type else { continue };
            let mut provisions = run.units.iter().flat_map(|unit| &unit.contents.provisions);
            let installed = provisions.find_map(|provision| match &provision.what {
                Provided::Kind(it) if it.name.kind == name.kind && has_label(&it.name.group, &name.group) => {
                    Some(Gvk { name: it.name.clone(), version: version.clone() })
                }
                _ => None,
            });
            run[id].contents.objects.extend(installed.map(|gvk| Object::of_kind(gvk, declaration.span, REST)));
        }
    }

    fn tool(&self, id: UnitId) -> &'static Tool {
        match self.program.get(id).of_type {
            Type::Release => &tools::RELEASE,
            Type::Command => &tools::COMMAND,
            Type::Bundle(_, Expansion::Provider) if self.is_skipped_in_preview(id) => &tools::STALE_DISCOVERY,
            Type::Bundle(_, Expansion::Sdk) if self.project.runtime != Runtime::Python => &tools::SDK_BUNDLE,
            Type::Bundle(_, Expansion::Sdk) if self.sdk_version() < [3, 21, 3] => &tools::OLD_PYTHON_BUNDLE,
            Type::Bundle(_, Expansion::Sdk) => &tools::PYTHON_BUNDLE,
            _ if self.version(id) < [4, 0, 0] => &tools::OLD_PROVIDER,
            _ => &tools::PROVIDER,
        }
    }

    /// The resources that put their CRDs into the cache of `process`, in the preview or else in the update.
    fn feeding(&self, process: Process, is_update: bool) -> Arc<[UnitId]> {
        let feeds = |(id, declaration): &(UnitId, &Declaration)| match declaration.of_type {
            Type::Unseen(_) => true,
            Type::Typed(_) | Type::CustomResource => self.process(*id) == process,
            Type::Bundle(..) => {
                self.process(*id) == process && (is_update || declaration.inputs.preview != Preview::Unknown)
            }
            _ => false,
        };
        self.program.iter().filter(feeds).map(|(id, _)| id).collect()
    }

    fn is_skipped_in_preview(&self, id: UnitId) -> bool {
        let is_unsure = |it: &Declaration| it.inputs.preview != Preview::Known || it.inputs.is_lost;
        let provider = self.provider(id).map(|it| self.program.get(it));
        is_unsure(self.program.get(id)) || provider.is_some_and(|it| it.of_type != Type::Provider || is_unsure(it))
    }

    fn provider(&self, id: UnitId) -> Option<UnitId> {
        self.program.lineage(id).find_map(|it| self.program.get(it).options.provider).or(self.program.default_provider)
    }

    fn process(&self, id: UnitId) -> Process {
        self.provider(id).map_or_else(|| Process::Default(self.version(id)), Process::Declared)
    }

    /// What decides the version of the provider that serves a resource.
    pub fn pin(&self, id: UnitId) -> Option<Pin> {
        let holders = self.provider(id).into_iter().chain([id]).map(|it| self.program.get(it));
        let own = holders.filter(|it| it.of_type != Type::Foreign).find_map(|it| it.options.version.as_ref());
        own.map(pin::of_option).or(self.default_pin.clone())
    }

    fn version(&self, id: UnitId) -> Version {
        self.pin(id).map_or(LATEST, |pin| pin.version)
    }

    pub fn sdk_version(&self) -> Version {
        self.default_pin.as_ref().map_or(LATEST, |pin| pin.version)
    }

    fn provider_setting(&self, id: UnitId, key: &str) -> Option<Value> {
        match self.provider(id) {
            _ if !self.program.get(id).of_type.is_kubernetes() => None,
            Some(provider) => {
                Some(self.program.get(provider)).filter(|it| it.of_type == Type::Provider)?.properties.lookup([key])
            }
            None => match self.project.setting(&self.stack, "kubernetes", key) {
                Setting::Given(value) => Some(value),
                Setting::Secret | Setting::Unset { .. } => None,
            },
        }
    }

    fn cluster(&self, id: UnitId) -> Cluster {
        let maker = self.provider(id).and_then(|id| match self.program.get(id) {
            provider if provider.of_type == Type::Provider => provider.inputs.after.first().map(|it| it.id()),
            _ => Some(id),
        });
        let maker = maker.map(|it| self.program.get(it)).filter(|it| it.of_type == Type::Foreign);
        Cluster {
            context: self.provider_setting(id, "context").and_then(|it| Some(it.as_str()?.into())),
            source: maker.map(|it| (self.project.name.clone(), it.name.clone())),
            ..Cluster::default()
        }
    }

    /// Whether `dependsOn` a bundle of the SDK waits for its objects. Mostly they are made too late for that.
    pub fn is_awaited_whole(&self, id: UnitId) -> bool {
        let is_made_at_once = self.project.runtime == Runtime::Python && self.sdk_version() < [4, 9, 1];
        match self.program.get(id).of_type {
            // YAML refuses such a bundle, and what takes its place is awaited.
            _ if self.project.runtime == Runtime::Yaml => true,
            Type::Bundle(Source::ConfigFile | Source::ConfigGroup, Expansion::Sdk) => is_made_at_once,
            ref other => !other.is_sdk_bundle(),
        }
    }

    fn add_edges(&self, run: &mut Run) {
        // The shell of a bundle is what its children wait for: its own edges, and none of its objects.
        let mut shells: Vec<UnitId> = self.program.iter().map(|(id, _)| id).collect();
        let mut children: Vec<Vec<UnitId>> = vec![Vec::new(); shells.len()];
        for (id, declaration) in self.program.iter() {
            if declaration.of_type.is_sdk_bundle() {
                let shell = Unit::new(declaration.name.clone(), declaration.span, run[id].tool);
                shells[id.index()] = run.add(Unit { has_unseen_edge: declaration.options.depends_on.is_lost, ..shell });
            }
            declaration.options.parent.iter().for_each(|parent| children[parent.index()].push(id));
        }
        for (id, declaration) in self.program.iter() {
            let shell = shells[id.index()];
            let mut own = self.awaited(id, &declaration.options.depends_on.after, &children);
            own.extend(self.provider(id).filter(|_| declaration.of_type.is_kubernetes()));
            for (holder, targets) in [(shell, own), (id, self.awaited(id, &declaration.inputs.after, &children))] {
                for to in targets {
                    // An SDK looks for a component's children a moment later, and may then find newer ones too.
                    let is_newer = to > id && self.project.runtime != Runtime::Yaml;
                    let edges = if is_newer { &mut run[holder].maybe_after } else { &mut run[holder].after };
                    edges.push(Edge { to, span: declaration.span });
                }
            }
            let edge = |to| Edge { to, span: declaration.span };
            run[shell].after.extend(declaration.options.parent.map(|it| edge(shells[it.index()])));
            run[id].after.extend((shell != id).then(|| edge(shell)));
        }
    }

    /// The units that `targets` stand for, in the dependencies of `dependent`.
    fn awaited(&self, dependent: UnitId, targets: &[Target], children: &[Vec<UnitId>]) -> Vec<UnitId> {
        let mut units = Vec::new();
        let mut pending = targets.to_vec();
        let mut expanded = Vec::new();
        while let Some(target) = pending.pop() {
            let id = target.id();
            let of_type = &self.program.get(id).of_type;
            // An SDK puts a component's children in its place, and waits for neither it nor what it depends on.
            let is_replaced = *of_type == Type::Component && self.project.runtime != Runtime::Yaml;
            if target == Target::Objects(id) || (self.is_awaited_whole(id) && !is_replaced) {
                units.push(id);
            }
            if (*of_type == Type::Component || of_type.is_sdk_bundle()) && !expanded.contains(&id) {
                expanded.push(id);
                let is_inside = self.program.lineage(dependent).any(|it| it == id);
                let awaited = children[id.index()].iter().filter(|child| !is_inside || **child < dependent);
                pending.extend(awaited.map(|child| Target::Resource(*child)));
            }
        }
        units
    }
}

/// The project in a StackReference's `ORGANIZATION/PROJECT/STACK`.
fn referenced_project(declaration: &Declaration) -> Option<String> {
    let name = declaration.properties.get("name").and_then(kubestage_syntax::Text::of);
    let name = name.as_deref().map_or(declaration.name.as_str(), |it| it.as_str());
    let project = name
        .split('/')
        .nth(1)
        .filter(|_| declaration.of_type == Type::StackReference && name.matches('/').count() == 2);
    project.map(str::to_owned)
}
