data "ensure_kubernetes_documents" "web" {
  content   = file("${path.module}/web.yaml")
  namespace = "shop"
}

resource "ensure_kubernetes_manifest" "web" {
  for_each = data.ensure_kubernetes_documents.web.objects

  manifest = each.value
}
