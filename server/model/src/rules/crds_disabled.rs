use super::fault::may_come_unseen;
use crate::check::{Subject, hedged_by_presence};
use crate::{Code, Finding, Provided, Repair, Severity, Topic};

pub const EXPLANATION: &str = r#"The chart that should install a CRD is configured not to, and nothing else installs it.

Many charts leave their CRDs out unless a value asks for them, and an option such as `skip_crds` drops a chart's
`crds/` folder.

```hcl
resource "helm_release" "cert_manager" {
  chart = "cert-manager"
  set   = [{ name = "crds.enabled", value = "true" }] # the repair
}
```

Turning a value on works for a release that exists. Removing `skip_crds` does not: Helm installs `crds/` only with a
new release.

It is information for a chart version that the catalog has not checked, and where something that cannot be seen into
may install the CRD."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    if subject.kind.is_preinstalled {
        return None;
    }
    let Subject { cx, kind, .. } = subject;
    let is_awaited = |holder| holder == subject.id || cx.engine.order.precedes(holder, subject.id);
    let &(id, withheld) = kind.withheld.iter().max_by_key(|(holder, it)| (it.is_certain, is_awaited(*holder)))?;
    let holder = &cx.run[id];
    // Another run of the same declaration is another environment, not an earlier stage.
    if kind.elsewhere.iter().any(|export| export.unit().span != holder.span) {
        return None;
    }
    let name = &subject.object.gvk.name;
    let is_certain = withheld.is_certain && !may_come_unseen(subject) && !has_unseen_bundle(subject);
    let message = format!(
        "{} {} on a new cluster: `{}` leaves out the CRD of {}, and nothing else here installs it. {}",
        subject.resolving_command(),
        if is_certain { "fails" } else { "may fail" },
        holder.name,
        name.kind,
        withheld.advice
    );
    let finding = Finding::error(Code::CrdsDisabled, holder.span, message)
        .with_related(withheld.span, "this leaves the CRD out")
        .with_related(subject.object.anchor, format!("the {} that needs it", name.kind))
        .with_repair(Repair::EnableCrds { unit: id, switches: withheld.switches.clone() });
    Some(hedged_by_presence(if is_certain { finding } else { finding.at_most(Severity::Information) }, holder))
}

/// Whether something that we cannot see into, in any run, is named for the CRDs of the kind's operator.
fn has_unseen_bundle(subject: &Subject) -> bool {
    let words = || subject.kind.catalog.iter().flat_map(|known| known.operator.name.split(['-', ' ']));
    let is_bundle = |it: &Provided| {
        it.is_some_crds() || ((it.recalls("crd") || it.recalls("crds")) && words().any(|word| it.recalls(word)))
    };
    let resolver = &subject.cx.resolver;
    resolver.sources(&Topic::AnyGroup, subject.unit).any(|it| is_bundle(&it.provision.what))
        || resolver.exports(Topic::AnyGroup).any(|it| is_bundle(&it.provision().what))
}
