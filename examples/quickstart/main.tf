# The defaults fit "make sandbox". Nothing here says which objects already
# exist: each resource finds that out when it is applied.

terraform {
  required_providers {
    ensure = {
      source = "terraform.local/local/ensure"
    }
  }
}

# Endpoints and credentials come from the environment.
provider "ensure" {
  owner = "quickstart"
}

# In the sandbox, kubectl has already made "web".
resource "ensure_kubernetes_deployment" "app" {
  for_each = {
    web    = "nginx:1.27"
    worker = "redis:7.4"
  }

  metadata {
    name = each.key
  }

  spec {
    replicas = 2

    selector {
      match_labels = { app = each.key }
    }

    template {
      metadata {
        labels = { app = each.key }
      }

      spec {
        container {
          name  = each.key
          image = each.value
        }
      }
    }
  }
}

# In the sandbox, the project "shop" is already in the vRack.
resource "ensure_ovh_vrack_attachment" "project" {
  for_each = var.projects

  vrack_id   = var.vrack_id
  project_id = each.value
}

resource "ensure_rancher_etcd_backup" "before_upgrade" {
  cluster_id = var.cluster_id
  name       = "before-upgrade"
}
