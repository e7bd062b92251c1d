variable "rancher" {
  type      = object({ url = string, token = string, ca_certs = string })
  sensitive = true
}

provider "ensure" {
  rancher {
    api_url   = var.rancher.url
    token_key = var.rancher.token
    ca_certs  = var.rancher.ca_certs
  }
}
