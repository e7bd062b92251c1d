import {
  to = ensure_ovh_vrack_attachment.block
  identity = {
    vrack_id = "pn-1000"
    kind     = "ip"
    member   = "192.0.2.0/28"
  }
}
