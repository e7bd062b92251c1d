moved {
  from = kubernetes_deployment_v1.web
  to   = ensure_kubernetes_deployment.web
}
