# Runs two kinds of pods of the cluster `demo` on Fargate.
stack: fargate
resources:
  Batch:
    type: AWS.EKS.FargateProfile
    props:
      clusterName: demo
      podExecutionRoleArn: ${PodRole.arn}
      subnets: [subnet-0a, subnet-0b] # Private subnets.
      selectors:
        - namespace: batch
        - namespace: preview-*
          labels: { compute: fargate }
  PodRole:
    type: AWS.IAM.Role
    props: { preset: fargate }
