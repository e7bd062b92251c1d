resource "ensure_kubernetes_manifest" "namespace" {
  manifest = <<-YAML
    apiVersion: v1
    kind: Namespace
    metadata:
      name: shop
  YAML
}

# Kubernetes makes this one itself, so it is usually adopted.
resource "ensure_kubernetes_manifest" "service_account" {
  depends_on = [ensure_kubernetes_manifest.namespace]

  manifest = <<-YAML
    apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: default
      namespace: shop
    automountServiceAccountToken: false
  YAML
}

resource "ensure_kubernetes_manifest" "settings" {
  depends_on = [ensure_kubernetes_manifest.namespace]

  manifest = jsonencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "settings", namespace = "shop" }
    data       = { currency = "EUR" }
  })
}
