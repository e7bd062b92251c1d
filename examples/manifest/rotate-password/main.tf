variable "api_token" {
  type      = string
  sensitive = true
  ephemeral = true
}

resource "ensure_kubernetes_manifest" "api" {
  manifest = yamlencode({
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "api", namespace = "shop" }
  })

  data_wo          = { token = var.api_token }
  data_wo_revision = 1
}
