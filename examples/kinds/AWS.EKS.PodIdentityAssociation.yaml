# Lets the pods of the service account `web` in the cluster `demo` read one bucket.
stack: pod-identity
resources:
  Web:
    type: AWS.EKS.PodIdentityAssociation
    props:
      clusterName: demo
      namespace: shop
      serviceAccount: web
      roleArn: ${WebRole.arn}
  WebRole:
    type: AWS.IAM.Role
    props:
      preset: podIdentity
      inlinePolicies:
        images:
          Statement:
            - { Effect: Allow, Action: s3:GetObject, Resource: "arn:aws:s3:::shop-images/*" }
  Agent:
    type: AWS.EKS.Addon
    props: { clusterName: demo, addonName: eks-pod-identity-agent }
