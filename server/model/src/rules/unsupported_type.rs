use crate::{Code, Finding, Repair, Unit, UnitId};

pub const EXPLANATION: &str = r#"The tool refuses this type of resource in this language.

Pulumi YAML cannot use the types that live in a language's SDK: `apiextensions.k8s.io:CustomResource`, the first
versions of `yaml` and `kustomize`, and the `helm.sh/v2` and `v3` Charts. It has no type for a custom kind either, such
as `kubernetes:cert-manager.io/v1:ClusterIssuer`.

```yaml
type: kubernetes:yaml/v2:ConfigGroup # takes any kind
properties:
  objs:
    - apiVersion: cert-manager.io/v1
      kind: ClusterIssuer
```

The repair converts the resource. The program could not run before, so no deployed object changes its owner."#;

/// `refused` and `accepted` are the names of types.
pub fn finding(id: UnitId, unit: &Unit, refused: &str, accepted: &str) -> Finding {
    let message = format!("{} fails: this language has no type `{refused}`. Use `{accepted}`.", unit.tool.plan);
    Finding::error(Code::UnsupportedType, unit.span, message).with_repair(Repair::ConvertType { unit: id })
}
