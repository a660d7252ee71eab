# Makes each node of the cluster `demo` keep five free IP addresses for new pods.
stack: cni
clusters:
  main: { eks: demo }
resources:
  Cni:
    type: Kubernetes.VpcCni
    props:
      cluster: main
      env: { WARM_IP_TARGET: "5" }
