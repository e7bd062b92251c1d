resource "kubernetes_namespace" "namespace" {
  metadata { name = "$NS-other" }
}

resource "kubernetes_config_map" "settings" {
  metadata {
    name      = "settings"
    namespace = "$NS"
  }
  data = { currency = "EUR", theme = "dark" }
}

resource "kubernetes_secret_v1" "login" {
  metadata {
    name      = "login"
    namespace = "$NS"
  }
  data = { password = "not-a-real-one" }
}

resource "kubernetes_service_v1" "web" {
  metadata {
    name      = "web"
    namespace = "$NS"
  }
  spec {
    selector = { app = "web" }
    port {
      port        = 80
      target_port = 8080
    }
  }
}

resource "kubernetes_service_account" "account" {
  metadata { name = "$NS" }
}

resource "kubernetes_cluster_role_v1" "role" {
  metadata { name = "$NS:reader" }
  rule {
    api_groups = [""]
    resources  = ["pods"]
    verbs      = ["get"]
  }
}

resource "kubernetes_ingress_v1" "ingress" {
  metadata {
    name      = "web"
    namespace = "$NS"
  }
  spec {
    default_backend {
      service {
        name = "web"
        port { number = 80 }
      }
    }
  }
}

resource "kubernetes_stateful_set_v1" "db" {
  wait_for_rollout = false
  metadata {
    name      = "db"
    namespace = "$NS"
  }
  spec {
    service_name = "db"
    replicas     = 1
    selector { match_labels = { app = "db" } }
    template {
      metadata { labels = { app = "db" } }
      spec {
        container {
          name  = "app"
          image = "db"
        }
      }
    }
    volume_claim_template {
      metadata { name = "data" }
      spec {
        access_modes = ["ReadWriteOnce"]
        resources { requests = { storage = "1Gi" } }
      }
    }
  }
}

resource "kubernetes_cron_job_v1" "report" {
  metadata {
    name      = "report"
    namespace = "$NS"
  }
  spec {
    schedule = "0 3 * * *"
    job_template {
      metadata {}
      spec {
        template {
          metadata {}
          spec {
            container {
              name  = "app"
              image = "report"
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_job" "migrate" {
  wait_for_completion = false
  metadata {
    name      = "migrate"
    namespace = "$NS"
  }
  spec {
    template {
      metadata {}
      spec {
        container {
          name  = "app"
          image = "migrate"
        }
      }
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v2" "scaler" {
  metadata {
    name      = "db"
    namespace = "$NS"
  }
  spec {
    max_replicas = 3
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "StatefulSet"
      name        = "db"
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v1" "old_scaler" {
  metadata {
    name      = "old"
    namespace = "$NS"
  }
  spec {
    max_replicas                      = 3
    target_cpu_utilization_percentage = 50
    scale_target_ref {
      api_version = "apps/v1"
      kind        = "Deployment"
      name        = "old"
    }
  }
}

resource "kubernetes_validating_admission_policy_v1" "policy" {
  metadata = { name = "$NS" }
  spec = {
    failure_policy    = "Ignore"
    audit_annotations = []
    match_constraints = {
      resource_rules = [{ api_groups = ["example.com"], api_versions = ["v1"], operations = ["CREATE"], resources = ["things"] }]
    }
    validations = [{ expression = "true", message = "Never." }]
  }
}
