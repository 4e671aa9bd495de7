use kubestage_kinds::builtin::current_api_version;

use crate::check::Subject;
use crate::{Code, Finding};

pub const EXPLANATION: &str = r#"The target Kubernetes release no longer serves this version of a built-in kind.

Change `apiVersion` to the one that the message names. Some kinds, Ingress among them, changed their fields too.
`--kubernetes-version` chooses the target release."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    let (gvk, release) = (&subject.object.gvk, subject.cx.environment.release);
    let removed = subject.kind.builtin?.version(&gvk.version).filter(|it| it.is_removed_in(release))?.removed?;
    let advice = current_api_version(&gvk.name, release).map_or("It has no successor.".into(), |it| format!("Use `{it}`."));
    let message = format!("Kubernetes {removed} removed {} at `{}`. {advice}", gvk.name.kind, gvk.api_version());
    Some(Finding { span: subject.object.place_of(&["apiVersion"]), ..subject.finding(Code::RemovedApi, message) })
}
