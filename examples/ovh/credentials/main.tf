variable "ovh" {
  type      = object({ application_key = string, application_secret = string, consumer_key = string })
  sensitive = true
}

provider "ensure" {
  ovh {
    application_key    = var.ovh.application_key
    application_secret = var.ovh.application_secret
    consumer_key       = var.ovh.consumer_key
  }
}
