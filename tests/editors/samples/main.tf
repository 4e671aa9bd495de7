resource "kubectl_manifest" "store" {
  yaml_body = <<-YAML
    firstKey: v1
    nested:
      name: ${var.name}
      keyAfterHole: 1
    lastKey: |
      text
  YAML
}

resource "helm_release" "operator" {
  values = [
    file("values.yaml"),
    <<EOT
valuesKey: true
EOT
  ]
  description = <<-EOT
    proseWord: no
  EOT
}

locals {
  decoded = yamldecode(<<-EOT
    decodedKey: 1
  EOT
  )
  yaml_body = <<-EOT
    bodyKey: 1
  EOT
  marked = <<-YAML
    markedKey: 1
  YAML
}
