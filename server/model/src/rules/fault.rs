//! What the findings on order have in common.

use crate::check::{Subject, hedged_by_presence};
use crate::ordering::Verdict;
use crate::resolve::Source;
use crate::{Cause, Code, Finding, Lookup, Repair, Severity, Topic};

/// A finding that blames `provider`, which `deed` describes: "installs the CRD".
pub(super) fn blaming(subject: &Subject, code: Code, provider: Source, deed: &str, message: String) -> Finding {
    let is_internal = provider.id == subject.id;
    let cause =
        Cause { consumer: subject.id, provider: if is_internal { provider.owner } else { provider.id }, is_internal };
    let mut finding = Finding { cause: Some(cause), ..subject.finding(code, message) };
    if !is_internal {
        finding = finding.with_related(provider.unit.span, format!("`{}` {deed}", provider.unit.name));
    }
    if !provider.unit.span.contains(provider.provision.span) {
        finding = finding.with_related(provider.provision.span, format!("this {deed}"));
    }
    let is_retried = code != Code::WebhookOrder || subject.unit.tool.retries_webhooks;
    let is_deadlock = code == Code::CrdNeededAtPlan || subject.cx.engine.order.precedes(subject.id, provider.id);
    if is_retried
        && !is_deadlock
        && subject.unit.retries
        && (subject.unit.lookup == Lookup::Apply || code == Code::NamespaceOrder)
    {
        finding.message += " Until then, only retries save it.";
        finding = finding.at_most(Severity::Warning);
    }
    if !provider.provision.is_certain {
        finding = finding.doubted(&format!("Whether `{}` {deed} could not be worked out.", provider.unit.name));
    }
    if is_internal { finding } else { hedged_by_presence(finding, provider.unit) }
}

/// A finding for a provider in another unit that does not come first. `fault` says what goes wrong.
pub(super) fn unordered(subject: &Subject, code: Code, verdict: Verdict, deed: &str, fault: &str) -> Option<Finding> {
    let tool = subject.unit.tool;
    let edge = if verdict.blamed()?.unit.plan == subject.unit.plan { tool.edge } else { tool.edge_between_plans };
    match verdict {
        Verdict::Unordered(provider) => {
            let message =
                format!("{fault}: nothing orders it after `{}`, which {deed}. Add {edge}.", provider.unit.name);
            Some(
                blaming(subject, code, provider, deed, message)
                    .with_repair(Repair::AddEdge { from: subject.id, to: provider.id }),
            )
        }
        Verdict::Reversed(provider) => {
            let (first, second) = (&subject.unit.name, &provider.unit.name);
            let message =
                format!("{fault}: `{second}`, which {deed}, waits for `{first}`. Turn that dependency around.");
            Some(blaming(subject, code, provider, deed, message))
        }
        _ => None,
    }
}

/// The charts, URLs and modules of this run that we cannot see into, and whose name recalls the object's group.
pub(super) fn unseen_namesakes<'a>(subject: &Subject<'_, 'a>) -> impl Iterator<Item = Source<'a>> {
    subject
        .cx
        .resolver
        .sources(&Topic::AnyGroup, subject.unit)
        .filter(|it| it.provision.what.is_namesake_of(&subject.object.gvk.name))
}

/// Whether something that we cannot see into, in any run, may install the object's kind.
pub(super) fn may_come_unseen(subject: &Subject) -> bool {
    let Subject { cx, object, .. } = subject;
    cx.engine.follows_unseen(&subject.need_for_kind())
        || unseen_namesakes(subject).next().is_some()
        || cx.resolver.exports(Topic::AnyGroup).any(|export| export.provision().what.is_namesake_of(&object.gvk.name))
}
