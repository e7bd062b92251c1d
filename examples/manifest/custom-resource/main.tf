resource "ensure_kubernetes_manifest" "crd" {
  manifest = file("${path.module}/crd.yaml")
}

resource "ensure_kubernetes_manifest" "orders" {
  depends_on = [ensure_kubernetes_manifest.crd]
  wait_for   = "Ready"

  manifest = <<-YAML
    apiVersion: example.com/v1
    kind: Queue
    metadata:
      name: orders
    spec:
      partitions: 3
  YAML
}

output "address" {
  value = jsondecode(ensure_kubernetes_manifest.orders.status).address
}
