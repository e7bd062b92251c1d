data "ensure_kubernetes_documents" "web" {
  content = file("${path.module}/web.yaml")
}

resource "ensure_kubernetes_manifest" "web" {
  for_each = data.ensure_kubernetes_documents.web.manifests
  manifest = each.value
}
