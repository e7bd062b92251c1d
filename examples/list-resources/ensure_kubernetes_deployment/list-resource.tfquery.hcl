list "ensure_kubernetes_deployment" "web" {
  provider = ensure
  config {
    namespace = "shop"
    labels    = { tier = "web" }
  }
}
