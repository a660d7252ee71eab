# A cluster to practise docs/upgrades.md on. Everything in it follows the one version below.
stack: shop

vars:
  version: "1.35"

x-nodes: &nodes
  clusterName: ${Cluster.name}
  version: ${Cluster.version}
  nodeRole: arn:aws:iam::123456789012:role/shop-nodes
  subnets: [subnet-0a, subnet-0b]

resources:
  Cluster:
    type: AWS.EKS.Cluster
    props:
      name: shop
      version: ${var:version}
      roleArn: arn:aws:iam::123456789012:role/shop-cluster
      resourcesVpcConfig: { subnetIds: [subnet-0a, subnet-0b] }
  Addons:
    type: AWS.EKS.Addon
    forEach: [coredns, kube-proxy]
    dependsOn: [Workers]
    props:
      clusterName: ${Cluster.name}
      addonName: ${each:key}
      addonVersion: default
  Canary:
    type: AWS.EKS.Nodegroup
    props:
      <<: *nodes
      scalingConfig: { minSize: 2, maxSize: 2, desiredSize: 2 }
  Workers:
    type: AWS.EKS.Nodegroup
    props:
      <<: *nodes
      scalingConfig: { minSize: 10, maxSize: 50, desiredSize: 30 }
