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
  description = "The existing cluster's cluster_v1_id."
  type        = string
}

variable "back_up" {
  description = "Set this to false to repair a cluster that is too broken to back up."
  type        = bool
  default     = true
}

action "ensure_rancher_etcd_backup" "before_upgrade" {
  config {
    cluster_id  = var.cluster_id
    name_prefix = "before-upgrade"
  }
}

resource "rancher2_cluster_v2" "shop" {
  name               = "shop-prod"
  kubernetes_version = var.kubernetes_version

  rke_config {}

  lifecycle {
    # The update starts only when every etcd node has a new, good file.
    action_trigger {
      events    = [before_update]
      condition = var.back_up
      actions   = [action.ensure_rancher_etcd_backup.before_upgrade]
    }

    # A backup is requested and recorded in these two places.
    ignore_changes = [rke_config[0].etcd_snapshot_create, annotations]
  }
}
