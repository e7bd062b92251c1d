import {
  to = ensure_kubernetes_manifest.service_account
  identity = {
    kind      = "ServiceAccount"
    namespace = "shop"
    name      = "default"
  }
}
