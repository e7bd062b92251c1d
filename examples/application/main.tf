# An application with a generated password, a migration that runs once for each
# release, and a public address. It needs Terraform or OpenTofu 1.11.

terraform {
  required_providers {
    ensure = {
      source = "terraform.local/local/ensure"
    }
  }
}

variable "namespace" {
  type    = string
  default = "default"
}

variable "release" {
  description = "The tag of the application's image."
  type        = string
  default     = "1.0"
}

locals {
  image    = "example.com/app:${var.release}"
  labels   = { app = "shop" }
  env_from = [{ secretRef = { name = "shop" } }]
  address  = "status.loadBalancer.ingress[0].ip"
}

# The password is generated once, and Terraform never stores it.
# If the Secret already has one, that one stays.
resource "ensure_kubernetes_manifest" "secret" {
  manifest = yamlencode({
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "shop", namespace = var.namespace }
  })

  data_wo     = { DATABASE_PASSWORD = uuid() }
  create_only = ["data.DATABASE_PASSWORD"]
}

# A new image replaces the Job. Its removal after an hour does not run it again.
resource "ensure_kubernetes_manifest" "migration" {
  depends_on   = [ensure_kubernetes_manifest.secret]
  if_immutable = "replace"
  run_once     = true

  manifest = yamlencode({
    apiVersion = "batch/v1"
    kind       = "Job"
    metadata   = { name = "shop-migration", namespace = var.namespace }
    spec = {
      ttlSecondsAfterFinished = 3600
      template = {
        spec = {
          restartPolicy = "Never"
          containers    = [{ name = "migrate", image = local.image, args = ["migrate"], envFrom = local.env_from }]
        }
      }
    }
  })
}

# The new release starts only after its migration has completed.
resource "ensure_kubernetes_deployment" "web" {
  depends_on = [ensure_kubernetes_manifest.migration]

  metadata {
    name      = "shop"
    namespace = var.namespace
  }

  spec {
    replicas = 2

    selector {
      match_labels = local.labels
    }

    template {
      metadata {
        labels = local.labels
      }

      spec {
        container {
          name  = "web"
          image = local.image

          env_from {
            secret_ref {
              name = "shop"
            }
          }
        }
      }
    }
  }
}

resource "ensure_kubernetes_manifest" "service" {
  wait_for_fields = { (local.address) = ".+" }

  manifest = yamlencode({
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "shop", namespace = var.namespace }
    spec       = { type = "LoadBalancer", selector = local.labels, ports = [{ port = 80, targetPort = 8080 }] }
  })
}

output "address" {
  value = ensure_kubernetes_manifest.service.fields[local.address]
}
