import {
  to = ensure_rancher_etcd_backup.baseline
  id = "c-m-4x7kq2zp:baseline"
}
