resource "ensure_kubernetes_manifest" "settings" {
  manifest = <<-YAML
    # Created.
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: settings
      namespace: frozen
    data:
      currency: EUR
  YAML
}

resource "ensure_kubernetes_manifest" "database" {
  create_only = ["stringData.password"]
  manifest = sensitive(yamlencode({
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "database", namespace = "frozen" }
    stringData = { password = "not-a-real-one" }
  }))
}

resource "ensure_kubernetes_manifest" "reader" {
  on_destroy = "release"
  manifest = jsonencode({
    apiVersion = "rbac.authorization.k8s.io/v1"
    kind       = "ClusterRole"
    metadata   = { name = "frozen" }
    rules      = [{ apiGroups = [""], resources = ["pods"], verbs = ["get"] }]
  })
}

resource "ensure_kubernetes_manifest" "web" {
  wait_for        = "Available"
  prevent_restart = true
  manifest        = <<-YAML
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: frozen}
    spec:
      paused: false
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
            - {name: app, image: "web:1", resources: {limits: {cpu: 0.5}}}
  YAML

  timeouts {
    create = "2m"
  }
}
