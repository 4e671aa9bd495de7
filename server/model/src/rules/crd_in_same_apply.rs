use super::fault::blaming;
use crate::check::Subject;
use crate::ordering::Verdict;
use crate::{Code, Finding, Provided, Repair};

pub const EXPLANATION: &str = r#"One step holds both a CRD and an object of its kind, and has no order inside it.

`kubectl apply` and Helm resolve every kind before they create anything, and the instances of one `for_each` start
together. Putting the CRD first in the file does not help. A second run works, because the first one created the CRD.

Apply the CRD in a step of its own: another file, another resource, or a chart's `crds/` folder.

More than three objects with the same cause share one finding, which lists the others."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    let Verdict::SameUnit(installer) = subject.verdict else { return None };
    if subject.cx.engine.follows_unseen(&subject.need_for_kind()) {
        return None;
    }
    let (tool, kind) = (subject.unit.tool, subject.kind_name());
    let fails = if installer.provision.timing.lane == subject.object.timing.lane { "fails" } else { "can fail" };
    let later = "Apply that in an earlier step, and wait for the CRD.";
    let (source, advice) = match installer.provision.what {
        _ if installer.owner != subject.id => {
            (format!("`{}`, which brings its CRD only later", subject.cx.run[installer.owner].name), later)
        }
        Provided::Groups(_) => ("what makes a controller create its CRD later".into(), later),
        _ => ("its CRD".into(), tool.unit_advice),
    };
    let (apply, name) = (tool.apply, &subject.unit.name);
    let message = format!("{apply} {fails} on a new cluster: `{name}` holds both this {kind} and {source}. {advice}");
    let finding = blaming(subject, Code::CrdInSameApply, installer, "installs the CRD", message);
    Some(finding.with_repair(Repair::SeparateDefinitions { unit: subject.id }))
}
