# Run forget.sh, delete the old block, write this one, and apply.

resource "ensure_ovh_vrack_attachment" "project" {
  vrack_id   = "pn-1000"
  project_id = "0123456789abcdef0123456789abcdef"

  # Destroy leaves an adopted attachment. This makes it detach, as the old resource did.
  on_destroy = "delete"
}
