# The defaults are the sandbox's.

variable "vrack_id" {
  description = "The OVHcloud vRack."
  type        = string
  default     = "pn-1000"
}

variable "projects" {
  description = "The IDs of the Public Cloud projects to attach, by a name of your choice."
  type        = map(string)
  default = {
    shop      = "11111111111111111111111111111111"
    analytics = "22222222222222222222222222222222"
  }
}

variable "cluster_id" {
  description = "The Rancher cluster to back up."
  type        = string
  default     = "c-rke01"
}
