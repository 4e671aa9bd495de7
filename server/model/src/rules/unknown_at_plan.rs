use kubestage_kinds::{Gvk, Scope};
use kubestage_syntax::Value;

use crate::check::{RunContext, hedged_by_presence};
use crate::{Code, Finding, KindProperty, LateInput, Repair, Unit, UnitId};

pub const EXPLANATION: &str = r#"Something that must be known while planning depends on a value that is known only after apply.

One unknown character makes a whole string unknown, and with it all that `yamldecode` makes of the string. The error
then blames a CRD, even for a built-in kind.

```hcl
manifest = yamldecode(templatefile("app.yaml", { id = random_id.suffix.hex })) # fails
manifest = { kind = "ConfigMap", data = { id = random_id.suffix.hex }, ... }   # plans
```

The keys of `for_each` and the value of `count` must be known too. A data source is unknown while planning if it, or
its module, depends on a resource that does not exist yet.

Write the manifest as an object, use a value that the configuration sets, or apply the source in an earlier stage."#;

pub fn check(cx: &RunContext, id: UnitId) -> Option<Finding> {
    let unit = &cx.run[id];
    let matters =
        |input: &&LateInput| input.only_if.as_ref().is_none_or(|(gvk, property)| has(cx, unit, gvk, *property));
    let (input, what) =
        unit.late_inputs.iter().filter(matters).find_map(|input| Some((input, input.what.as_ref()?)))?;
    let source = &cx.run[input.source];
    let message = format!(
        "{} fails on a first run: {what} must be known while planning, but {}. Build it from values that are known, \
         or apply `{}` in an earlier stage.",
        unit.tool.plan, input.cause, source.name
    );
    let finding = Finding::error(Code::UnknownAtPlan, unit.span, message)
        .with_related(input.cause_span, "this is known only after apply")
        .with_related(source.span, format!("`{}` has to be applied first", source.name));
    let finding = if input.source == id { finding } else { finding.with_repair(Repair::split(id, input.source)) };
    Some(hedged_by_presence(finding, source))
}

fn has(cx: &RunContext, unit: &Unit, gvk: &Gvk, property: KindProperty) -> bool {
    let kind = cx.resolver.resolve(unit, &gvk.name);
    let is_schemaless = |version: &Value| {
        let schema =
            version.dig(&["schema", "openAPIV3Schema"]).filter(|_| version.str_at(&["name"]) == Some(&gvk.version));
        schema.is_some_and(|it| {
            it.lookup(["properties"]).is_none() && it.get("x-kubernetes-preserve-unknown-fields").is_some()
        })
    };
    match property {
        KindProperty::Namespaced => kind.scope(gvk) == Some(Scope::Namespaced),
        KindProperty::Schemaless => {
            let versions = kind.definition(gvk).and_then(|it| it.crd.as_ref()?.dig(&["spec", "versions"]));
            versions.is_some_and(|versions| versions.items().iter().any(is_schemaless))
        }
    }
}
