# A second state, which shares aws-auth with the first.

variable "namespace" {
  type    = string
  default = "kube-system"
}

resource "ensure_kubernetes_patch" "team" {
  name     = "team"
  manifest = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "aws-auth", namespace = var.namespace } })

  embedded {
    path = "data.mapRoles"
    key  = "rolearn"
    set  = yamlencode([{ rolearn = "arn:aws:iam::111122223333:role/team", groups = ["developers"] }])
  }

  embedded {
    path = "data.mapAccounts"
    set  = yamlencode(["444455556666"])
  }
}
