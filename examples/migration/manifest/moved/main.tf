# Delete each old block, and write these in its place.

moved {
  from = kubernetes_manifest.settings
  to   = ensure_kubernetes_manifest.settings
}

resource "ensure_kubernetes_manifest" "settings" {
  # The old manifest argument, inside yamlencode().
  manifest = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "settings", namespace = "shop" }
    data       = { currency = "EUR", theme = "dark" }
  })
}

moved {
  from = kubectl_manifest.web
  to   = ensure_kubernetes_manifest.web
}

resource "ensure_kubernetes_manifest" "web" {
  # The old yaml_body, as it was.
  manifest = <<-YAML
    apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: web
      namespace: shop
  YAML
}
