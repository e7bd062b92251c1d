# Delete the kubernetes_service_v1 block, and write these in its place.

moved {
  from = kubernetes_service_v1.web
  to   = ensure_kubernetes_manifest.web
}

resource "ensure_kubernetes_manifest" "web" {
  manifest = <<-YAML
    apiVersion: v1
    kind: Service
    metadata:
      name: web
      namespace: shop
    spec:
      selector:
        app: web
      ports:
        - port: 80
          targetPort: 8080
  YAML
}
