//! What Flux's controllers do for a Kustomization and a HelmRelease.

mod kustomization;
mod release;
mod repair;

use kubestage_model::{Edge, UnitId};
use kubestage_syntax::Value;
use rustc_hash::FxHashMap;

use crate::gitops::{Kind, Node, Request, Tree};
pub(crate) use kustomization::add_kustomization;
pub(crate) use release::add_release;
pub(crate) use repair::{add_dependency, enable_crds};

/// Adds the edges of `dependsOn`, `wait` and `healthChecks`.
pub(crate) fn connect(tree: &mut Tree) {
    let mut named: FxHashMap<(Kind, &str), Vec<&Node>> = FxHashMap::default();
    for node in &tree.nodes {
        named.entry((node.request.kind, node.request.name().unwrap_or_default())).or_default().push(node);
    }
    // The Kustomization that a FluxInstance makes is named for its namespace, unless it is given a name.
    for node in tree.nodes.iter().filter(|it| it.request.kind == Kind::FluxInstance) {
        let name = node.request.spec_str(&["sync", "name"]).or(node.request.namespace.as_deref());
        named.entry((Kind::Kustomization, name.unwrap_or_default())).or_default().push(node);
    }
    let find = |kind, reference: &Value, from: &Node| {
        let wanted = reference.str_at(&["namespace"]).or(from.request.namespace.as_deref());
        let agrees =
            |it: &&&Node| wanted.zip(it.request.namespace.as_deref()).is_none_or(|(ours, theirs)| ours == theirs);
        named.get(&(kind, reference.str_at(&["name"])?))?.iter().find(agrees).map(|node| node.ready)
    };
    let children = tree.children();
    let mut edges: Vec<(UnitId, Option<Edge>)> = Vec::new();
    for node in tree.nodes.iter().filter(|it| matches!(it.request.kind, Kind::Kustomization | Kind::HelmRelease)) {
        let request = &node.request;
        let dependencies = request.spec(&["dependsOn"]);
        edges.extend(dependencies.iter().filter(|it| it.is_unknown()).map(|_| (node.unit, None)));
        for dependency in dependencies.iter().flat_map(Value::items) {
            edges.push((node.unit, find(request.kind, dependency, node).map(|to| Edge { to, span: dependency.span })));
        }
        let wait = request.spec(&["wait"]);
        edges.extend(wait.iter().filter(|it| it.is_unknown()).map(|_| (node.ready, None)));
        let mut waits_for_all = wait.filter(|it| it.as_bool() == Some(true)).map(|it| it.span);
        for check in request.spec(&["healthChecks"]).iter().flat_map(Value::items) {
            let kind =
                if check.str_at(&["kind"]) == Some("HelmRelease") { Kind::HelmRelease } else { Kind::Kustomization };
            let is_request = matches!(check.str_at(&["kind"]), Some("HelmRelease" | "Kustomization"));
            let is_own = |it: &kubestage_model::Object| {
                Some(&*it.gvk.name.kind) == check.str_at(&["kind"]) && it.name() == check.str_at(&["name"])
            };
            match find(kind, check, node).filter(|to| is_request && *to != node.ready) {
                Some(to) => edges.push((node.ready, Some(Edge { to, span: check.span }))),
                None if !is_request && tree.run[node.unit].contents.objects.iter().any(is_own) => {}
                // It names something that one of the releases makes.
                None => waits_for_all = waits_for_all.or(Some(check.span)),
            }
        }
        for (child, span) in children.get(&node.unit).into_iter().flatten().filter_map(|it| Some((it, waits_for_all?)))
        {
            edges.push((node.ready, Some(Edge { to: child.ready, span })));
        }
    }
    for (from, edge) in edges {
        tree.run[from].after.extend(edge);
        tree.run[from].has_unseen_edge |= edge.is_none();
    }
}

/// Whether it starts only once someone resumes it, or a Kustomization that it follows from.
fn is_suspended(tree: &Tree, request: &Request) -> bool {
    let mut above = tree.run.lineage(request.parent).filter_map(|it| tree.node_of(it)?.request.spec(&["suspend"]));
    request.may_be_on(&["suspend"]) || above.any(|it| it.as_bool() == Some(true))
}

/// The name of the Secret or ConfigMap that leads to another cluster.
fn destination(request: &Request) -> Option<String> {
    let config = request.spec(&["kubeConfig"]).filter(|it| !it.is_unknown())?;
    Some(config.entries().iter().find_map(|it| it.value.str_at(&["name"])).unwrap_or("remote").to_owned())
}
