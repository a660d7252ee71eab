# A storage class for encrypted gp3 volumes in the cluster `demo`.
stack: storage
clusters:
  main: { eks: demo }
resources:
  Gp3:
    type: Kubernetes.Object
    props:
      cluster: main
      manifest:
        apiVersion: storage.k8s.io/v1
        kind: StorageClass
        metadata: { name: gp3 }
        provisioner: ebs.csi.aws.com
        volumeBindingMode: WaitForFirstConsumer
        parameters: { type: gp3, encrypted: "true" }
