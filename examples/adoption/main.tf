terraform {
  required_providers {
    ensure = { source = "terraform.local/local/ensure" }
  }
}

provider "ensure" {
  owner = "shop-prod" # Give each Terraform state its own owner.
}

variable "namespace" {
  type    = string
  default = "default"
}

# If this exists, it is adopted, and destroy leaves it in place.
resource "ensure_kubernetes_manifest" "settings" {
  manifest = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "settings", namespace = var.namespace }
    data       = { currency = "EUR" }
  })
}

# This is adopted even if it has another owner, and destroy always deletes it.
resource "ensure_kubernetes_manifest" "scratch" {
  if_exists  = "take_over"
  on_destroy = "delete"

  manifest = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "scratch", namespace = var.namespace }
  })
}
