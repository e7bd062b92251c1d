//go:build bench

package bench

import (
	"fmt"
	"strings"
)

// subject is one way to manage objects.
type subject struct {
	name   string
	peer   string // The name of HashiCorp's provider, or "" for ours.
	config string
}

var (
	peer       = subject{"hashicorp/kubernetes", "kubernetes", strings.ReplaceAll(typed, "TYPE", "kubernetes_deployment_v1")}
	deployment = subject{"ensure, Deployment", "", strings.ReplaceAll(typed, "TYPE", "ensure_kubernetes_deployment")}
	manifest   = subject{"ensure, manifest", "", asManifest}
	subjects   = []subject{peer, deployment, manifest}
)

// workload is what a configuration asks for.
type workload struct {
	objects, envVars int
	image            string
}

func (s subject) files(namespace string, w workload) string {
	provider := `ensure = { source = "terraform.local/local/ensure" }`
	if s.peer != "" {
		provider = fmt.Sprintf(`%s = { source = "hashicorp/%[1]s" }`, s.peer)
	}
	return fmt.Sprintf(`terraform {
  required_providers { %s }
}
locals {
  namespace = %q
  objects   = %d
  image     = %q
  env       = [for i in range(%d) : { name = "VAR_${i}", value = "value-${i}" }]
}
%s`, provider, namespace, w.objects, w.image, w.envVars, s.config)
}

// Both forms declare one replica with env vars, a port, resources and a probe.
const (
	typed = `resource "TYPE" "web" {
  count = local.objects
  metadata {
    name      = "web-${count.index}"
    namespace = local.namespace
  }
  spec {
    replicas = 1
    selector { match_labels = { app = "web-${count.index}" } }
    template {
      metadata { labels = { app = "web-${count.index}" } }
      spec {
        container {
          name  = "app"
          image = local.image
          dynamic "env" {
            for_each = local.env
            content {
              name  = env.value.name
              value = env.value.value
            }
          }
          port { container_port = 8080 }
          resources {
            requests = { cpu = "100m", memory = "64Mi" }
            limits   = { memory = "128Mi" }
          }
          readiness_probe {
            http_get {
              path = "/ready"
              port = 8080
            }
          }
        }
      }
    }
  }
}
`
	asManifest = `resource "ensure_kubernetes_manifest" "web" {
  count    = local.objects
  manifest = <<-YAML
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web-${count.index}
      namespace: ${local.namespace}
    spec:
      replicas: 1
      selector:
        matchLabels: {app: web-${count.index}}
      template:
        metadata:
          labels: {app: web-${count.index}}
        spec:
          containers:
            - name: app
              image: "${local.image}"
              env: ${jsonencode(local.env)}
              ports:
                - containerPort: 8080
              resources:
                requests: {cpu: 100m, memory: 64Mi}
                limits: {memory: 128Mi}
              readinessProbe:
                httpGet: {path: /ready, port: 8080}
  YAML
}
`
)

// configMaps is for counts at which pods would measure the control plane instead.
var configMaps = subject{"ensure, ConfigMap manifests", "", `resource "ensure_kubernetes_manifest" "settings" {
  count = local.objects
  manifest = jsonencode({
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "settings-${count.index}", namespace = local.namespace }
    data       = { for e in local.env : e.name => e.value }
  })
}
`}
