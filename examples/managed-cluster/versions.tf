terraform {
  required_providers {
    ensure = { source = "terraform.local/local/ensure" }
  }
}
