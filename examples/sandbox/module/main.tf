terraform {
  required_providers {
    ensure = {
      source = "terraform.local/local/ensure"
    }
  }
}

variable "name" {
  type = string
}

variable "image" {
  type    = string
  default = "nginx:1.27"
}

resource "ensure_kubernetes_deployment" "this" {
  metadata {
    name = var.name
  }

  spec {
    selector {
      match_labels = { app = var.name }
    }

    template {
      metadata {
        labels = { app = var.name }
      }

      spec {
        container {
          name  = var.name
          image = var.image
        }
      }
    }
  }
}
