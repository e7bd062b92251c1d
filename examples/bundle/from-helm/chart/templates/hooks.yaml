{{- range $name, $hook := dict "seed" "post-install" "migrate" "pre-upgrade" "clean-up" "pre-delete" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  annotations:
    helm.sh/hook: {{ $hook }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: {{ $name }}
          image: {{ $.Values.image }}
{{- end }}
