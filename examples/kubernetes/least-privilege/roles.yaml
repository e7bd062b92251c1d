apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: deployment }
rules:
  - { apiGroups: [apps], resources: [deployments], verbs: [get, create, patch, delete, watch] }
  - { apiGroups: [apps], resources: [replicasets], verbs: [get, list] }
  - { apiGroups: [""], resources: [pods, persistentvolumeclaims], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: manifest } # of a ConfigMap
rules:
  - { apiGroups: [""], resources: [configmaps], verbs: [get, create, patch, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: bundle } # or a Helm release
rules:
  - { apiGroups: [""], resources: [configmaps, secrets], verbs: [get, create, patch, delete, list] }
  - { apiGroups: [apps, batch], resources: [deployments, jobs], verbs: [get, create, patch, delete, list, watch] }
  - { apiGroups: [apps], resources: [replicasets], verbs: [get] }
  - { apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: patch }
rules:
  - { apiGroups: [apps], resources: [deployments], resourceNames: [coredns], verbs: [get, patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: absent }
rules:
  - { apiGroups: [apps], resources: [daemonsets], resourceNames: [kube-proxy], verbs: [get, delete] }
  - { apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list] }
