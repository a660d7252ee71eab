# A role for nodes, from a preset, and a role that another account can assume.
stack: roles
resources:
  NodeRole:
    type: AWS.IAM.Role
    props:
      preset: node
      managedPolicyArns: [arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore]
  Auditor:
    type: AWS.IAM.Role
    props:
      trustPolicy:
        Statement:
          - Effect: Allow
            Principal: { AWS: "arn:aws:iam::111122223333:root" }
            Action: sts:AssumeRole
      inlinePolicies:
        clusters:
          Statement:
            - { Effect: Allow, Action: [eks:ListClusters, eks:DescribeCluster], Resource: "*" }
