# The second version of courier-1.yaml. It adds a CRD and a field, and uses both at once.
# It renames a ConfigMap and a Role, drops a variable, and changes its Job. It also has
# what charts often render: a repeated label and an empty annotation.
apiVersion: courier.example.com/v1
kind: Route
metadata:
  name: courier-default
spec:
  host: shop.example.com
  policy: courier-strict
---
apiVersion: courier.example.com/v1
kind: Policy
metadata:
  name: courier-strict
spec:
  timeoutSeconds: 5
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: courier
webhooks:
  - name: routes.courier.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig: $WEBHOOK
    rules:
      - apiGroups: [courier.example.com]
        apiVersions: [v1]
        resources: [routes]
        operations: [CREATE, UPDATE]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: courier
  creationTimestamp: null
  labels: &labels
    app.kubernetes.io/name: courier
    app.kubernetes.io/version: "2.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: courier
  strategy: {}
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: courier
      securityContext:
        runAsNonRoot: true
      containers:
        - name: controller
          image: courier:2.0
          args:
            - --namespace=$(POD_NAMESPACE)
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - name: webhook
              containerPort: 8443
          readinessProbe:
            httpGet: {path: /ready, port: webhook, scheme: HTTPS}
          resources:
            requests: {cpu: 0.1, memory: 1024Mi}
          volumeMounts:
            - {name: settings, mountPath: /etc/courier, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: courier-settings-2, defaultMode: 0440}
status: {}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: courier-agent
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: courier-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: courier-agent}
    spec:
      hostNetwork: false
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: courier-agent:1.0
---
apiVersion: batch/v1
kind: Job
metadata:
  name: courier-setup
spec:
  template:
    spec:
      serviceAccountName: courier
      restartPolicy: OnFailure
      containers:
        - name: setup
          image: courier:2.0
          args: [setup]
---
apiVersion: v1
kind: Service
metadata:
  name: courier
  labels:
    app.kubernetes.io/name: courier
    app.kubernetes.io/name: courier
  annotations:
    courier.example.com/note:
spec:
  selector:
    app.kubernetes.io/name: courier
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 9090}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: courier-settings-2
data:
  courier.yaml: |
    ---
    retries: 5
---
# The controller fills this in.
apiVersion: v1
kind: Secret
metadata:
  name: courier-certificate
type: Opaque
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: courier
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: courier
rules:
  - apiGroups: [courier.example.com]
    resources: [routes, routes/status, policies]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: courier
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: courier}
subjects:
  - {kind: ServiceAccount, name: courier, namespace: courier}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: courier-election
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: courier
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: courier-election}
subjects:
  - {kind: ServiceAccount, name: courier}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: routes.courier.example.com
spec:
  group: courier.example.com
  scope: Namespaced
  names: {kind: Route, plural: routes}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [host]
              properties:
                host: {type: string}
                port: {type: integer, default: 443}
                policy: {type: string}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policies.courier.example.com
spec:
  group: courier.example.com
  scope: Cluster
  names: {kind: Policy, plural: policies}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                timeoutSeconds: {type: integer}
---
apiVersion: v1
kind: Namespace
metadata:
  name: courier
