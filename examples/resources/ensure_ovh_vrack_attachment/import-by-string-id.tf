import {
  to = ensure_ovh_vrack_attachment.server
  id = "pn-1000/dedicatedServerInterface/6f1c2b1e-8d0a-4c57-9a53-2f6e7b0c9d41"
}
