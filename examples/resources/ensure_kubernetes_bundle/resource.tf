resource "ensure_kubernetes_bundle" "greeter" {
  name      = "greeter"
  namespace = "shop"
  content   = file("${path.module}/install.yaml")

  # The add-on changes this Secret itself, so write it only once.
  member {
    kind        = "Secret"
    name        = "greeter"
    create_only = ["stringData"]
  }
}
