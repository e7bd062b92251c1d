resource "ensure_kubernetes_bundle" "web" {
  name      = "web"
  namespace = "shop"
  content   = file("${path.module}/web.yaml")

  helm_release    = "web"
  prevent_restart = true      # For the first apply only.
  on_destroy      = "restore" # Destroy gives the release back to Helm.
}
