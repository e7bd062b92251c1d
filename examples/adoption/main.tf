variable "namespace" {
  type = string
}

provider "ensure" {
  owner = "shop-prod"
}

# Adopted if it is there, and then left in place by destroy.
resource "ensure_kubernetes_manifest" "settings" {
  manifest = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "settings", namespace = var.namespace }
    data       = { currency = "EUR" }
  })
}

# Taken from whoever owns it, and deleted by destroy.
resource "ensure_kubernetes_manifest" "scratch" {
  if_exists  = "take_over"
  on_destroy = "delete"

  manifest = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "scratch", namespace = var.namespace }
  })
}
