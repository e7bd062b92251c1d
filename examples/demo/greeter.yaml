apiVersion: v1
kind: ConfigMap
metadata:
  name: greeter
data:
  greeting: Welcome to the shop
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
          image: nginx:1.27
          envFrom:
            - configMapRef: {name: greeter}
---
apiVersion: v1
kind: Service
metadata:
  name: greeter
spec:
  selector: {app: greeter}
  ports:
    - port: 80
