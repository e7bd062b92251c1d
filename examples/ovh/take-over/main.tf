resource "ensure_ovh_vrack_attachment" "project" {
  vrack_id   = "pn-1000"
  project_id = "0123456789abcdef0123456789abcdef"

  if_exists  = "take_over" # Move it here from another vRack.
  on_destroy = "restore"   # Move it back on destroy.
}
