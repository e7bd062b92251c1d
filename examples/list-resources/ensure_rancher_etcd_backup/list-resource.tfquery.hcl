list "ensure_rancher_etcd_backup" "finished" {
  provider = ensure

  config {
    cluster_id = "c-m-4x7kq2zp"
  }
}
