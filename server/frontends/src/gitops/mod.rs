//! Follows the objects that make a controller in the cluster install more, whichever tool applies them.

mod bootstrap;
mod neighbours;
mod operators;
mod repair;
mod roots;
mod site;
mod split;

use kubestage_kinds::GroupKind;
use kubestage_model::{Contents, Edge, Object, Provided, Provision, Role, Run, Timing, Tool, Unit, UnitId};
use kubestage_syntax::{Span, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::{Context, Lowered, argocd, flux};
pub use bootstrap::place_against_bootstrap;
pub(crate) use neighbours::{awaits_patch, leave_to_controller};
pub(crate) use repair::declaration;
pub use roots::Roots;
pub(crate) use site::{Site, unseen_source};

/// Objects that are followed in one run.
const REQUESTS: usize = 10_000;
/// The type of [`kubestage_model::Cluster::source`] for the clusters that a controller deploys to.
const DESTINATION: &str = "destination";

const NETWORK_PLUGINS: [&str; 3] = ["cilium.io", "crd.projectcalico.org", "operator.tigera.io"];

/// What a controller is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Kustomization,
    FluxInstance,
    HelmRelease,
    Application,
    ApplicationSet,
    HelmChart,
    Subscription,
}

/// An object that asks a controller to install something.
#[derive(Clone)]
pub(crate) struct Request {
    pub kind: Kind,
    pub body: Value,
    pub namespace: Option<SmolStr>,
    pub span: Span,
    /// The unit that applies it, and when.
    pub parent: UnitId,
    pub timing: Timing,
    is_certain: bool,
}

/// What a controller does for a request.
pub(crate) struct Node {
    pub request: Request,
    pub unit: UnitId,
    /// Passes order on once the controller counts the request as done.
    pub ready: UnitId,
    pub site: Option<Site>,
}

/// An object with its namespace.
type Referable = (Option<SmolStr>, Value);

pub(crate) struct Tree<'a> {
    pub run: &'a mut Run,
    pub cx: &'a Context<'a>,
    pub nodes: Vec<Node>,
    /// The position in `nodes` of each unit's node.
    positions: FxHashMap<UnitId, usize>,
    /// The sources and values that requests refer to, by kind and name.
    referable: FxHashMap<(SmolStr, SmolStr), Vec<Referable>>,
}

/// Adds a unit for all that controllers install because of the run's objects. The run's own units keep their ids.
pub fn follow_controllers(Lowered { mut run, speller }: Lowered, cx: &Context) -> Lowered {
    let mut objects = run.units.iter().flat_map(|unit| &unit.contents.objects);
    if run.units.iter().any(|unit| unit.parent.is_some()) || !objects.any(|it| Kind::of(&it.gvk.name).is_some()) {
        return Lowered { run, speller };
    }
    let mut tree =
        Tree { run: &mut run, cx, nodes: Vec::new(), positions: FxHashMap::default(), referable: FxHashMap::default() };
    tree.grow();
    flux::connect(&mut tree);
    argocd::connect(&mut tree);
    operators::guess_groups(&mut tree);
    tree.set_apart_what_is_running();
    tree.tell_clusters_apart();
    let nodes = tree.nodes;
    Lowered { run, speller: Some(Box::new(repair::Repairs { nodes, outer: speller })) }
}

impl Kind {
    pub fn of(name: &GroupKind) -> Option<Kind> {
        Some(match (name.kind.as_str(), name.group.as_str()) {
            ("Kustomization", "kustomize.toolkit.fluxcd.io") => Kind::Kustomization,
            ("FluxInstance", "fluxcd.controlplane.io") => Kind::FluxInstance,
            ("HelmRelease", "helm.toolkit.fluxcd.io") => Kind::HelmRelease,
            ("Application", "argoproj.io") => Kind::Application,
            ("ApplicationSet", "argoproj.io") => Kind::ApplicationSet,
            ("HelmChart", "helm.cattle.io") => Kind::HelmChart,
            ("Subscription", "operators.coreos.com") => Kind::Subscription,
            _ => return None,
        })
    }

