list "ensure_helm_release" "all" {
  provider = ensure

  config {
    namespace = "shop"
  }
}
