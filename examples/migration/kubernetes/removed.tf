removed {
  from = kubernetes_deployment_v1.web
  lifecycle {
    destroy = false
  }
}
