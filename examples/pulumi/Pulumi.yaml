name: shop
runtime: yaml

config:
  namespace: {type: string, default: default}
  image: {type: string, default: "nginx:1.27"}
  release: {type: string, default: v1}
  clusterId: {type: string, default: c-rke01}

resources:
  web:
    type: ensure:KubernetesDeployment
    properties:
      metadata:
        name: web
        namespace: ${namespace}
      spec:
        replicas: "2"
        selector:
          matchLabels: {app: web}
        template:
          metadata:
            labels: {app: web}
          spec:
            containers:
              - name: web
                image: ${image}

  settings:
    type: ensure:KubernetesManifest
    properties:
      manifest: |
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: settings
          namespace: ${namespace}
        data:
          release: ${release}

  network:
    type: ensure:OvhVrackAttachment
    properties:
      vrackId: pn-1000
      projectId: "11111111111111111111111111111111"

  backup:
    type: ensure:RancherEtcdBackup
    properties:
      clusterId: ${clusterId}
      name: before-upgrade
      labels:
        release: ${release}

outputs:
  origins:
    web: ${web.origin}
    settings: ${settings.origin}
    network: ${network.origin}
    backup: ${backup.origin}
