# "make demo" runs this against local backends. Nothing here says which objects
# already exist: each resource finds that out when it is applied.

terraform {
  required_providers {
    ensure = { source = "terraform.local/local/ensure" }
  }
}

# Endpoints and credentials come from the environment.
provider "ensure" {
  owner      = "demo"
  on_destroy = "restore" # Destroy deletes what was created, and puts back what was adopted.
}

# Adopt: kubectl has already made this Deployment. Only a label is added.
resource "ensure_kubernetes_deployment" "web" {
  metadata {
    name   = "web"
    labels = { team = "shop" }
  }
  spec {
    replicas = 2
  }
}

# Install an add-on. Its ConfigMap already exists, and the rest does not.
resource "ensure_kubernetes_bundle" "greeter" {
  name    = "greeter"
  content = file("${path.module}/greeter.yaml")
}

# Patch an object that belongs to the cluster.
resource "ensure_kubernetes_patch" "coredns" {
  name   = "spot-nodes"
  append = ["spec.template.spec.tolerations"]

  manifest = <<-YAML
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: coredns
      namespace: kube-system
    spec:
      replicas: 2
      template:
        spec:
          tolerations:
            - {key: spot, operator: Exists}
  YAML
}

# The project "shop" is already in the vRack.
resource "ensure_ovh_vrack_attachment" "project" {
  for_each = {
    shop      = "11111111111111111111111111111111"
    analytics = "22222222222222222222222222222222"
  }

  vrack_id   = "pn-1000"
  project_id = each.value
}

resource "ensure_rancher_etcd_backup" "before_upgrade" {
  cluster_id = "c-rke01"
  name       = "before-upgrade"
}

output "origin" {
  value = {
    "Deployment web"             = ensure_kubernetes_deployment.web.origin
    "vRack attachment shop"      = ensure_ovh_vrack_attachment.project["shop"].origin
    "vRack attachment analytics" = ensure_ovh_vrack_attachment.project["analytics"].origin
    "etcd backup before-upgrade" = ensure_rancher_etcd_backup.before_upgrade.origin
  }
}
