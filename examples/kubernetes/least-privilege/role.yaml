apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ensure-deployments
rules:
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, create, patch, delete, list, watch]
  # Optional: to say which pod holds a rollout up, and to fail early.
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
