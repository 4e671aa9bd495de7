use crate::{Code, Finding, Severity, Unit};

pub const EXPLANATION: &str = r#"The tool is given several YAML documents, applies the first, and says nothing about the rest.

`kubectl_manifest` takes one object. Split the text, and make an instance for each part:

```hcl
data "kubectl_file_documents" "app" {
  content = file("${path.module}/app.yaml")
}

resource "kubectl_manifest" "app" {
  for_each  = data.kubectl_file_documents.app.manifests
  yaml_body = each.value
}
```"#;

pub fn check(unit: &Unit) -> Option<Finding> {
    let ignored = &unit.contents.ignored;
    let lost = if ignored.len() == 1 { "one object is".into() } else { format!("{} objects are", ignored.len()) };
    let first = ignored.first()?;
    let message = format!(
        "{} applies only the first YAML document, so {lost} silently never created. Give each document an \
         instance of its own.",
        unit.tool.sender
    );
    let finding = Finding::error(Code::IgnoredDocuments, unit.span, message).at_most(Severity::Warning);
    Some(finding.with_related(*first, "this is left out"))
}
