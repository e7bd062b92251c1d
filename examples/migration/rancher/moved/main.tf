# Delete the rancher2_etcd_backup block, and write these in its place.

moved {
  from = rancher2_etcd_backup.baseline
  to   = ensure_rancher_etcd_backup.baseline
}

resource "ensure_rancher_etcd_backup" "baseline" {
  cluster_id = "c-7kq2z"
  name       = "baseline"

  # Keep your labels and annotations. Drop backup_config, filename, manual and namespace_id.
  labels = {
    team = "platform"
  }
}
