terraform import ensure_helm_release.web shop/web
