resource "ensure_rancher_etcd_backup" "baseline" {
  cluster_id   = "c-m-4x7kq2zp"
  name         = "baseline"
  retry_failed = true
}
