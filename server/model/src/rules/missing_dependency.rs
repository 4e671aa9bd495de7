use super::fault::{unordered, unseen_namesakes};
use crate::check::Subject;
use crate::ordering::Verdict;
use crate::{Code, Finding, Lookup, Severity};

pub const EXPLANATION: &str = r#"Nothing orders an object after what installs its CRD, and a dependency would.

The two start together, so the apply passes or fails by chance.

```hcl
resource "kubectl_manifest" "issuer" {
  yaml_body  = file("${path.module}/issuer.yaml")
  depends_on = [helm_release.cert_manager] # the repair
}
```

Any reference counts as a dependency, also through locals, variables, outputs and modules. The repair is safe: it adds
order and changes nothing else. It is not offered where it would close a cycle.

It is a warning where the tool keeps retrying. It is information where only the name of a chart or URL suggests
that it installs the CRD.

The objects that one dependency would mend share one finding, which lists the others. So do more than three places that
only retry for the same installer. An ignore comment at that finding silences them all."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    if subject.verdict.blamed().is_none() {
        return check_namesakes(subject);
    }
    let (command, kind) = (subject.resolving_command(), subject.kind_name());
    let fault = match subject.unit.lookup {
        Lookup::Apply if subject.cx.engine.follows_unseen(&subject.need_for_kind()) => return None,
        Lookup::Apply => format!("{command} can fail on a new cluster with no match for {kind}"),
        _ if subject.cx.engine.foresees_unseen(&subject.need_for_kind()) => return None,
        _ => format!("{command} fails on a new cluster with no match for {kind}"),
    };
    unordered(subject, Code::MissingDependency, subject.verdict, "installs that CRD", &fault)
}

/// Nothing is known to install the kind, but some charts or URLs recall it, and the object waits for none of them.
fn check_namesakes(subject: &Subject) -> Option<Finding> {
    let (engine, need, tool) = (&subject.cx.engine, subject.need_for_kind(), subject.unit.tool);
    if subject.kind.is_resolved() || need.when != Lookup::Apply || !matches!(subject.verdict, Verdict::Unprovided) {
        return None;
    }
    let namesakes: Vec<_> = unseen_namesakes(subject).collect();
    let is_unordered = matches!(engine.judge(&need, &namesakes), Verdict::Unordered(_));
    if !is_unordered || engine.follows_unseen(&need) || namesakes.iter().any(|it| it.id == subject.id) {
        return None;
    }
    let message = format!(
        "{} may fail on a new cluster with no match for {}: nothing orders it after the charts or URLs whose names \
         suggest that CRD. Find the one that installs it, and add {}.",
        tool.apply,
        subject.kind_name(),
        tool.edge
    );
    let finding = subject.finding(Code::MissingDependency, message).at_most(Severity::Information);
    Some(namesakes.iter().fold(finding, |finding, it| {
        finding.with_related(it.unit.span, format!("`{}` may install that CRD", it.unit.name))
    }))
}
