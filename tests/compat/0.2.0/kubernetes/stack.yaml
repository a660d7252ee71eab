# Every Kubernetes kind and every mode. `others.json` is what the cluster holds beforehand.
stack: shop

clusters:
  main: { context: test, nodeAddresses: [192.168.0.9] }

resources:
  Db:
    type: Kubernetes.Secret
    props:
      cluster: main
      stringData: { password: dummy-first }

  Web:
    type: Kubernetes.Service
    props:
      cluster: main
      type: NodePort
      selector: { app: web }
      port: { port: 80, targetPort: 8080 }
      labels: { revision: first }

  Settings:
    type: Kubernetes.Object
    props:
      cluster: main
      manifest:
        apiVersion: v1
        kind: ConfigMap
        metadata: { name: settings }
        data: { db: "${Db.contentHash}", host: "${Web.hostname}" }

  Reader:
    type: Kubernetes.Object
    props:
      cluster: main
      manifest:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: { name: shop-reader }
        rules: [{ apiGroups: [""], resources: [pods], verbs: [get] }]

  Patched:
    type: Kubernetes.Object
    props:
      cluster: main
      mode: patch
      manifest: { apiVersion: v1, kind: ConfigMap, metadata: { name: shared }, data: { ours: first } }

  Token:
    type: Kubernetes.Secret
    props: { cluster: main, mode: read, name: token }

  Unwanted:
    type: Kubernetes.Object
    props:
      cluster: main
      mode: absent
      manifest: { apiVersion: v1, kind: ConfigMap, metadata: { name: unwanted } }

  Access:
    type: Kubernetes.AwsAuth
    props:
      cluster: main
      roles:
        arn:aws:iam::123456789012:role/developers: { username: developer, groups: [developers] }

  Cni:
    type: Kubernetes.VpcCni
    props:
      cluster: main
      env: { WARM_IP_TARGET: "5" }
      eniConfigs: { us-east-1a: { subnet: subnet-0a } }

  Proxy:
    type: Kubernetes.KubeProxy
    props: { cluster: main, disabled: true }

  Set:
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
        data: { revision: first }

outputs:
  address: ${Web.filteredEndpoints[0].address}
  hash: ${Db.contentHash}