    /// Whether `kind` is there wherever the controller for this kind of request runs.
    fn comes_with(self, kind: &GroupKind) -> bool {
        match self {
            // Their pods need a network, so they only take over its plugin. The job of k3s needs none.
            Kind::Kustomization | Kind::HelmRelease | Kind::Application | Kind::ApplicationSet
                if NETWORK_PLUGINS.contains(&kind.group.as_str()) =>
            {
                true
            }
            // Flux that manages its own operator was started by that operator.
            Kind::Kustomization | Kind::HelmRelease => {
                kind.group.ends_with(".toolkit.fluxcd.io") || Kind::of(kind) == Some(Kind::FluxInstance)
            }
            Kind::Application | Kind::ApplicationSet => kind.group == "argoproj.io" && kind.kind.starts_with("App"),
            Kind::FluxInstance | Kind::HelmChart | Kind::Subscription => Kind::of(kind) == Some(self),
        }
    }
}

impl Request {
    pub fn name(&self) -> Option<&str> {
        self.body.str_at(&["metadata", "name"])
    }

    /// The same request for an object that the controller makes of it.
    pub fn with_body(&self, body: Value) -> Request {
        Request { body, ..self.clone() }
    }

    /// The value under `spec`: `None` if it is surely absent.
    pub fn spec(&self, path: &[&str]) -> Option<Value> {
        self.body.lookup(["spec"].iter().chain(path).copied())
    }

    pub fn spec_str(&self, path: &[&str]) -> Option<&str> {
        self.body.get("spec")?.str_at(path)
    }

    /// Whether the switch under `spec` is on, or may be.
    pub fn may_be_on(&self, path: &[&str]) -> bool {
        self.spec(path).is_some_and(|it| it.as_bool() != Some(false))
    }
}

