# Lets the service account `web` of a new cluster assume a role (IRSA).
stack: irsa
resources:
  Oidc:
    type: AWS.IAM.OpenIDConnectProvider
    props:
      url: ${Cluster.oidcIssuer}
  WebRole:
    type: AWS.IAM.Role
    props:
      serviceAccount: { providerArn: "${Oidc.arn}", namespace: shop, name: web }
  Cluster:
    type: AWS.EKS.Cluster
    props:
      roleArn: arn:aws:iam::123456789012:role/cluster
      resourcesVpcConfig: { subnetIds: [subnet-0a, subnet-0b] }
outputs:
  role: ${WebRole.arn} # For the service account's annotation eks.amazonaws.com/role-arn.
