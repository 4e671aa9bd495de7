use crate::check::Subject;
use crate::{Code, Finding, Repair, StatusRule};

pub const EXPLANATION: &str = r#"The manifest has a top-level `status`, which this tool refuses.

Generated CRDs and the output of `kubectl get` carry one. kubectl accepts it; `kubernetes_manifest` refuses it, even
when it is empty. The first versions of Pulumi's ConfigFile, ConfigGroup and Chart refuse it in Python: on a CRD below
SDK 3.21.3, and on any other built-in kind always.

Remove it: the API server ignores a status that is sent with a new object."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    let (tool, object) = (subject.unit.tool, subject.object);
    let key = || Some(object.body.as_ref()?.entry("status")?.key_span);
    let (key, place) = match tool.status {
        StatusRule::Refused => (key()?, object.anchor),
        StatusRule::RefusedOn(refuses) if refuses(&object.gvk.name) => (key()?, key()?),
        _ => return None,
    };
    let message =
        format!("{} fails: {} refuses a top-level `status`, even an empty one. Remove it.", tool.plan, tool.sender);
    let finding = Finding::error(Code::ForbiddenStatus, place, message)
        .with_related(key, "the `status` key")
        .with_related(object.anchor, "this sends it");
    Some(finding.with_repair(Repair::RemoveStatus { unit: subject.id, key }))
}
