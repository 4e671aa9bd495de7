//! What Argo CD does for an Application and an ApplicationSet.

mod chart;
mod parameters;
mod repair;
mod sets;
mod sources;
mod sync;

use kubestage_model::{Edge, Name, Provided, Sending, Timing, Tool, Unit, UnitId};
use kubestage_syntax::Value;

use crate::Context;
use crate::gitops::{Kind, Request, Tree};
use crate::marks::CHECKS_APPLICATIONS;
pub(crate) use chart::in_chart_values;
pub(crate) use repair::{add_wave, enable_crds, skip_dry_run};
pub(crate) use sets::add_set;
pub(crate) use sync::{WAVE, is_annotated, rank, sync};

static ARGO_CD: Tool = Tool {
    sender: "Argo CD",
    plan: "Argo CD's sync",
    apply: "Argo CD's sync",
    edge: "a later sync wave in a parent Application",
    plan_advice: "Sync waves do not help. Annotate it with `argocd.argoproj.io/sync-options: \
                  SkipDryRunOnMissingResource=true`.",
    unit_advice: "Put it in a later sync wave than what installs the CRD.",
    dry_runs: true,
    sending: Sending { drops_unknown_fields: true, ..Sending::CLIENT_SIDE },
    ..Tool::LENIENT
};

static WITHOUT_HEALTH_CHECK: Tool = Tool {
    edge: "a later sync wave in a parent Application, and the health check for Applications to `argocd-cm`, without \
           which waves order only their creation",
    ..ARGO_CD
};

static SERVER_SIDE: Tool = Tool { sending: Sending::SERVER_SIDE, ..ARGO_CD };
static SERVER_SIDE_WITHOUT_HEALTH_CHECK: Tool = Tool { sending: Sending::SERVER_SIDE, ..WITHOUT_HEALTH_CHECK };

pub(crate) fn add_application(tree: &mut Tree, request: Request) {
    let options = request.spec(&["syncPolicy", "syncOptions"]);
    let may_have = |option| {
        options
            .as_ref()
            .is_some_and(|it| !it.is_fully_known() || it.items().iter().any(|it| it.as_str() == Some(option)))
    };
    let (loaded, site) = sources::load(tree, &request);
    let mut contents = sync(&loaded.manifests, loaded.rest, may_have("SkipDryRunOnMissingResource=true"));
    if may_have("Validate=false") {
        contents.objects.iter_mut().filter(|it| Kind::of(&it.gvk.name).is_none()).for_each(|it| it.body = None);
    }
    let namespace = request.spec(&["destination", "namespace"]).as_ref().and_then(Name::of);
    contents.default_namespace(namespace.as_ref());
    if let Some(name) = namespace.filter(|_| may_have("CreateNamespace=true")) {
        contents.provide(Provided::Namespace { name, is_exclusive: false }, request.span, Timing::default());
    }
    tree.run.findings.extend(loaded.findings);
    let destination = request.spec_str(&["destination", "server"]).or(request.spec_str(&["destination", "name"]));
    let destination = destination
        .filter(|it| !it.is_empty() && *it != "in-cluster" && !it.contains("kubernetes.default"))
        .map(str::to_owned);
    let is_automated = request
        .spec(&["syncPolicy", "automated"])
        .is_some_and(|it| it.get("enabled").and_then(Value::as_bool) != Some(false));
    // Only the waves of a parent Application can order Applications. Any others are left to their retries.
    let has_waves = request.kind == Kind::Application
        && tree.node_of(request.parent).is_some_and(|it| is_application(it.request.kind));
    let is_server_side = options.iter().flat_map(|it| it.items()).any(|it| it.as_str() == Some("ServerSideApply=true"));
    let tool = match (checks_applications(tree.cx), is_server_side) {
        (true, false) => &ARGO_CD,
        (true, true) => &SERVER_SIDE,
        (false, false) => &WITHOUT_HEALTH_CHECK,
        (false, true) => &SERVER_SIDE_WITHOUT_HEALTH_CHECK,
    };
    let unit = tree.add(request, tool, contents, site, destination.as_deref());
    (unit.retries, unit.is_on_demand) = (true, !is_automated || !has_waves);
}

fn checks_applications(cx: &Context) -> bool {
    !cx.reader.marked(CHECKS_APPLICATIONS.name).is_empty()
}

fn is_application(kind: Kind) -> bool {
    matches!(kind, Kind::Application | Kind::ApplicationSet)
}

/// Adds the edges of sync waves: each waits until the one before it is healthy.
pub(crate) fn connect(tree: &mut Tree) {
    let mut families = Vec::new();
    let children = tree.children();
    for parent in tree.nodes.iter().filter(|it| is_application(it.request.kind)) {
        let waits = checks_applications(tree.cx);
        let members = children.get(&parent.unit).into_iter().flatten();
        let members = members.map(|it| {
            (it.request.timing.created, it.unit, (waits || !is_application(it.request.kind)).then_some(it.ready))
        });
        families.push((parent.ready, members.collect::<Vec<(u32, UnitId, Option<UnitId>)>>()));
    }
    for (ready, mut members) in families {
        members.sort();
        let (span, parent) = (tree.run[ready].span, tree.run[ready].parent);
        let mut previous: Option<Edge> = None;
        for wave in members.chunk_by(|a, b| a.0 == b.0) {
            wave.iter().for_each(|(_, unit, _)| tree.run[*unit].after.extend(previous));
            let after =
                wave.iter().filter_map(|(.., ready)| Some(Edge { to: (*ready)?, span })).chain(previous).collect();
            previous = Some(Edge {
                to: tree.run.add(Unit { after, parent, ..Unit::new("a sync wave", span, &ARGO_CD) }),
                span,
            });
        }
        tree.run[ready].after.extend(previous);
    }
}
