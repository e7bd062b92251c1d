list "ensure_kubernetes_bundle" "all" {
  provider = ensure

  config {
    namespace = "shop"
  }
}
