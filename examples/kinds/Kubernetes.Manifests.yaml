# Two objects in the cluster `demo`. For a file, write `yaml: ${file:PATH}`.
stack: manifests
clusters:
  main: { eks: demo }
resources:
  Web:
    type: Kubernetes.Manifests
    props:
      cluster: main
      namespace: default
      yaml: |
        apiVersion: v1
        kind: ServiceAccount
        metadata: { name: web }
        ---
        apiVersion: v1
        kind: ConfigMap
        metadata: { name: web }
        data: { LOG_LEVEL: info }
