# A production cluster in an empty account: its network, roles, key and logs, its add-ons and nodes,
# a role for its administrators, and what Karpenter needs of AWS.
stack: shop
region: us-east-1
vars:
  cluster: shop
  # Who can reach the API server. Narrow this to your own networks.
  apiCidrs: [0.0.0.0/0]

x-addon: &addon
  clusterName: ${Cluster.name}
  addonVersion: default

x-nodes: &nodes
  clusterName: ${Cluster.name}
  version: ${Cluster.version}
  nodeRole: ${NodeRole.arn}
  subnets: ${Network.privateSubnetIds}
  nodeRepairConfig: { enabled: true }
  launchTemplate:
    id: ${Template.launchTemplateId}
    version: ${Template.latestVersion}

x-discovery: &discovery
  karpenter.sh/discovery: ${var:cluster}

resources:
  Network:
    type: AWS.EC2.Network
    props:
      clusterName: ${var:cluster}
      s3Endpoint: true
      tierTags: { private: *discovery }

  Key:
    type: AWS.KMS.Key
    props:
      alias: alias/eks/${var:cluster}

  Logs:
    type: AWS.Logs.LogGroup
    props:
      name: /aws/eks/${var:cluster}/cluster
      retentionInDays: 90

  ClusterRole:
    type: AWS.IAM.Role
    props: { preset: cluster }

  Cluster:
    type: AWS.EKS.Cluster
    dependsOn: [Logs]
    props:
      name: ${var:cluster}
      version: 1.36
      roleArn: ${ClusterRole.arn}
      resourcesVpcConfig:
        subnetIds: ${Network.privateSubnetIds}
        endpointPrivateAccess: true
        publicAccessCidrs: ${var:apiCidrs}
      accessConfig: { authenticationMode: API }
      encryptionConfig:
        - provider: { keyArn: "${Key.arn}" }
      logging:
        clusterLogging:
          - { types: [api, audit, authenticator], enabled: true }
      upgradePolicy: { supportType: STANDARD }
      bootstrapSelfManagedAddons: false
      clusterSecurityGroupTags: *discovery

  # Nodes cannot become ready without these three, so they come first.
  VpcCni:
    type: AWS.EKS.Addon
    props: { <<: *addon, addonName: vpc-cni }

  KubeProxy:
    type: AWS.EKS.Addon
    props: { <<: *addon, addonName: kube-proxy }

  PodIdentityAgent:
    type: AWS.EKS.Addon
    props: { <<: *addon, addonName: eks-pod-identity-agent }

  NodeRole:
    type: AWS.IAM.Role
    props: { preset: node }

  # With no AMI and no security groups here, EKS supplies its own.
  Template:
    type: AWS.EC2.LaunchTemplate
    props:
      rootVolume: { volumeSize: 80, volumeType: gp3 }
      nodeSettings:
        kubeletConfig: { shutdownGracePeriod: 30s }

  System:
    type: AWS.EKS.Nodegroup
    dependsOn: &networking [VpcCni, KubeProxy, PodIdentityAgent]
    props:
      <<: *nodes
      instanceTypes: [m7i.large]
      scalingConfig: { minSize: 2, maxSize: 4, desiredSize: 2 }

  Spot:
    type: AWS.EKS.Nodegroup
    dependsOn: *networking
    props:
      <<: *nodes
      capacityType: SPOT
      instanceTypes: [m6i.xlarge, m6a.xlarge, m7i.xlarge]
      scalingConfig: { minSize: 0, maxSize: 20, desiredSize: 2 }

  # It has no nodes until you or Cluster Autoscaler raise its size. Its pods need NVIDIA's device plugin.
  Gpu:
    type: AWS.EKS.Nodegroup
    dependsOn: *networking
    props:
      <<: *nodes
      amiType: AL2023_x86_64_NVIDIA
      instanceTypes: [g6.xlarge]
      scalingConfig: { minSize: 0, maxSize: 4, desiredSize: 0 }
      taints:
        - { key: nvidia.com/gpu, effect: NO_SCHEDULE }

  CoreDns:
    type: AWS.EKS.Addon
    dependsOn: [System]
    props: { <<: *addon, addonName: coredns }

  EbsCsiRole:
    type: AWS.IAM.Role
    props:
      preset: podIdentity
      managedPolicyArns:
        - arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy

  EbsCsi:
    type: AWS.EKS.Addon
    dependsOn: [System]
    props:
      <<: *addon
      addonName: aws-ebs-csi-driver
      podIdentityAssociations:
        - serviceAccount: ebs-csi-controller-sa
          roleArn: ${EbsCsiRole.arn}

  # Whoever in the account is allowed to assume this role administers the cluster.
  AdminRole:
    type: AWS.IAM.Role
    props:
      trustPolicy:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { AWS: "arn:aws:iam::${aws:account}:root" }
            Action: sts:AssumeRole
      inlinePolicies:
        kubeconfig:
          Version: "2012-10-17"
          Statement:
            - { Effect: Allow, Action: eks:DescribeCluster, Resource: "${Cluster.arn}" }

  Admins:
    type: AWS.EKS.AccessEntry
    props:
      clusterName: ${Cluster.name}
      principalArn: ${AdminRole.arn}
      accessPolicies:
        - policyArn: arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy
          accessScope: { type: cluster }

  # The rest is for Karpenter. Its chart and its node pools go into the cluster afterwards.
  Interruptions:
    type: AWS.EKS.InterruptionQueue

  KarpenterNodeRole:
    type: AWS.IAM.Role
    props: { preset: node, instanceProfile: true }

  KarpenterNodes:
    type: AWS.EKS.AccessEntry
    props:
      clusterName: ${Cluster.name}
      principalArn: ${KarpenterNodeRole.arn}
      type: EC2_LINUX

  KarpenterRole:
    type: AWS.IAM.Role
    props:
      preset: podIdentity
      managedPolicyArns: ["${KarpenterPolicy.arn}"]

  Karpenter:
    type: AWS.EKS.PodIdentityAssociation
    props:
      clusterName: ${Cluster.name}
      namespace: kube-system
      serviceAccount: karpenter
      roleArn: ${KarpenterRole.arn}

  # It launches machines only with this cluster's tag, and changes no others.
  KarpenterPolicy:
    type: AWS.IAM.Policy
    props:
      document:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [ec2:CreateFleet, ec2:RunInstances]
            Resource:
              - arn:aws:ec2:${aws:region}::image/*
              - arn:aws:ec2:${aws:region}::snapshot/*
              - arn:aws:ec2:${aws:region}:*:capacity-reservation/*
              - arn:aws:ec2:${aws:region}:*:placement-group/*
              - arn:aws:ec2:${aws:region}:*:security-group/*
              - arn:aws:ec2:${aws:region}:*:subnet/*
          - Effect: Allow
            Action: [ec2:CreateFleet, ec2:CreateLaunchTemplate, ec2:RunInstances]
            Resource: "*"
            Condition:
              StringEquals: { "aws:RequestTag/eks:eks-cluster-name": "${var:cluster}" }
              StringLike: { "aws:RequestTag/karpenter.sh/nodepool": "*" }
          - Effect: Allow
            Action: ec2:CreateTags
            Resource: "*"
            Condition:
              StringEquals:
                aws:RequestTag/eks:eks-cluster-name: ${var:cluster}
                ec2:CreateAction: [CreateFleet, CreateLaunchTemplate, RunInstances]
          - Effect: Allow
            Action:
              - ec2:CreateFleet
              - ec2:DeleteLaunchTemplate
              - ec2:RunInstances
              - ec2:TerminateInstances
            Resource: "*"
            Condition:
              StringEquals: { "aws:ResourceTag/eks:eks-cluster-name": "${var:cluster}" }
              StringLike: { "aws:ResourceTag/karpenter.sh/nodepool": "*" }
          - Effect: Allow
            Action: ec2:CreateTags
            Resource: arn:aws:ec2:${aws:region}:*:instance/*
            Condition:
              StringEquals: { "aws:ResourceTag/eks:eks-cluster-name": "${var:cluster}" }
              StringEqualsIfExists: { "aws:RequestTag/eks:eks-cluster-name": "${var:cluster}" }
              StringLike: { "aws:ResourceTag/karpenter.sh/nodepool": "*" }
              ForAllValues:StringEquals:
                aws:TagKeys: [Name, eks:eks-cluster-name, karpenter.sh/nodeclaim]
          - Effect: Allow
            Action: iam:PassRole
            Resource: ${KarpenterNodeRole.arn}
            Condition:
              StringEquals: { "iam:PassedToService": ec2.amazonaws.com }
          - Effect: Allow
            Action: [sqs:DeleteMessage, sqs:GetQueueUrl, sqs:ReceiveMessage]
            Resource: ${Interruptions.arn}
          - Effect: Allow
            Action: eks:DescribeCluster
            Resource: ${Cluster.arn}
          - Effect: Allow
            Action: ssm:GetParameter
            Resource: arn:aws:ssm:${aws:region}::parameter/aws/service/*
          - Effect: Allow
            Action: [ec2:Describe*, iam:GetInstanceProfile, iam:ListInstanceProfiles, pricing:GetProducts]
            Resource: "*"

outputs:
  clusterName: ${Cluster.name}
  adminRole: ${AdminRole.arn}
  interruptionQueue: ${Interruptions.name}
  karpenterInstanceProfile: ${KarpenterNodeRole.instanceProfileName}
