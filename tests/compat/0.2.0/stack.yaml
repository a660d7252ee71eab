# Every kind of EKS, and those of IAM, KMS and CloudWatch Logs.
stack: platform
stage: prod
region: us-east-1

resources:
  Key:
    type: AWS.KMS.Key
    props: { alias: alias/eks/platform }

  Logs:
    type: AWS.Logs.LogGroup
    props: { name: /aws/eks/platform/cluster, retentionInDays: 90 }

  ClusterRole: { type: AWS.IAM.Role, props: { preset: cluster } }
  NodeRole: { type: AWS.IAM.Role, props: { preset: node } }
  KroRole: { type: AWS.IAM.Role, props: { preset: capability } }

  ReadImages:
    type: AWS.IAM.Policy
    props:
      document:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: "s3:GetObject", Resource: "arn:aws:s3:::shop-images/*" }]

  WebRole:
    type: AWS.IAM.Role
    props: { preset: podIdentity, managedPolicyArns: ["${ReadImages.arn}"] }

  Cluster:
    type: AWS.EKS.Cluster
    dependsOn: [Logs]
    props:
      name: platform
      version: 1.35
      roleArn: ${ClusterRole.arn}
      resourcesVpcConfig: { subnetIds: [subnet-0a, subnet-0b] }
      accessConfig: { authenticationMode: API }
      encryptionConfig: [{ provider: { keyArn: "${Key.arn}" } }]

  Oidc:
    type: AWS.IAM.OpenIDConnectProvider
    props: { url: "${Cluster.oidcIssuer}" }

  Interruptions:
    type: AWS.EKS.InterruptionQueue
    props: { name: karpenter-platform }

  Workers:
    type: AWS.EKS.Nodegroup
    props:
      clusterName: ${Cluster.name}
      nodeRole: ${NodeRole.arn}
      subnets: [subnet-0a, subnet-0b]

  Batch:
    type: AWS.EKS.FargateProfile
    props:
      clusterName: ${Cluster.name}
      podExecutionRoleArn: arn:aws:iam::123456789012:role/pods
      selectors: [{ namespace: batch }]

  PodIdentityAgent:
    type: AWS.EKS.Addon
    props: { clusterName: "${Cluster.name}", addonName: eks-pod-identity-agent }

  WebIdentity:
    type: AWS.EKS.PodIdentityAssociation
    dependsOn: [PodIdentityAgent]
    props:
      clusterName: ${Cluster.name}
      namespace: shop
      serviceAccount: web
      roleArn: ${WebRole.arn}

  Admins:
    type: AWS.EKS.AccessEntry
    props:
      clusterName: ${Cluster.name}
      principalArn: arn:aws:iam::123456789012:role/admins

  Company:
    type: AWS.EKS.IdentityProviderConfig
    props:
      clusterName: ${Cluster.name}
      identityProviderConfigName: company
      issuerUrl: https://login.example.com
      clientId: kubernetes

  Kro:
    type: AWS.EKS.Capability
    props:
      clusterName: ${Cluster.name}
      capabilityName: kro
      type: KRO
      roleArn: ${KroRole.arn}

outputs:
  endpoint: ${Cluster.endpoint}
