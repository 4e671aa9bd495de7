- id: kubestage
  name: kubestage
  description: Finds Kubernetes objects that are planned or applied before their CRD exists, or that the API server refuses.
  entry: kubestage check --no-cluster
  language: system
  files: (\.(tf|tofu|hcl|tfvars|tftpl|tpl|gotmpl|ya?ml|json|toml|tgz|(ba)?sh|py|ts|js)|[Mm]akefile|Kustomization)$
  # A change in one file can break another, and one process reads the workspace once.
  pass_filenames: false
