resource "ensure_kubernetes_manifest" "monitoring" {
  manifest = <<-YAML
    apiVersion: v1
    kind: Namespace
    metadata:
      name: monitoring
      labels:
        team: platform
  YAML
}
