resource "ensure_rancher_etcd_backup" "rke1" {
  cluster_id = "c-rke1"
  name       = "etcd-backup"
  labels     = { team = "platform" }
}

resource "ensure_rancher_etcd_backup" "counter" {
  cluster_id  = "c-m-counter"
  name        = "snapshot-generation"
  annotations = { why = "a fixture" }
  on_destroy  = "release"
}

resource "ensure_rancher_etcd_backup" "save" {
  cluster_id   = "c-imported"
  name         = "snapshot-save"
  retry_failed = true
}
