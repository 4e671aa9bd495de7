use kubestage_kinds::builtin::current_api_version;

use super::schema::version_change;
use crate::check::Subject;
use crate::{Code, Finding, Severity};

pub const EXPLANATION: &str = r#"The target Kubernetes release still serves this version of a built-in kind, and warns that it is deprecated.

Move to the version that the message names before you upgrade. `--kubernetes-version` chooses the target release.

The fix changes `apiVersion`, and rewrites the fields of an Ingress, a workload or an autoscaler. It is offered only
where the result is valid."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    let (gvk, release) = (&subject.object.gvk, subject.cx.environment.release);
    subject.object.body.as_ref()?;
    let version = subject.kind.builtin?.version(&gvk.version).filter(|it| it.is_deprecated_in(release))?;
    let mut message =
        format!("Kubernetes {} deprecated {} at `{}`", version.deprecated?, gvk.name.kind, gvk.api_version());
    message += &version.removed.map_or(".".into(), |removed| format!(", and {removed} removes it."));
    let current = current_api_version(&gvk.name, release);
    message += &current.as_ref().map(|it| format!(" Use `{it}`.")).unwrap_or_default();
    let finding = subject.finding(Code::DeprecatedApi, message).at_most(Severity::Warning);
    let repairs = current.and_then(|current| version_change(subject, &current)).into_iter().collect();
    Some(Finding { span: subject.object.place_of(&["apiVersion"]), repairs, ..finding })
}
