# A node group and two Fargate profiles in the cluster `demo`, which the simulator starts with.
stack: quickstart
region: us-east-1

resources:
  Workers:
    type: AWS.EKS.Nodegroup
    props:
      clusterName: demo
      nodeRole: arn:aws:iam::123456789012:role/node
      subnets: [subnet-0a, subnet-0b]
      instanceTypes: [m6i.large]
      scalingConfig: { minSize: 1, maxSize: 5, desiredSize: 2 }
      labels: { workload: web }

  Batch:
    type: AWS.EKS.FargateProfile
    props:
      clusterName: ${Workers.clusterName}
      podExecutionRoleArn: arn:aws:iam::123456789012:role/pods
      selectors:
        - namespace: batch

  Previews:
    type: AWS.EKS.FargateProfile
    props:
      clusterName: demo
      podExecutionRoleArn: arn:aws:iam::123456789012:role/pods
      selectors:
        - namespace: preview-*
          labels: { compute: fargate }

outputs:
  workers: ${Workers.nodegroupName}
  autoScalingGroups: ${Workers.autoScalingGroupNames}
