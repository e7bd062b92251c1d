variable "project_id" {
  description = "The id of a rancher2_project, such as c-m-4x7kq2zp:p-8tz2m."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9-]+:[a-z0-9-]+$", var.project_id))
    error_message = "The project's ID must have the form cluster:project."
  }
}

resource "ensure_kubernetes_patch" "project" {
  name = "rancher-project"

  manifest = yamlencode({
    apiVersion = "v1"
    kind       = "Namespace"
    metadata = {
      name        = "shop"
      annotations = { "field.cattle.io/projectId" = var.project_id }

      # Rancher would add this label itself, but would leave it after destroy.
      labels = { "field.cattle.io/projectId" = split(":", var.project_id)[1] }
    }
  })
}
