moved {
  from = helm_release.web
  to   = ensure_helm_release.web
}
