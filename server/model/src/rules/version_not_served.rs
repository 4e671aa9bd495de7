use kubestage_kinds::preferred_version;

use crate::check::Subject;
use crate::resolve::definition;
use crate::{Code, Finding};

pub const EXPLANATION: &str = r#"The kind exists, but not at that version.

A CRD serves only the versions that it lists with `served: true`. The tools report this with the same words as a
missing CRD.

Use a version that is served, or install a release of the operator that serves yours. Fields often differ between
versions."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    let gvk = &subject.object.gvk;
    let finding = |cause: String, served: &str| {
        let command = subject.resolving_command();
        let message = format!("{command} fails: {cause} {} at `{}`. Use `{served}`.", gvk.name.kind, gvk.api_version());
        Finding { span: subject.object.place_of(&["apiVersion"]), ..subject.finding(Code::VersionNotServed, message) }
    };
    if let Some(builtin) = subject.kind.builtin {
        // Alpha versions come and go too fast for our table to be sure of them.
        if builtin.version(&gvk.version).is_some() || gvk.version.contains("alpha") {
            return None;
        }
        let served = kubestage_kinds::builtin::current_api_version(&gvk.name, subject.cx.environment.release)?;
        return Some(finding("Kubernetes does not serve".into(), &served));
    }
    if subject.kind.deciding().any(|(_, it)| definition(it).is_none_or(|it| it.may_serve(&gvk.version) || it.served.is_empty())) {
        return None;
    }
    let (unit, provision) = subject.kind.deciding().next()?;
    let served = preferred_version(&definition(provision)?.served)?;
    let finding = finding(format!("the CRD in `{}` does not serve", unit.name), &gvk.api_version_at(served));
    Some(finding.with_related(provision.span, "the CRD comes from here"))
}
