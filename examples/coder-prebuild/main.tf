# A Coder template whose prebuilt workspaces stay warm when a user claims one.

terraform {
  required_providers {
    coder  = { source = "coder/coder" }
    ensure = { source = "terraform.local/local/ensure" }
  }
}

variable "namespace" {
  type    = string
  default = "coder"
}

variable "image" {
  type    = string
  default = "codercom/enterprise-base:ubuntu"
}

variable "warm_workspaces" {
  description = "The size of the pool. 0 keeps the preset and empties the pool."
  type        = number
  default     = 2
}

data "coder_workspace" "me" {}
data "coder_workspace_owner" "me" {}

data "coder_workspace_preset" "warm" {
  name = "Warm"
  prebuilds {
    instances = var.warm_workspaces
  }
}

resource "coder_agent" "main" {
  os   = "linux"
  arch = "amd64"
}

locals {
  # A claim changes a workspace's name and owner, but not its ID.
  pod_labels = { "com.coder.workspace.id" = data.coder_workspace.me.id }
  token_path = "spec.template.spec.containers[name=dev].env[name=CODER_AGENT_TOKEN].value"
}

resource "ensure_kubernetes_deployment" "workspace" {
  count = data.coder_workspace.me.start_count

  # A claim keeps the running agent's token, and may not restart it for any other
  # reason. Every other build has a new token, and must pass it on.
  create_only     = data.coder_workspace.me.is_prebuild_claim ? [local.token_path] : []
  prevent_restart = data.coder_workspace.me.is_prebuild_claim

  # Stopping stops it, even if it was adopted from a build that was killed.
  on_destroy = "delete"

  metadata {
    name      = "coder-${data.coder_workspace.me.id}"
    namespace = var.namespace
    # What a claim changes goes here, outside the pod template.
    annotations = { "com.coder.user.username" = data.coder_workspace_owner.me.name }
  }
  spec {
    replicas = 1
    strategy {
      type = "Recreate"
    }
    selector {
      match_labels = local.pod_labels
    }
    template {
      metadata {
        labels = local.pod_labels
      }
      spec {
        container {
          name    = "dev"
          image   = var.image
          command = ["sh", "-c", coder_agent.main.init_script]
          env {
            name  = "CODER_AGENT_TOKEN"
            value = coder_agent.main.token
          }
        }
      }
    }
  }
}
