run "adopts_what_kubectl_made" {
  variables {
    name = "web"
  }

  assert {
    condition     = ensure_kubernetes_deployment.this.origin == "adopted"
    error_message = "The sandbox's Deployment should have been adopted."
  }
}
