list "ensure_ovh_vrack_attachment" "members" {
  provider = ensure

  config {
    vrack_id = "pn-1000"
  }
}
