resource "ensure_rancher_etcd_backup" "baseline" {
  cluster_id = "c-m-4x7kq2zp"
  name       = "baseline"

  labels = {
    team = "platform"
  }
}

output "backup_files" {
  value = ensure_rancher_etcd_backup.baseline.files[*].location
}
