use kubestage_kinds::builtin::current_api_version;

use super::schema::version_change;
use crate::check::Subject;
use crate::{Code, Finding};

pub const EXPLANATION: &str = r#"The target Kubernetes release no longer serves this version of a built-in kind.

Change `apiVersion` to the one that the message names. Some kinds, Ingress among them, changed their fields too.
`--kubernetes-version` chooses the target release.

The fix changes `apiVersion`, and rewrites the fields of an Ingress, a workload or an autoscaler. It is offered only
where the result is valid."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    let (gvk, release) = (&subject.object.gvk, subject.cx.environment.release);
    let removed = subject.kind.builtin?.version(&gvk.version).filter(|it| it.is_removed_in(release))?.removed?;
    let current = current_api_version(&gvk.name, release);
    let advice = current.as_ref().map_or("It has no successor.".into(), |it| format!("Use `{it}`."));
    let message = format!("Kubernetes {removed} removed {} at `{}`. {advice}", gvk.name.kind, gvk.api_version());
    let repairs = current.and_then(|current| version_change(subject, &current)).into_iter().collect();
    Some(Finding {
        span: subject.object.place_of(&["apiVersion"]),
        repairs,
        ..subject.finding(Code::RemovedApi, message)
    })
}
