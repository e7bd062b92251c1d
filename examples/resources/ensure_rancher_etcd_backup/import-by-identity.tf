import {
  to = ensure_rancher_etcd_backup.baseline
  identity = {
    cluster_id = "c-m-4x7kq2zp"
    name       = "baseline"
  }
}
