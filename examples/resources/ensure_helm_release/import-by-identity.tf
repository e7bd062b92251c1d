import {
  to = ensure_helm_release.web
  identity = {
    namespace = "shop"
    name      = "web"
  }
}
