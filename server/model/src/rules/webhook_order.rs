use super::fault::unordered;
use crate::check::Subject;
use crate::ordering::Verdict;
use crate::resolve::Source;
use crate::{Code, Finding, Provided, Role};

pub const EXPLANATION: &str = r#"An object waits for its CRD, but not for the operator whose admission webhook must accept it.

An operator registers its webhook before the pod behind it is ready. An object that arrives in between is refused with
"failed calling webhook".

Make the object depend on the operator's release, which waits for its pods by default. The repair is safe."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    let Subject { cx, object, unit, .. } = subject;
    let definition = subject.kind.definition(&object.gvk).filter(|_| object.role == Role::Applied)?;
    // A bootstrap step that brings the CRD most often brings the operator too, and a controller tries again.
    if unit.parent.is_some()
        && (subject.kind.is_installed_earlier || cx.engine.follows_unseen(&subject.need_for_kind()))
    {
        return None;
    }
    let guards = |source: &Source| {
        matches!(&source.provision.what, Provided::Webhook { group, plural }
            if *group == definition.name.group && (plural == "*" || *plural == definition.plural))
    };
    let operators: Vec<Source> = cx.resolver.webhooks(unit).filter(guards).collect();
    // An operator that brings its own objects has its own way to get them past its webhook.
    if operators.iter().any(|operator| operator.id == subject.id) {
        return None;
    }
    // A webhook that is registered only after the object cannot refuse it.
    let verdict @ Verdict::Unordered(_) = cx.engine.judge(&subject.need_at_creation(), &operators) else { return None };
    let fault = format!(
        "{} can fail on a new cluster with \"failed calling webhook\" for {}",
        unit.tool.apply,
        subject.kind_name()
    );
    unordered(subject, Code::WebhookOrder, verdict, "serves that webhook", &fault)
}
