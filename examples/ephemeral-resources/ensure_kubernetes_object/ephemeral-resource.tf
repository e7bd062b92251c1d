ephemeral "ensure_kubernetes_object" "database" {
  api_version = "v1"
  kind        = "Secret"
  namespace   = "shop"
  name        = "database"
}

resource "ensure_kubernetes_manifest" "reports" {
  manifest = yamlencode({
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "reports", namespace = "shop" }
  })

  data_wo          = { password = ephemeral.ensure_kubernetes_object.database.data.password }
  data_wo_revision = 1
}
