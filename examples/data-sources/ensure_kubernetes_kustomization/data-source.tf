data "ensure_kubernetes_kustomization" "web" {
  path = "${path.module}/live"
}

data "ensure_kubernetes_documents" "web" {
  content = data.ensure_kubernetes_kustomization.web.content
}

resource "ensure_kubernetes_manifest" "web" {
  for_each = data.ensure_kubernetes_documents.web.objects
  manifest = sensitive(each.value)
}