impl Tree<'_> {
    fn grow(&mut self) {
        let (mut visited, mut releases, mut seen) = (0, Vec::new(), FxHashSet::default());
        while visited < self.run.units.len() || !releases.is_empty() {
            // A release may take its chart and values from any folder, so those are read first.
            if visited == self.run.units.len() {
                releases.drain(..).for_each(|request| flux::add_release(self, request));
                continue;
            }
            let id = UnitId(visited as u32);
            visited += 1;
            for request in self.requests_in(id) {
                let identity = request.name().map(SmolStr::new).ok_or(request.span);
                if !seen.insert((request.kind, identity, request.namespace.clone(), self.run[id].cluster.clone())) {
                    continue;
                }
                match request.kind {
                    _ if self.nodes.len() + releases.len() >= REQUESTS => {
                        let reason = "there are too many such objects to follow";
                        self.run[id].contents.add_unevaluated(request.span, reason, request.timing);
                    }
                    Kind::Kustomization | Kind::FluxInstance => flux::add_kustomization(self, request),
                    Kind::HelmRelease => releases.push(request),
                    Kind::Application => argocd::add_application(self, request),
                    Kind::ApplicationSet => argocd::add_set(self, request),
                    Kind::HelmChart => operators::add_chart(self, request),
                    Kind::Subscription => operators::add_subscription(self, request),
                }
            }
        }
    }

    /// Takes note of what requests may refer to, too.
    fn requests_in(&mut self, unit: UnitId) -> Vec<Request> {
        let mut requests = Vec::new();
        for object @ Object { gvk, span, timing, is_certain, .. } in &self.run[unit].contents.objects {
            let Some(body) = object.body.as_ref().filter(|_| object.role == Role::Applied) else { continue };
            let namespace = object.namespace.as_ref().and_then(|it| it.known()).map(SmolStr::new);
            if let Some(kind) = Kind::of(&gvk.name) {
                requests.push(Request {
                    kind,
                    body: body.clone(),
                    namespace,
                    span: *span,
                    parent: unit,
                    timing: *timing,
                    is_certain: *is_certain,
                });
            } else if gvk.name.group.ends_with(".fluxcd.io") || gvk.name.is("", "ConfigMap") {
                let key = (gvk.name.kind.clone(), object.name().unwrap_or_default().into());
                self.referable.entry(key).or_default().push((namespace, body.clone()));
            }
        }
        requests
    }

    /// The object that a `kind` and `name` in `reference` stand for, in its namespace or else in that of `request`.
    pub fn referred(&self, reference: &Value, request: &Request) -> Option<&Value> {
        let key = (reference.str_at(&["kind"])?.into(), reference.str_at(&["name"])?.into());
        let wanted = reference.str_at(&["namespace"]).or(request.namespace.as_deref());
        let candidates = self.referable.get(&key)?;
        let exact = candidates.iter().find(|(namespace, _)| namespace.as_deref() == wanted);
        exact.or(candidates.iter().find(|(it, _)| it.is_none() || wanted.is_none())).map(|(_, body)| body)
    }

    pub fn all_of_kind(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.referable.iter().filter(move |((it, _), _)| it == kind).flat_map(|(_, it)| it).map(|(_, body)| body)
    }

    pub fn node_of(&self, unit: UnitId) -> Option<&Node> {
        self.positions.get(&unit).map(|position| &self.nodes[*position])
    }

    /// The site of the nearest folder that `request` follows from.
    pub fn site_above(&self, request: &Request) -> Option<&Site> {
        self.run.lineage(request.parent).find_map(|it| self.node_of(it)?.site.as_ref())
    }

    /// Adds the unit that carries out `request`. `destination` names its cluster, if that is not the controller's own.
    pub fn add(
        &mut self,
        request: Request,
        tool: &'static Tool,
        mut contents: Contents,
        site: Option<Site>,
        destination: Option<&str>,
    ) -> &mut Unit {
        if !request.is_certain {
            contents.make_uncertain();
        }
        let name = format!("{:?} {}", request.kind, request.name().unwrap_or("…"));
        let parent = &self.run[request.parent];
        let mut cluster = parent.cluster.clone();
        cluster.source = destination.map(|it| (DESTINATION.into(), it.into())).or(cluster.source);
        let (presence, plan) = (parent.presence, parent.plan);
        let after = |to| Unit {
            after: vec![Edge { to, span: request.span }],
            parent: Some(request.parent),
            requested_at: request.timing,
            cluster: cluster.clone(),
            presence,
            plan,
            ..Unit::new(&name, request.span, tool)
        };
        let unit = self.run.add(Unit { contents, ..after(request.parent) });
        let ready = self.run.add(after(unit));
        self.positions.insert(unit, self.nodes.len());
        self.nodes.push(Node { request, unit, ready, site });
        &mut self.run[unit]
    }

    /// The nodes that each unit asks for.
    pub fn children(&self) -> FxHashMap<UnitId, Vec<&Node>> {
        let mut children: FxHashMap<UnitId, Vec<&Node>> = FxHashMap::default();
        self.nodes.iter().for_each(|node| children.entry(node.request.parent).or_default().push(node));
        children
    }

    /// A controller often manages itself. Its kinds, and the namespace of the first request that leads to a unit,
    /// were there before that unit, so they go to a unit of their own that is in no order.
    fn set_apart_what_is_running(&mut self) {
        let mut running = Vec::new();
        for node in &self.nodes {
            let lineage: Vec<&Request> = self
                .run
                .lineage(node.unit)
                .filter_map(|it| Some(&self.nodes[*self.positions.get(&it)?].request))
                .collect();
            let was_there = |provision: &mut Provision| match &provision.what {
                Provided::Kind(definition) => lineage.iter().any(|it| it.kind.comes_with(&definition.name)),
                Provided::Namespace { name, .. } => {
                    lineage.last().is_some_and(|it| it.namespace.is_some() && it.namespace.as_deref() == name.known())
                }
                _ => false,
            };
            running.extend(self.run[node.unit].contents.provisions.extract_if(.., was_there));
        }
        if let Some(span) = running.first().map(|it| it.span) {
            running.iter_mut().for_each(|provision| provision.is_certain = false);
            let contents = Contents { provisions: running, ..Contents::default() };
            self.run.add(Unit { contents, is_on_demand: true, ..Unit::new("the controller", span, &Tool::LENIENT) });
        }
    }

    /// A cluster with no name may be any, so the controller's own gets one once there is another.
    fn tell_clusters_apart(&mut self) {
        if self.run.units.iter().any(|unit| unit.cluster.source.as_ref().is_some_and(|it| it.0 == DESTINATION)) {
            for node in &self.nodes {
                self.run[node.unit].cluster.source.get_or_insert((DESTINATION.into(), "in-cluster".into()));
            }
        }
    }
}
