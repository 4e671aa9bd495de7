use crate::check::Subject;
use crate::{Code, Finding};

pub const EXPLANATION: &str = r#"The manifest has a top-level `status`, which this tool refuses.

Generated CRDs and the output of `kubectl get` carry one. kubectl accepts it; `kubernetes_manifest` refuses it, even
when it is empty. Remove it: the API server ignores a status that is sent with a new object."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    let tool = subject.unit.tool;
    let status = subject.object.body.as_ref().filter(|_| tool.refuses_status)?.entry("status")?;
    let message = format!("{} fails: {} refuses a top-level `status`, even an empty one. Remove it.", tool.plan, tool.sender);
    let finding = Finding::error(Code::ForbiddenStatus, subject.object.anchor, message);
    Some(finding.with_related(status.key_span, "the `status` key"))
}
