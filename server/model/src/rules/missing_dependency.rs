use super::fault::unordered;
use crate::check::Subject;
use crate::{Code, Finding, Lookup};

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

It is a warning where the tool keeps retrying."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    subject.verdict.blamed()?;
    let (command, kind) = (subject.resolving_command(), subject.kind_name());
    let fault = match subject.unit.lookup {
        Lookup::Apply if subject.cx.engine.follows_unseen(&subject.need_for_kind()) => return None,
        Lookup::Apply => format!("{command} can fail on a new cluster with no match for {kind}"),
        _ if subject.cx.engine.foresees_unseen(&subject.need_for_kind()) => return None,
        _ => format!("{command} fails on a new cluster with no match for {kind}"),
    };
    unordered(subject, Code::MissingDependency, subject.verdict, "installs that CRD", &fault)
}
