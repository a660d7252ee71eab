# A Service in the cluster `demo`, for the pods with the label `app: web`.
stack: services
clusters:
  main: { eks: demo }
resources:
  Web:
    type: Kubernetes.Service
    props:
      cluster: main
      selector: { app: web }
      port: { port: 80, targetPort: 8080 }
outputs:
  address: ${Web.filteredEndpoints[0].address}
