# "make demo" applies this with kubectl first. The sandbox also has the Deployment web.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coredns
  namespace: kube-system
spec:
  replicas: 1
  selector:
    matchLabels: {k8s-app: kube-dns}
  template:
    metadata:
      labels: {k8s-app: kube-dns}
    spec:
      containers:
        - {name: coredns, image: "coredns/coredns:1.12.0"}
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: greeter
  namespace: default
data:
  greeting: Hello
  language: en
