# Deletes kube-proxy from the cluster `demo`. First install a CNI that replaces it, such as Cilium.
stack: no-kube-proxy
clusters:
  main: { eks: demo }
resources:
  KubeProxy:
    type: Kubernetes.KubeProxy
    props:
      cluster: main
      disabled: true
