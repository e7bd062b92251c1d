# The cluster came with kube-proxy, and another network plugin replaces it.
resource "ensure_kubernetes_absent" "kube_proxy" {
  api_version = "apps/v1"
  kind        = "DaemonSet"
  namespace   = "kube-system"
  name        = "kube-proxy"
}
