terraform {
  required_providers {
    helm       = { source = "hashicorp/helm", version = "~> 3.1" }
    kubectl    = { source = "alekc/kubectl", version = "~> 2.1" }
    kubernetes = { source = "hashicorp/kubernetes", version = "~> 3.0" }
  }
}
