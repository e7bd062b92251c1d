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
