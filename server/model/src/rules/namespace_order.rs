use kubestage_kinds::Scope;

use super::fault::{blaming, unordered};
use crate::check::Subject;
use crate::ordering::Verdict;
use crate::resolve::Source;
use crate::{Code, Finding, Name, Provided, Provision, Repair, Role, Severity, Topic};

pub const EXPLANATION: &str = r#"The same run creates an object's namespace, and nothing orders the namespace first.

Repeating the name, or sharing a variable, is no dependency.

```hcl
namespace = "payments"                                        # races the namespace
namespace = kubernetes_namespace_v1.payments.metadata[0].name # waits for it
```

Refer to the namespace or add a dependency on it. In a file for `kubectl apply`, put the Namespace above its objects."#;

const ALWAYS_THERE: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

pub fn check(subject: &Subject) -> Option<Finding> {
    let Subject { cx, object, unit, .. } = subject;
    let namespace = object.namespace.as_ref().filter(|_| object.role != Role::Read)?;
    let scope = subject.kind.scope(&object.gvk);
    if scope == Some(Scope::Cluster) || namespace.known().is_some_and(|name| ALWAYS_THERE.contains(&name)) {
        return None;
    }
    let creators = cx.resolver.creators(namespace, unit);
    let verdict = cx.engine.judge(&subject.need_at_creation(), &creators);
    let creator = verdict.blamed()?;
    if !creators.iter().any(|it| is_exclusive(it.provision)) && may_exist_already(subject, namespace, &creators) {
        return None;
    }
    if unit.parent.is_some() && cx.engine.may_wait_for_anything(subject.id) {
        return None;
    }
    // Waiting for the CRD's installer would cure this too.
    let brings_namespace =
        |it: &Source| creators.iter().any(|by| by.id == it.id || cx.engine.order.precedes(by.id, it.id));
    if subject.verdict.blamed().is_some_and(|installer| installer.id != subject.id && brings_namespace(&installer)) {
        return None;
    }
    let apply = unit.tool.apply;
    let finding = match verdict {
        Verdict::SameUnit(_) => {
            let message = if creator.provision.timing.lane == object.timing.lane {
                format!(
                    "{apply} fails on a new cluster: namespace `{namespace}` is created after this object. Create \
                     it first."
                )
            } else {
                format!(
                    "{apply} can fail on a new cluster: `{}` creates namespace `{namespace}` and objects in it, in no \
                     order. Create the namespace in a step of its own.",
                    unit.name
                )
            };
            let repair = Repair::CreateFirst { first: creator.provision.span, then: object.span };
            let finding = blaming(subject, Code::NamespaceOrder, creator, "creates the namespace", message);
            finding.with_repair(repair).with_repair(Repair::SeparateDefinitions { unit: subject.id })
        }
        _ => {
            let missing = namespace.known().map_or("its namespace".into(), |name| format!("namespace `{name}`"));
            let fault = format!("{apply} can fail on a new cluster with {missing} not found");
            unordered(subject, Code::NamespaceOrder, verdict, "creates that namespace", &fault)?
        }
    };
    Some(if scope.is_some() { finding } else { finding.at_most(Severity::Information) })
}

fn is_exclusive(provision: &Provision) -> bool {
    matches!(provision.what, Provided::Namespace { is_exclusive: true, .. })
}

/// This run's creators accept a namespace that is there already, so an earlier step may have made it.
fn may_exist_already(subject: &Subject, namespace: &Name, creators: &[Source]) -> bool {
    let resolver = &subject.cx.resolver;
    let mut exports = namespace.known().into_iter().flat_map(|name| resolver.exports(Topic::Namespace(name.into())));
    exports.any(|export| {
        let is_shared_module = creators.iter().any(|creator| creator.unit.span == export.unit().span);
        resolver.comes_earlier(export, subject.unit) || (is_exclusive(export.provision()) && !is_shared_module)
    })
}
