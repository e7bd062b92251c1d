provider "ensure" {
  owner = "shop"
}

resource "ensure_kubernetes_manifest" "deployment" {
  for_each   = { created = "auto", adopted = "auto", restored = "restore" }
  on_destroy = each.value
  manifest   = <<-YAML
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: ${each.key}
      namespace: shop
      annotations:
        stays: ours
        dropped: ours # dropped
    spec:
      minReadySeconds: 0
      revisionHistoryLimit: 3
      selector: {matchLabels: {app: ${each.key}}}
      template:
        metadata: {labels: {app: ${each.key}}}
        spec:
          containers:
            - name: app
              image: app:2
              resources: {limits: {cpu: "0.5"}}
              env:
                - {name: MODE, value: live}
                - {name: DROPPED, value: ours} # dropped
  YAML
}

resource "ensure_kubernetes_manifest" "service" {
  for_each = toset(["created", "adopted"])
  manifest = <<-YAML
    apiVersion: v1
    kind: Service
    metadata: {name: ${each.key}, namespace: shop}
    spec:
      selector: {app: ${each.key}}
      ports:
        - {name: http, port: 80}
        - {name: dropped, port: 81} # dropped
  YAML
}

resource "ensure_kubernetes_manifest" "secret" {
  for_each = toset(["created", "adopted"])
  manifest = <<-YAML
    apiVersion: v1
    kind: Secret
    metadata: {name: ${each.key}, namespace: shop}
    stringData:
      stays: not-a-real-secret
      dropped: not-a-real-secret # dropped
  YAML
}

resource "ensure_kubernetes_deployment" "typed" {
  for_each = toset(["typed-created", "typed-adopted"])

  metadata {
    name      = each.key
    namespace = "shop"
    labels = {
      stays   = "ours"
      dropped = "ours" # dropped
    }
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
          name        = "app"
          image       = "app:2"
          working_dir = "/dropped" # dropped
        }
      }
    }
  }
}

resource "ensure_kubernetes_patch" "patched" {
  name     = "tuning"
  append   = ["spec.template.spec.tolerations"]
  remove   = ["metadata.annotations.theirs"]
  manifest = <<-YAML
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: patched
      namespace: shop
      annotations:
        stays: ours
        dropped: ours # dropped
    spec:
      revisionHistoryLimit: 3
      template:
        spec:
          tolerations:
            - {key: ours, operator: Exists}
  YAML
}

resource "ensure_kubernetes_absent" "unwanted" {
  api_version = "v1"
  kind        = "ConfigMap"
  namespace   = "shop"
  name        = "unwanted"
}

resource "ensure_kubernetes_bundle" "addon" {
  name      = "addon"
  namespace = "shop"
  content   = <<-YAML
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: member-created}
    rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: member-created}
    data:
      stays: ours
      dropped: ours # dropped
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: member-adopted}
    data:
      stays: ours
      dropped: ours # dropped
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: member-restored}
    data:
      stays: ours
      dropped: ours # dropped
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: member-created}
    stringData:
      stays: not-a-real-secret
      dropped: not-a-real-secret # dropped
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: member-created}
    spec:
      selector: {matchLabels: {app: member-created}}
      template:
        metadata: {labels: {app: member-created}}
        spec:
          containers:
            - name: app
              image: app:2
              workingDir: /dropped # dropped
    ---
    apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate}
    spec:
      ttlSecondsAfterFinished: 2
      template:
        spec:
          restartPolicy: Never
          containers: [{name: migrate, image: "app:1", resources: {limits: {memory: 1024Mi}}}]
  YAML

  member {
    kind       = "ConfigMap"
    name       = "member-restored"
    on_destroy = "restore"
  }
}

resource "ensure_kubernetes_bundle" "helm" {
  name         = "web"
  namespace    = "shop"
  helm_release = "web"
  on_destroy   = "restore"
  content      = <<-YAML
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: web}
    data:
      greeting: Welcome
      dropped: ours # dropped
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: web, image: "app:2"}]
  YAML
}
