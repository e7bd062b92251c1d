resource "ensure_kubernetes_deployment" "web" {
  # An autoscaler owns the replicas, and the release pipeline the image.
  create_only = ["spec.replicas", "spec.template.spec.containers[name=app].image"]

  metadata {
    name      = "web"
    namespace = "shop"
  }
  spec {
    replicas = 1
    selector {
      match_labels = { app = "web" }
    }
    template {
      metadata {
        labels = { app = "web" }
      }
      spec {
        container {
          name  = "app"
          image = "registry.k8s.io/pause:3.10"
        }
      }
    }
  }
}
