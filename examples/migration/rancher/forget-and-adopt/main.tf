# Run forget.sh, delete the old block, write this one, and apply.

resource "ensure_rancher_etcd_backup" "baseline" {
  cluster_id = "c-7kq2z"
  name       = "baseline"

  # Destroy leaves an adopted backup. This makes it delete, as the old resource did.
  on_destroy = "delete"
}
