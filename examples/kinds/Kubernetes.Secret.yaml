# A Secret in the cluster `demo`. Set the environment variable DB_PASSWORD first.
stack: secrets
clusters:
  main: { eks: demo }
resources:
  Db:
    type: Kubernetes.Secret
    props:
      cluster: main
      name: db
      stringData:
        username: shop
        password: ${env:DB_PASSWORD}
