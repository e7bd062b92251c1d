data "ensure_kubernetes_objects" "agents" {
  api_version    = "apps/v1"
  kind           = "DaemonSet"
  namespace      = "shop"
  label_selector = "tier=agent"
}

# Let each of them run on the dedicated nodes too.
resource "ensure_kubernetes_patch" "dedicated" {
  for_each = { for key, text in data.ensure_kubernetes_objects.agents.objects : key => jsondecode(text).metadata }

  name   = "dedicated"
  append = ["spec.template.spec.tolerations"]

  manifest = yamlencode({
    apiVersion = "apps/v1"
    kind       = "DaemonSet"
    metadata   = { name = each.value.name, namespace = each.value.namespace }
    spec       = { template = { spec = { tolerations = [{ key = "dedicated", operator = "Exists" }] } } }
  })
}
