variable "initial_password" {
  description = "Used only if the Secret has no password yet."
  type        = string
  sensitive   = true
}

resource "ensure_kubernetes_manifest" "database" {
  create_only = ["stringData.password"]

  manifest = sensitive(yamlencode({
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "database", namespace = "shop" }
    stringData = {
      username = "shop"
      password = var.initial_password
    }
  }))
}
