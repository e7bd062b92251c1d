provider "ensure" {
  owner = "shop"
}

variable "revision" {
  default = "2"
}

resource "ensure_kubernetes_deployment" "typed" {
  for_each    = toset(["typed-created", "typed-adopted"])
  create_only = ["spec.replicas"]

  metadata {
    name      = each.key
    namespace = "released"
    labels    = { revision = var.revision }
  }
  spec {
    replicas = 1
    selector {
      match_labels = { app = each.key }
    }
    template {
      metadata {
        labels = { app = each.key }
      }
      spec {
        container {
          name  = "app"
          image = "app:2"
          args  = ["--listen", ":80"]
          env {
            name  = "MODE"
            value = "live"
          }
          resources {
            limits = { cpu = "0.5" }
          }
        }
        toleration {
          key      = "spot"
          operator = "Exists"
        }
      }
    }
  }
}

resource "ensure_kubernetes_manifest" "deployment" {
  for_each = toset(["created", "adopted"])
  manifest = <<-YAML
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: ${each.key}
      namespace: released
      labels: {revision: "${var.revision}"}
    spec:
      selector:
        matchLabels: {app: ${each.key}}
      template:
        metadata:
          labels: {app: ${each.key}}
        spec:
          containers:
          - name: app
            image: app:2
            ports: [{containerPort: 80}]
            resources:
              limits: {memory: 1024Mi}
  YAML
}

resource "ensure_kubernetes_manifest" "service" {
  for_each = toset(["created", "adopted"])
  manifest = jsonencode({
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = each.key, namespace = "released", labels = { revision = var.revision } }
    spec       = { selector = { app = each.key }, ports = [{ name = "http", port = 80 }] }
  })
}

resource "ensure_kubernetes_manifest" "policy" {
  for_each = toset(["created", "adopted"])
  manifest = yamlencode({
    apiVersion = "networking.k8s.io/v1"
    kind       = "NetworkPolicy"
    metadata   = { name = each.key, namespace = "released", labels = { revision = var.revision } }
    spec = {
      podSelector = { matchLabels = { app = each.key } }
      ingress     = [{ from = [{ podSelector = {} }], ports = [{ port = 80 }] }]
    }
  })
}

resource "ensure_kubernetes_manifest" "secret" {
  for_each    = toset(["created", "adopted"])
  create_only = ["stringData.password"]
  manifest = sensitive(yamlencode({
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = each.key, namespace = "released", labels = { revision = var.revision } }
    stringData = { username = "shop", password = "not-a-real-one" }
  }))
}
