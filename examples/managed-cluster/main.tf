# Day one on a managed cluster. Destroy puts back everything but the deleted DaemonSet.

variable "namespace" {
  description = "Where the cluster's own add-ons are."
  type        = string
  default     = "kube-system"
}

variable "node" {
  description = "The node to label."
  type        = string
}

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
      namespace: ${var.namespace}
    spec:
      replicas: 3
      template:
        spec:
          tolerations:
            - key: dedicated
              operator: Exists
  YAML
}

# Set one variable of one container. The other container stays as it is.
resource "ensure_kubernetes_patch" "aws_node" {
  name = "prefix-delegation"

  manifest = <<-YAML
    apiVersion: apps/v1
    kind: DaemonSet
    metadata:
      name: aws-node
      namespace: ${var.namespace}
    spec:
      template:
        spec:
          containers:
            - name: aws-node
              env:
                - name: ENABLE_PREFIX_DELEGATION
                  value: "true"
  YAML
}

# Let every DaemonSet run on the dedicated nodes too, except the one that is removed below.
data "ensure_kubernetes_objects" "daemon_sets" {
  api_version    = "apps/v1"
  kind           = "DaemonSet"
  namespace      = var.namespace
  field_selector = "metadata.name!=kube-proxy"
}

resource "ensure_kubernetes_patch" "dedicated" {
  for_each = { for key, text in data.ensure_kubernetes_objects.daemon_sets.objects : key => jsondecode(text).metadata }

  name   = "dedicated"
  append = ["spec.template.spec.tolerations"]

  manifest = yamlencode({
    apiVersion = "apps/v1"
    kind       = "DaemonSet"
    metadata   = { name = each.value.name, namespace = each.value.namespace }
    spec       = { template = { spec = { tolerations = [{ key = "dedicated", operator = "Exists" }] } } }
  })
}

# Add a role to aws-auth, and keep the others. The folder team adds one too, from a state of its own.
resource "ensure_kubernetes_patch" "admins" {
  name     = "admins"
  manifest = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "aws-auth", namespace = var.namespace } })

  embedded {
    path = "data.mapRoles"
    key  = "rolearn"
    set  = yamlencode([{ rolearn = "arn:aws:iam::111122223333:role/admin", groups = ["system:masters"] }])
  }
}

# Add a line to the Corefile.
resource "ensure_kubernetes_patch" "corefile" {
  name     = "rewrite"
  manifest = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "coredns", namespace = var.namespace } })

  text_block {
    path   = "data.Corefile"
    text   = "    rewrite name shop.example.com web.shop.svc.cluster.local"
    before = "forward"
  }
}

# Make gp3 the default StorageClass in place of gp2.
resource "ensure_kubernetes_patch" "old_default_class" {
  name = "not-default"

  manifest = <<-YAML
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata:
      name: gp2
      annotations:
        storageclass.kubernetes.io/is-default-class: "false"
  YAML
}

resource "ensure_kubernetes_manifest" "new_default_class" {
  on_destroy = "restore"

  manifest = <<-YAML
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata:
      name: gp3
      annotations:
        storageclass.kubernetes.io/is-default-class: "true"
    provisioner: ebs.csi.aws.com
  YAML
}

# Add an image pull secret, and keep those that are there.
resource "ensure_kubernetes_patch" "pull_secret" {
  name   = "registry"
  append = ["imagePullSecrets"]

  manifest = <<-YAML
    apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: default
      namespace: ${var.namespace}
    imagePullSecrets:
      - name: registry
  YAML
}

# Label a node. If it has not joined yet, apply waits for it.
resource "ensure_kubernetes_patch" "node" {
  name = "pool"

  manifest = yamlencode({
    apiVersion = "v1"
    kind       = "Node"
    metadata   = { name = var.node, labels = { "example.com/pool" = "batch" } }
  })
}

# Remove a DaemonSet that came with the cluster.
resource "ensure_kubernetes_absent" "kube_proxy" {
  api_version = "apps/v1"
  kind        = "DaemonSet"
  namespace   = var.namespace
  name        = "kube-proxy"
}
