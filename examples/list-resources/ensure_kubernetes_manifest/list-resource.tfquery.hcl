list "ensure_kubernetes_manifest" "secrets" {
  provider = ensure

  config {
    api_version = "v1"
    kind        = "Secret"
    namespace   = "shop"
    labels      = { app = "web" }
  }
}
