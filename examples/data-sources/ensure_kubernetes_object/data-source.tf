data "ensure_kubernetes_object" "ingress" {
  api_version = "v1"
  kind        = "Service"
  namespace   = "shop"
  name        = "ingress"

  if_absent       = "wait"
  wait_for_fields = { "status.loadBalancer.ingress[0].ip" = ".+" }
  timeout         = "5m"
}

output "address" {
  value = data.ensure_kubernetes_object.ingress.fields["status.loadBalancer.ingress[0].ip"]
}

output "port" {
  value = jsondecode(data.ensure_kubernetes_object.ingress.object).spec.ports[0].port
}
