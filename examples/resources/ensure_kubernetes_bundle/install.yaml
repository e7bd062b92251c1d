apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: Secret
metadata:
  name: greeter
stringData:
  token: replaced-at-first-start
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: greeter-v1
data:
  greeting: Good morning
---
apiVersion: batch/v1
kind: Job
metadata:
  name: greeter-setup
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: setup
          image: example.com/greeter:1.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: greeter
spec:
  selector:
    matchLabels: {app: greeter}
  template:
    metadata:
      labels: {app: greeter}
    spec:
      containers:
        - name: greeter
          image: example.com/greeter:1.0
          envFrom:
            - configMapRef: {name: greeter-v1}
