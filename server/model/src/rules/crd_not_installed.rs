use kubestage_kinds::catalog;

use super::fault::unseen_namesakes;
use crate::check::Subject;
use crate::{Code, Finding, Severity};

pub const EXPLANATION: &str = r#"Nothing in the workspace installs the kind.

That is fine if the cluster has it from elsewhere, so it is information. Kinds that a managed platform brings, and
objects that wait for an installer that cannot be seen into, are not reported."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    let (kind, name) = (subject.kind, &subject.object.gvk.name);
    let is_accounted_for = kind.builtin.is_some()
        || kind.deciding().next().is_some()
        || catalog::platforms().iter().any(|platform| platform.brings(&name.group))
        || subject.cx.engine.follows_unseen(&subject.need_for_kind())
        || unseen_namesakes(subject).next().is_some();
    if is_accounted_for {
        return None;
    }
    let origin = kind.catalog.map(|known| format!(" It comes with {}.", known.operator.name)).unwrap_or_default();
    let message = format!("Nothing here installs {name}, so the cluster must have that CRD already.{origin}");
    Some(subject.finding(Code::CrdNotInstalled, message).at_most(Severity::Information))
}
