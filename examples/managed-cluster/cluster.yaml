# What a managed cluster comes with, in short. Apply it to the sandbox to try the example.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coredns
spec:
  replicas: 2
  selector:
    matchLabels: { app: coredns }
  template:
    metadata:
      labels: { app: coredns }
      annotations:
        eks.amazonaws.com/compute-type: fargate
    spec:
      tolerations:
        - { key: CriticalAddonsOnly, operator: Exists }
      containers:
        - { name: coredns, image: example.com/coredns:1 }
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: aws-node
spec:
  selector:
    matchLabels: { app: aws-node }
  template:
    metadata:
      labels: { app: aws-node }
    spec:
      containers:
        - name: aws-node
          image: example.com/cni:1
          env:
            - { name: ENABLE_PREFIX_DELEGATION, value: "false" }
            - { name: WARM_ENI_TARGET, value: "1" }
        - name: node-agent
          image: example.com/agent:1
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ebs-csi-node
spec:
  selector:
    matchLabels: { app: ebs-csi-node }
  template:
    metadata:
      labels: { app: ebs-csi-node }
    spec:
      containers:
        - { name: ebs-plugin, image: example.com/ebs:1 }
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kube-proxy
spec:
  selector:
    matchLabels: { app: kube-proxy }
  template:
    metadata:
      labels: { app: kube-proxy }
    spec:
      containers:
        - { name: kube-proxy, image: example.com/kube-proxy:1 }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: aws-auth
data:
  mapRoles: |
    # Without this role, no node can join.
    - rolearn: arn:aws:iam::111122223333:role/nodes
      groups: [system:nodes]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: coredns
data:
  Corefile: |
    .:53 {
        errors
        kubernetes cluster.local
        forward . /etc/resolv.conf
        cache 30
    }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: default
imagePullSecrets:
  - name: existing
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: gp2
  annotations:
    storageclass.kubernetes.io/is-default-class: "true"
provisioner: kubernetes.io/aws-ebs
