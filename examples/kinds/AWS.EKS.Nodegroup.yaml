# Two nodes for the cluster `demo`, with their role. An autoscaler may run from one to five.
stack: nodes
resources:
  Workers:
    type: AWS.EKS.Nodegroup
    props:
      clusterName: demo
      nodeRole: ${NodeRole.arn}
      subnets: [subnet-0a, subnet-0b]
      instanceTypes: [m6i.large]
      scalingConfig: { minSize: 1, maxSize: 5, desiredSize: 2 }
      labels: { workload: web }
  NodeRole:
    type: AWS.IAM.Role
    props: { preset: node }
