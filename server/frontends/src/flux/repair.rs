use kubestage_model::{Fix, Grade, Order, Run};
use kubestage_syntax::Value;
use kubestage_syntax::yaml::edit;
use serde_json::json;

use crate::Context;
use crate::gitops::{Kind, Node, declaration};

/// `from` and `to` are the consumer and the installer, each followed by the nodes that it follows from.
pub(crate) fn add_dependency(from: &[&Node], to: &[&Node], nodes: &[Node], run: &Run, cx: &Context) -> Option<Fix> {
    let installer = *to.first()?;
    // `dependsOn` names only its own kind.
    let kind = if [*from.first()?, installer].iter().all(|it| it.request.kind == Kind::HelmRelease) {
        Kind::HelmRelease
    } else {
        Kind::Kustomization
    };
    let is_in = |node: &Node, lineage: &[&Node]| lineage.iter().any(|it| it.unit == node.unit);
    let dependent = from.iter().find(|it| it.request.kind == kind).filter(|it| !is_in(it, to))?;
    let dependency = to.iter().find(|it| it.request.kind == kind).filter(|it| !is_in(it, from))?;
    let order = Order::new(run);
    if order.precedes(dependent.unit, dependency.ready) || order.precedes(dependent.unit, installer.unit) {
        return None;
    }
    let (name, mut edits, mut deeds) = (dependency.request.name()?, Vec::new(), Vec::new());
    if !order.precedes(dependency.ready, dependent.unit) {
        let (file, manifest) = declaration(dependent.request.span, cx)?;
        // A patch that replaces the list would undo the edit.
        let count = |list: Option<&Value>| list.map_or(0, |it| it.items().len());
        if count(manifest.dig(&["spec", "dependsOn"])) != count(dependent.request.body.dig(&["spec", "dependsOn"])) {
            return None;
        }
        let reference = match &dependency.request.namespace {
            Some(namespace) if dependent.request.namespace.as_ref() != Some(namespace) => {
                json!({"name": name, "namespace": namespace})
            }
            _ => json!({"name": name}),
        };
        edits.push(edit::append(&file.text, &manifest, &["spec", "dependsOn"], &reference)?);
        deeds.push(format!("add `{name}` to `dependsOn`"));
    }
    if !order.precedes(installer.unit, dependency.ready) {
        let mut children = nodes.iter().filter(|it| it.request.parent == dependency.unit);
        if children.any(|it| order.precedes(dependency.ready, it.ready) || order.precedes(dependent.unit, it.ready)) {
            return None;
        }
        let (file, manifest) = declaration(dependency.request.span, cx)?;
        edits.push(edit::set(&file.text, &manifest, &["spec", "wait"], &json!(true))?);
        deeds.push(format!("set `wait: true` on `{name}`"));
    }
    let title = deeds.join(" and ");
    Some(Fix { title: title.get(..1)?.to_uppercase() + &title[1..], grade: Grade::Safe, edits })
}

pub(crate) fn enable_crds(node: &Node, switches: &[(String, bool)], cx: &Context) -> Option<Fix> {
    let (file, manifest) = declaration(node.request.span, cx).filter(|_| node.request.kind == Kind::HelmRelease)?;
    let (edit, title) = match switches.first() {
        Some((path, state)) => {
            let keys: Vec<&str> = ["spec", "values"].into_iter().chain(path.split('.')).collect();
            (edit::set(&file.text, &manifest, &keys, &json!(state))?, format!("Set `{path}` to {state}"))
        }
        None => {
            let install = manifest.dig(&["spec", "install"])?;
            let edit = install.get("crds").and_then(|_| edit::set(&file.text, install, &["crds"], &json!("Create")));
            (edit.or_else(|| edit::remove(&file.text, install, "skipCRDs"))?, "Install the chart's CRDs".to_owned())
        }
    };
    Some(Fix { title, grade: Grade::Unsafe, edits: vec![edit] })
}
