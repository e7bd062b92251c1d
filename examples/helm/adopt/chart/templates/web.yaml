apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  PASSWORD: {{ randAlphaNum 24 | b64enc }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      containers:
        - name: web
          image: {{ .Values.image }}
          envFrom:
            - secretRef: {name: {{ .Release.Name }}}
