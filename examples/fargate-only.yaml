# A cluster without nodes. coredns runs on Fargate, with no kubectl involved.
stack: serverless
region: us-east-1

resources:
  Cluster:
    type: AWS.EKS.Cluster
    props:
      name: serverless
      version: 1.35
      roleArn: arn:aws:iam::123456789012:role/cluster
      resourcesVpcConfig:
        subnetIds: [subnet-0a, subnet-0b]

  System:
    type: AWS.EKS.FargateProfile
    props:
      clusterName: ${Cluster.name}
      podExecutionRoleArn: arn:aws:iam::123456789012:role/pods
      selectors:
        - namespace: kube-system
        - namespace: default

  # After the profile: pods that are made before it exists stay Pending.
  CoreDns:
    type: AWS.EKS.Addon
    dependsOn: [System]
    props:
      clusterName: ${Cluster.name}
      addonName: coredns
      addonVersion: default
      configurationValues: { computeType: Fargate }
      resolveConflictsOnCreate: OVERWRITE

  KubeProxy:
    type: AWS.EKS.Addon
    props:
      clusterName: ${Cluster.name}
      addonName: kube-proxy
      addonVersion: default
      resolveConflictsOnCreate: OVERWRITE

outputs:
  endpoint: ${Cluster.endpoint}
