//! OLM Subscriptions and the HelmCharts of k3s.

use kubestage_kinds::{GroupKind, builtin, catalog};
use kubestage_model::{Contents, Provided, Timing, Tool};
use kubestage_syntax::{Text, Value};
use rustc_hash::FxHashSet;

use super::{Kind, Request, Tree};
use crate::helm::{self, Chart, Release, values};

pub(super) fn add_chart(tree: &mut Tree, request: Request) {
    let span = request.span;
    let field = |key| request.spec(&[key]).unwrap_or(Value::null(span));
    let chart = request.spec_str(&["chart"]).map(|it| Chart::remote(it, request.spec_str(&["repo"]), field("version")));
    let written = Text::of(&field("valuesContent")).map(|it| values::merge_text(&values::empty(span), &it));
    let base = values::merge(
        &written.unwrap_or(values::empty(span)),
        &request.spec(&["values"]).unwrap_or(values::empty(span)),
    );
    let set = |values, it: &kubestage_syntax::Entry| values::set(&values, &it.key, values::typed(it.value.clone()));
    let release = Release {
        chart: chart.unwrap_or(Chart::Unknown),
        name: request.body.lookup(["metadata", "name"]).unwrap_or(Value::unknown(span)),
        namespace: field("targetNamespace"),
        values: field("set").entries().iter().fold(base, set).opened(request.spec(&["valuesSecrets"]).is_some()),
        skip_crds: None,
        create_namespace: request.may_be_on(&["createNamespace"]),
        span,
    };
    let mut contents = helm::install(&release, tree.cx);
    contents.anchor_at(span);
    // Its job is run again until it succeeds, and nothing can order it.
    tree.add(request, &helm::HELM, contents, None, None).is_on_demand = true;
}

pub(super) fn add_subscription(tree: &mut Tree, request: Request) {
    let mut contents = Contents::default();
    contents.provide(
        Provided::Unseen { hint: request.spec_str(&["name"]).unwrap_or_default().into() },
        request.span,
        Timing::default(),
    );
    tree.add(request, &Tool::LENIENT, contents, None, None);
}

/// Takes a Subscription for the installer of each group of the run that starts with the name of its package.
pub(super) fn guess_groups(tree: &mut Tree) {
    let subscriptions: Vec<_> = tree.nodes.iter().filter(|it| it.request.kind == Kind::Subscription).collect();
    if subscriptions.is_empty() {
        return;
    }
    let contents = || tree.run.units.iter().map(|unit| &unit.contents);
    let installed = contents().flat_map(|it| &it.provisions).filter_map(|it| Some(&it.what.definition()?.name.group));
    let mut seen: FxHashSet<_> = installed.cloned().collect();
    let groups = contents().flat_map(|it| &it.objects).map(|it| it.gvk.name.group.clone());
    let groups: Vec<_> = groups.filter(|it| seen.insert(it.clone()) && builtin::in_group(it).is_empty()).collect();
    for (node, group) in subscriptions.iter().flat_map(|node| groups.iter().map(move |group| (node, group))) {
        let label = group.split('.').next().unwrap_or_default();
        let first_label = GroupKind::new(&format!("{label}.io"), "");
        // A platform has groups with everyday names, so one word in common is not enough there.
        let package = node.request.spec_str(&["name"]).unwrap_or_default().trim_end_matches("-operator");
        if package.replace('-', "") != label && catalog::platforms().iter().any(|platform| platform.brings(group)) {
            continue;
        }
        let contents = &mut tree.run[node.unit].contents;
        if contents.provisions[0].what.is_namesake_of(&first_label) {
            let is_certain = contents.provisions[0].is_certain;
            contents.provide(Provided::Groups(group.clone()), node.request.span, Timing::default());
            contents.provisions.iter_mut().for_each(|it| it.is_certain = is_certain);
        }
    }
}
