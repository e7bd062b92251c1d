terraform import ensure_rancher_etcd_backup.baseline c-m-4x7kq2zp:baseline
