# Lets the role `developers` edit the namespace `shop` of the cluster `demo`.
stack: access
resources:
  Developers:
    type: AWS.EKS.AccessEntry
    props:
      clusterName: demo
      principalArn: arn:aws:iam::123456789012:role/developers
      accessPolicies:
        - policyArn: arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy
          accessScope: { type: namespace, namespaces: [shop] }
