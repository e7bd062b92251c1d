# Delete each ovh_vrack_* block, and write these in its place.

moved {
  from = ovh_vrack_cloudproject.project
  to   = ensure_ovh_vrack_attachment.project
}

resource "ensure_ovh_vrack_attachment" "project" {
  service_name = "pn-1000"
  project_id   = "0123456789abcdef0123456789abcdef"
}

moved {
  from = ovh_vrack_ip.block
  to   = ensure_ovh_vrack_attachment.block
}

resource "ensure_ovh_vrack_attachment" "block" {
  service_name = "pn-1000"
  ip_block     = "192.0.2.0/28" # ovh_vrack_ip calls this "block"
}
