# Run three coredns pods, also on tainted nodes, and no longer only on Fargate.
resource "ensure_kubernetes_patch" "coredns" {
  name   = "run-on-ec2"
  append = ["spec.template.spec.tolerations"]
  remove = ["spec.template.metadata.annotations[\"eks.amazonaws.com/compute-type\"]"]

  manifest = <<-YAML
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: coredns
      namespace: kube-system
    spec:
      replicas: 3
      template:
        spec:
          tolerations:
            - key: dedicated
              operator: Exists
  YAML
}

# Add a role to the YAML in aws-auth, and keep the other roles.
resource "ensure_kubernetes_patch" "admins" {
  name     = "admins"
  manifest = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "aws-auth", namespace = "kube-system" } })

  embedded {
    path = "data.mapRoles"
    key  = "rolearn"
    set  = yamlencode([{ rolearn = "arn:aws:iam::111122223333:role/admin", groups = ["system:masters"] }])
  }
}

# Add a line to the Corefile.
resource "ensure_kubernetes_patch" "corefile" {
  name     = "rewrite"
  manifest = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "coredns", namespace = "kube-system" } })

  text_block {
    path   = "data.Corefile"
    text   = "    rewrite name shop.example.com web.shop.svc.cluster.local"
    before = "forward"
  }
}
