resource "ensure_ovh_vrack_attachment" "project" {
  vrack_id   = "pn-1000"
  project_id = "0123456789abcdef0123456789abcdef"
}

resource "ensure_ovh_vrack_attachment" "server" {
  vrack_id     = "pn-1000"
  interface_id = "6f1c2b1e-8d0a-4c57-9a53-2f6e7b0c9d41"
}

resource "ensure_ovh_vrack_attachment" "block" {
  vrack_id = "pn-1000"
  ip_block = "192.0.2.0/28"
  region   = "eu-west-rbx"
}

output "gateway" {
  value = ensure_ovh_vrack_attachment.block.gateway
}
