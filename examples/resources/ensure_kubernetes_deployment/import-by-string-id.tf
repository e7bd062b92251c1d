import {
  to = ensure_kubernetes_deployment.web
  id = "shop/web"
}
