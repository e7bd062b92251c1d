removed {
  from = helm_release.web

  lifecycle {
    destroy = false
  }
}
