use super::fault::{blaming, unseen_namesakes};
use crate::check::Subject;
use crate::ordering::Verdict;
use crate::resolve::Source;
use crate::{Code, Finding, Lookup, Provision, Repair, Severity};

pub const EXPLANATION: &str = r#"A kind is looked up while planning, and the same run installs its CRD.

A plan happens before anything is applied, so no dependency helps: not `depends_on`, not a module boundary, not a
`wait` block. The fault hides on a cluster that has the CRD already.

```hcl
resource "helm_release" "cert_manager" { ... }

resource "kubernetes_manifest" "issuer" {
  manifest   = { apiVersion = "cert-manager.io/v1", kind = "ClusterIssuer", ... }
  depends_on = [helm_release.cert_manager] # the plan fails all the same
}
```

Apply the object in a later stage, or with something that resolves its kind only when applying, such as
`kubectl_manifest`. If the object exists, moving its block makes Terraform delete it: leave a `removed` block with
`destroy = false` behind.

Flux and Argo CD make a dry run of all objects before they apply any. An object beside the HelmRelease, child
Application or Gatekeeper template that brings its CRD therefore holds back its own installer. Under Flux, move it to a
Kustomization that depends on the installer's. Under Argo CD, skip its dry run.

It is a warning that says "probably" when the object waits for an installer that may or may not bring the CRD."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    in_plan(subject).or_else(|| in_dry_run(subject))
}

fn in_dry_run(subject: &Subject) -> Option<Finding> {
    let Verdict::SameUnit(installer) = subject.verdict else { return None };
    let (tool, timing) = (subject.unit.tool, subject.object.timing);
    if !tool.dry_runs
        || timing.looked_up >= timing.created
        || subject.cx.engine.follows_unseen(&subject.need_for_kind())
    {
        return None;
    }
    let message = format!(
        "{} fails on a new cluster: it looks up {} before `{}` applies what installs that CRD, so neither is ever \
         applied. {}",
        tool.plan,
        subject.kind_name(),
        subject.unit.name,
        tool.plan_advice
    );
    let finding = blaming(subject, Code::CrdNeededAtPlan, installer, "installs the CRD", message);
    Some(finding.with_repair(Repair::SkipDryRun { unit: subject.id, object: subject.object.span }))
}

fn in_plan(subject: &Subject) -> Option<Finding> {
    if subject.unit.lookup != Lookup::Plan || subject.cx.engine.foresees_unseen(&subject.need_for_kind()) {
        return None;
    }
    let is_awaited =
        |installer: &Source| subject.cx.engine.order.precedes(subject.cx.run.top_of(installer.id), subject.id);
    let (installer, is_guess) = match subject.verdict {
        Verdict::NeededAtPlan(installer) => (installer, !installer.provision.is_certain && is_awaited(&installer)),
        Verdict::Unprovided if subject.kind.elsewhere.is_empty() => (unseen_namesakes(subject).find(is_awaited)?, true),
        _ => return None,
    };
    let (tool, kind, name) = (subject.unit.tool, subject.kind_name(), &installer.unit.name);
    let fails = if is_guess { "probably fails" } else { "fails" };
    let message = format!(
        "{} {fails} on a new cluster: it looks up {kind} before `{name}` installs that CRD. {}",
        tool.plan, tool.plan_advice
    );
    let (unit, after) = (subject.id, installer.id);
    let separation = if unit == after { Repair::SeparateDefinitions { unit } } else { Repair::split(unit, after) };
    let deferral = Repair::DeferLookup { unit, installer: subject.cx.run.top_of(after) };
    // Where it is a guess, the user's own edge is the evidence, and the message already says "probably".
    let provision =
        &Provision { is_certain: is_guess || installer.provision.is_certain, ..installer.provision.clone() };
    let (deed, severity) =
        if is_guess { ("probably installs the CRD", Severity::Warning) } else { ("installs the CRD", Severity::Error) };
    let finding = blaming(subject, Code::CrdNeededAtPlan, Source { provision, ..installer }, deed, message);
    Some(finding.at_most(severity).with_repair(separation).with_repair(deferral))
}
