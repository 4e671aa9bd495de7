use kubestage_kinds::likely_typo_of;

use crate::check::Subject;
use crate::{Code, Finding, Repair, Severity};

pub const EXPLANATION: &str = r#"The API group is known, and the kind is a misspelling of one of its kinds.

Kinds are case-sensitive and singular: `Deployment`, not `deployment` or `Deployments`. A kind that resembles none of
the group's is not reported here, since several operators can share a group. Where only the connected cluster
knows the group, the severity is that of `crd-not-installed`.

The fix writes the kind that was probably meant. It is unsafe, since that is a guess."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    if subject.kind.is_resolved() {
        return None;
    }
    let gvk = &subject.object.gvk;
    let known = likely_typo_of(&gvk.name.kind, subject.cx.resolver.kinds_in_group(subject.unit, &gvk.name.group));
    let (meant, severity) = known.map(|it| (it, Severity::Error)).or_else(|| meant_in_cluster(subject))?;
    let message = format!("`{}` has no kind {}. Did you mean {meant}?", gvk.api_version(), gvk.name.kind);
    let mut finding = subject.finding(Code::UnknownKind, message).at_most(severity);
    let written = subject.object.body.as_ref().and_then(|body| body.get("kind"));
    let respell = |span| Repair::Respell { span, old: gvk.name.kind.clone(), new: meant.into() };
    finding.repairs.extend(written.map(|kind| respell(kind.span)));
    Some(finding)
}

fn meant_in_cluster<'a>(subject: &Subject<'_, 'a>) -> Option<(&'a str, Severity)> {
    let (cluster, name) = (subject.kind.cluster?, &subject.object.gvk.name);
    let group = cluster.snapshot.groups.get(&name.group).filter(|it| it.is_complete)?;
    let kinds: Vec<&str> = group.kinds.iter().map(|it| it.definition.name.kind.as_str()).collect();
    Some((likely_typo_of(&name.kind, kinds)?, cluster.weight()))
}
