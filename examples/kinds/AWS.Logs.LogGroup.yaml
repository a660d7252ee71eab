# Keeps the control plane's logs of the cluster `shop` for 90 days.
# If the cluster is in the same stack, give the cluster `dependsOn: [Logs]`.
stack: logs
resources:
  Logs:
    type: AWS.Logs.LogGroup
    props:
      name: /aws/eks/shop/cluster
      retentionInDays: 90
