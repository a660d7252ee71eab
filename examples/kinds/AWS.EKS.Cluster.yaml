# A control plane with its role and a new network. It has no nodes yet.
stack: platform
resources:
  Cluster:
    type: AWS.EKS.Cluster
    props:
      name: platform
      version: "1.36"
      roleArn: ${ClusterRole.arn}
      resourcesVpcConfig:
        subnetIds: ${Network.privateSubnetIds}
        endpointPrivateAccess: true
        publicAccessCidrs: [203.0.113.0/24] # Your own networks.
      accessConfig: { authenticationMode: API }
  ClusterRole:
    type: AWS.IAM.Role
    props: { preset: cluster }
  Network:
    type: AWS.EC2.Network
    props: { natGateways: single }
outputs:
  endpoint: ${Cluster.endpoint}
