terraform {
  required_providers {
    ensure = { source = "terraform.local/local/ensure" }
  }
}

provider "ensure" {
  owner = "shop-prod"
  kubernetes {
    config_path = "~/.kube/config"
  }
}
