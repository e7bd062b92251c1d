removed {
  from = ensure_kubernetes_manifest.web

  lifecycle {
    destroy = false
  }
}

resource "ensure_kubernetes_bundle" "web" {
  name      = "web"
  namespace = "shop"
  content   = file("${path.module}/web.yaml")

  prevent_restart = true  # For the first apply only.
  prune           = "all" # The members are adopted, so by default they would never be deleted.
}
