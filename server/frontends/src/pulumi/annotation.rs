//! `config.kubernetes.io/depends-on`, by which the provider orders the objects of one component.

use kubestage_model::{Code, Contents, Finding, Object, Order, Run, Unit, UnitId};

use super::tools::PROVIDER;

const ANNOTATION: [&str; 3] = ["metadata", "annotations", "config.kubernetes.io/depends-on"];

/// The provider refuses a target outside the component, and a cycle.
pub fn check(contents: &Contents, run: &Run) -> Vec<Finding> {
    let annotation = |object: &Object| object.body.as_ref()?.dig(&ANNOTATION).filter(|_| object.is_certain).cloned();
    if !contents.objects.iter().any(|it| annotation(it).is_some()) {
        return Vec::new();
    }
    let sees_all = contents.unevaluated.is_empty() && contents.objects.iter().all(|it| it.name().is_some());
    let (mut graph, mut findings) = (Run::new(run.anchor.clone()), Vec::new());
    for object in &contents.objects {
        let mut unit = Unit::new(object.name().unwrap_or_default(), object.span, &PROVIDER);
        let written = annotation(object);
        let targets = written
            .iter()
            .flat_map(|it| it.as_str().unwrap_or_default().split(',').map(|target| (target.trim(), it.span)));
        for (target, span) in targets.filter(|(target, _)| !target.is_empty()) {
            match contents.objects.iter().position(|it| is_target(it, target)) {
                Some(position) => unit.after.push(kubestage_model::Edge { to: UnitId(position as u32), span }),
                None if sees_all => {
                    let message = format!(
                        "{} fails: this annotation orders only the objects of one resource, and `{target}` is not \
                         among them. Use `dependsOn`.",
                        PROVIDER.plan
                    );
                    findings.push(Finding::error(Code::MissingDependency, span, message));
                }
                None => {}
            }
        }
        graph.add(unit);
    }
    findings.extend(Order::new(&graph).cycles().iter().map(|members| {
        let names: Vec<String> = members.iter().map(|it| format!("`{}`", graph[*it].name)).collect();
        let message = format!(
            "{} cannot order a cycle of `depends-on` annotations among {}. Remove one.",
            PROVIDER.plan,
            names.join(", ")
        );
        Finding::error(Code::DependencyCycle, graph[members[0]].after[0].span, message)
    }));
    findings
}

/// `target` reads `GROUP/namespaces/NAMESPACE/KIND/NAME` or `GROUP/KIND/NAME`.
fn is_target(object: &Object, target: &str) -> bool {
    let (group, namespace, kind, name) = match *target.split('/').collect::<Vec<_>>() {
        [group, "namespaces", namespace, kind, name] => (group, Some(namespace), kind, name),
        [group, kind, name] => (group, None, kind, name),
        _ => return false,
    };
    let own = object.body.as_ref().and_then(|it| it.str_at(&["metadata", "namespace"]));
    object.gvk.name.is(group, kind)
        && object.name() == Some(name)
        && own.zip(namespace).is_none_or(|(own, named)| own == named)
}
