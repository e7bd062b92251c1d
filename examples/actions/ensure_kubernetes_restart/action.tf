action "ensure_kubernetes_restart" "web" {
  config {
    kind      = "Deployment"
    namespace = "shop"
    name      = "web"
  }
}

# The pods read these settings only when they start.
resource "ensure_kubernetes_manifest" "settings" {
  manifest = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "settings", namespace = "shop" }
    data       = { LOG_LEVEL = "info" }
  })

  lifecycle {
    action_trigger {
      events  = [after_update]
      actions = [action.ensure_kubernetes_restart.web]
    }
  }
}
