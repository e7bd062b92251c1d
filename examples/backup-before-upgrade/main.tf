terraform {
  required_providers {
    ensure   = { source = "terraform.local/local/ensure" }
    rancher2 = { source = "rancher/rancher2" }
  }
}

variable "kubernetes_version" {
  description = "The version to run, such as v1.33.5+rke2r1."
  type        = string
}

variable "cluster_id" {
  description = "The existing cluster's cluster_v1_id. A reference to the resource below would be a cycle."
  type        = string
}

variable "attempt" {
  description = "Raise this to take a new backup for another try at the same upgrade."
  type        = number
  default     = 1
}

# A new version or attempt makes a new name, and so a new backup. The old one stays.
resource "ensure_rancher_etcd_backup" "before_upgrade" {
  cluster_id = var.cluster_id
  name       = "before-${replace(lower(var.kubernetes_version), "/[^a-z0-9]+/", "-")}-${var.attempt}"

  # Do not accept an old backup of this name, such as one from last week's try.
  max_age = "1h"
}

resource "rancher2_cluster_v2" "shop" {
  name               = "shop-prod"
  kubernetes_version = var.kubernetes_version

  rke_config {}

  # The upgrade starts only when every etcd node has a good file.
  depends_on = [ensure_rancher_etcd_backup.before_upgrade]

  # A backup is requested and recorded in these two places.
  lifecycle {
    ignore_changes = [rke_config[0].etcd_snapshot_create, annotations]
  }
}

output "restore_point" {
  value = {
    completed_at = ensure_rancher_etcd_backup.before_upgrade.completed_at
    files        = ensure_rancher_etcd_backup.before_upgrade.files[*].location
    snapshots    = ensure_rancher_etcd_backup.before_upgrade.files[*].snapshot
  }
}
