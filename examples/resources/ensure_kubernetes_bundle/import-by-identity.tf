import {
  to = ensure_kubernetes_bundle.greeter
  identity = {
    namespace = "shop"
    name      = "greeter"
  }
}
