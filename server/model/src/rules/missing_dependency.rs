use super::fault::{unordered, unseen_namesakes};
use crate::check::Subject;
use crate::ordering::Verdict;
use crate::resolve::Source;
use crate::{Code, Finding, Lookup, Provided, Severity, Topic};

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
that it installs the CRD, and where the object waits for an unknown chart whose name has nothing to do with its kind.

The objects that one dependency would mend share one finding, which lists the others. So do more than three places that
only retry for the same installer."#;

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

/// The object does not wait for its known installer, but for something that we cannot see into and that may install
/// anything. Where no name suggests the kind, that is most likely an edge to the wrong thing.
pub fn check_strangers(subject: &Subject) -> Option<Finding> {
    let Subject { cx, unit, verdict: Verdict::Unordered(_), .. } = subject else { return None };
    let (run, order, kind) = (cx.run, &cx.engine.order, &subject.object.gvk.name);
    let is_awaited = |it: &Source| {
        it.id == subject.id
            || order.precedes(it.id, subject.id)
            || order.precedes(run.top_of(it.id), run.top_of(subject.id))
    };
    let is_stranger = |it: &Source| match &it.provision.what {
        what @ Provided::Unseen { hint } => !hint.is_empty() && !hint.contains("crd") && !what.is_namesake_of(kind),
        _ => false,
    };
    // A controller has a bootstrap before it and tries again, so the guess is worth too little there.
    if unit.lookup != Lookup::Apply || unit.parent.is_some() {
        return None;
    }
    let awaited: Vec<Source> = cx.resolver.sources(&Topic::AnyGroup, unit).filter(is_awaited).collect();
    let stranger = awaited.first().filter(|_| awaited.iter().all(is_stranger))?.unit;
    let fault = format!("{} may fail on a new cluster with no match for {}", unit.tool.apply, kind.kind);
    let finding = unordered(subject, Code::MissingDependency, subject.verdict, "installs that CRD", &fault)?;
    let reason = format!("It waits for `{}`, whose contents are not known.", stranger.name);
    Some(finding.doubted(&reason).with_related(stranger.span, "this may install anything"))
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
