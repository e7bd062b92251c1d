terraform {
  required_providers {
    ensure = { source = "terraform.local/local/ensure" }
  }
}

variable "image" {
  default = "nginx:1.27"
}

resource "ensure_helm_release" "web" {
  name      = "web"
  namespace = "shop"
  chart     = "${path.module}/chart"
  set       = [{ name = "image", value = var.image }]
}
