# A second state, which shares aws-auth with the first.

variable "namespace" {
  type    = string
  default = "kube-system"
}

resource "ensure_kubernetes_patch" "accounts" {
  name = "accounts"

  manifest = yamlencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "aws-auth", namespace = var.namespace }
    data       = { mapAccounts = yamlencode(["444455556666"]) }
  })
}
