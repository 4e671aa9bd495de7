resource "helm_release" "cert_manager" {
  name             = "cert-manager"
  repository       = "https://charts.jetstack.io"
  chart            = "cert-manager"
  version          = "v1.18.2"
  namespace        = "cert-manager"
  create_namespace = true

  set = [{ name = "crds.enabled", value = "true" }]
}

# Its kind is looked up while planning, so this depends_on comes too late.
resource "kubernetes_manifest" "issuer" {
  manifest = {
    apiVersion = "cert-manager.io/v1"
    kind       = "ClusterIssuer"
    metadata   = { name = "self-signed" }
    spec       = { selfSigned = {} }
  }

  depends_on = [helm_release.cert_manager]
}

# Its kind is looked up while applying, so a depends_on is all that it lacks.
resource "kubectl_manifest" "team_issuer" {
  yaml_body = <<-YAML
    apiVersion: cert-manager.io/v1
    kind: Issuer
    metadata:
      name: team
      namespace: default
    spec:
      selfSigned: {}
  YAML
}
