# EKS runs kro for the cluster `demo`.
stack: capabilities
resources:
  Kro:
    type: AWS.EKS.Capability
    props:
      clusterName: demo
      capabilityName: kro
      type: KRO
      roleArn: ${KroRole.arn}
  KroRole:
    type: AWS.IAM.Role
    props: { preset: capability }
