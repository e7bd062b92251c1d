# Apply to Rancher's own (local) cluster. shop-prod is the cluster's name,
# c-m-4x7kq2zp its ID, and u-b4qkhsnliz the ID of the token's user.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: back-up-shop-prod, namespace: fleet-default }
rules:
  - apiGroups: [provisioning.cattle.io]
    resources: [clusters]
    resourceNames: [shop-prod]
    verbs: [get, patch]
  - apiGroups: [rke.cattle.io]
    resources: [rkecontrolplanes]
    resourceNames: [shop-prod]
    verbs: [get]
  - apiGroups: [rke.cattle.io]
    resources: [etcdsnapshots]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: back-up-shop-prod, namespace: c-m-4x7kq2zp }
rules:
  - apiGroups: [operation.cattle.io] # Rancher 2.15 and later
    resources: [etcdsnapshotsaves]
    verbs: [get, list, create, patch, delete] # list lets backups take turns, and is needed for terraform query
  - apiGroups: [rke.cattle.io] # for an imported cluster, which needs only this role
    resources: [etcdsnapshots]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: back-up-shop-prod, namespace: c-m-4x7kq2zp }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: back-up-shop-prod }
subjects: [{ kind: User, name: u-b4qkhsnliz }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: back-up-shop-prod, namespace: fleet-default }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: back-up-shop-prod }
subjects: [{ kind: User, name: u-b4qkhsnliz }]
