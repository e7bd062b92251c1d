import {
  to       = ensure_kubernetes_deployment.web
  identity = { namespace = "shop", name = "web" }
}
