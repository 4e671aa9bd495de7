use crate::check::{RunContext, hedged_by_presence};
use crate::{Code, Finding, Repair, UnitId};

pub const EXPLANATION: &str = r#"A resource needs the API server while planning, and the same run creates the cluster.

`kubernetes_manifest` asks the cluster for a schema during the plan, even for a built-in kind. Typed resources,
`helm_release` and `kubectl_manifest` plan without a cluster.

```hcl
provider "kubernetes" {
  host = aws_eks_cluster.main.endpoint # known only after apply
}
```

Create the cluster in an earlier stage, or use one of those resources."#;

pub fn check(cx: &RunContext, id: UnitId) -> Option<Finding> {
    let unit = &cx.run[id];
    let input = unit.late_inputs.iter().find(|input| input.what.is_none())?;
    let source = &cx.run[input.source];
    let message = format!(
        "{} fails until the cluster exists: {} needs the API server while planning, but {}. {}",
        unit.tool.plan, unit.tool.sender, input.cause, unit.tool.plan_advice
    );
    let finding = Finding::error(Code::ClusterNeededAtPlan, unit.span, message)
        .with_related(input.cause_span, "the connection depends on this")
        .with_related(source.span, format!("`{}` has to be applied first", source.name));
    let finding = if input.source == id { finding } else { finding.with_repair(Repair::split(id, input.source)) };
    Some(hedged_by_presence(finding, source))
}
