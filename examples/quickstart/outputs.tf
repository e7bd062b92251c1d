output "origin" {
  description = "Whether each object was adopted or created."
  value = merge(
    { for name, d in ensure_kubernetes_deployment.app : "Deployment ${name}" => d.origin },
    { for name, a in ensure_ovh_vrack_attachment.project : "vRack attachment ${name}" => a.origin },
    { "etcd backup before-upgrade" = ensure_rancher_etcd_backup.before_upgrade.origin },
  )
}
