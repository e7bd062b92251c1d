import {
  to = ensure_kubernetes_manifest.settings
  id = "v1/ConfigMap/shop/settings"
}
