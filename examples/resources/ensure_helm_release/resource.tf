variable "token" {
  sensitive = true
}

resource "ensure_helm_release" "web" {
  name             = "web"
  namespace        = "shop"
  create_namespace = true

  repository = "https://charts.example.com" # Or oci://registry.example.com/charts
  chart      = "web"
  version    = "~1.0"

  values        = [yamlencode({ hosts = ["shop.example.com"] })]
  set           = [{ name = "image", value = "nginx:1.27" }]
  set_sensitive = [{ name = "token", value = var.token }]
}
