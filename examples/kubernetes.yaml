# Objects inside a cluster. Set KUBE_CONTEXT to a context of your kubeconfig, and DB_PASSWORD.
stack: shop

clusters:
  main:
    context: ${env:KUBE_CONTEXT} # or, for an EKS cluster: eks: ${Cluster.name}

resources:
  Db:
    type: Kubernetes.Secret
    props:
      cluster: main
      stringData:
        password: ${env:DB_PASSWORD}

  Web:
    type: Kubernetes.Service
    props:
      cluster: main
      selector: { app: web }
      port: { port: 80, targetPort: 8080 }

  Pods:
    type: Kubernetes.Object
    props:
      cluster: main
      manifest:
        apiVersion: apps/v1
        kind: Deployment
        metadata: { name: web }
        spec:
          selector: ${Web.labelSelector}
          template:
            metadata:
              labels: { app: web }
              annotations:
                db: ${Db.contentHash} # A new password restarts the pods.
            spec:
              containers:
                - name: web
                  image: web:1
                  envFrom: [{ secretRef: { name: "${Db.name}" } }]
                  resources: { requests: { cpu: 0.5 } }

  Access:
    type: Kubernetes.AwsAuth
    props:
      cluster: main
      roles:
        arn:aws:iam::123456789012:role/developers: { username: developer, groups: [developers] }

outputs:
  address: ${Web.filteredEndpoints[0].address}
