use kubestage_kinds::Scope;

use crate::check::Subject;
use crate::{Code, Finding, NamespaceRule, Repair};

pub const EXPLANATION: &str = r#"A namespace is missing where the tool needs one, or set where the tool refuses one.

kubectl fills in a missing namespace and ignores a needless one. `kubernetes_manifest` does neither: a namespaced kind
must have `metadata.namespace`, and a cluster-scoped kind must not, not even an empty one. Flux
needs a namespace too, from the object, from kustomize or from `targetNamespace`."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    let (tool, kind) = (subject.unit.tool, subject.kind_name());
    let body = subject.object.body.as_ref().filter(|_| tool.namespaces != NamespaceRule::Lenient)?;
    let (command, sender) = (subject.resolving_command(), tool.sender);
    let (unit, object) = (subject.id, subject.unit.contents.objects.element_offset(subject.object)?);
    let namespace = body.lookup(["metadata", "namespace"]);
    match (subject.kind.scope(&subject.object.gvk)?, namespace) {
        (Scope::Namespaced, None) => {
            let message = format!(
                "{command} fails: {kind} is namespaced, and {sender} has no default. Set `metadata.namespace`."
            );
            Some(subject.finding(Code::Scope, message).with_repair(Repair::SetNamespace { unit, object }))
        }
        // An unknown value may turn out to be null.
        (Scope::Cluster, Some(namespace)) if tool.namespaces == NamespaceRule::Exact && !namespace.is_unknown() => {
            let message = format!(
                "{command} fails: {kind} is cluster-scoped, and {sender} refuses a namespace on it. Remove \
                 `metadata.namespace`."
            );
            let finding = Finding::error(Code::Scope, subject.object.anchor, message)
                .with_related(namespace.span, "the namespace");
            Some(finding.with_repair(Repair::DropNamespace { unit, object }))
        }
        _ => None,
    }
}
