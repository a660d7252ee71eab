# Every AWS kind that is not EKS's, in each form that the cloud stores differently.
stack: lab
region: us-east-1

resources:
  Network:
    type: AWS.EC2.Network
    props:
      cidrBlock: 10.0.0.0/16
      zoneCount: 2
      natGateways: single
      s3Endpoint: true
      clusterName: lab
      tags: { revision: first }

  Groups:
    type: AWS.EC2.SecurityGroups
    props:
      vpcId: ${Network.vpcId}
      preset:
        type: selfManaged
        clusterName: lab
        bastion: true
        apiCidrs: [203.0.113.0/24]
        natAddresses: ${Network.natAddresses}

  Api:
    type: AWS.ELB.LoadBalancer
    props:
      subnets: ${Network.publicSubnetIds}
      securityGroupIds: ["${Groups.groupIds.apiserver-lb}"]
      attributes: { load_balancing.cross_zone.enabled: "true" }

  Classic:
    type: AWS.ELB.LoadBalancer
    props:
      type: classic
      subnets: ${Network.publicSubnetIds}
      securityGroupIds: ["${Groups.groupIds.apiserver-lb}"]

  Bastion:
    type: AWS.EC2.Instance
    props:
      bastion: { allowedCidrs: [203.0.113.0/24] }
      subnetId: ${Network.publicSubnetIds[0]}
      securityGroupIds: ["${Groups.groupIds.bastion}"]
      targetGroupArns: ${Api.targetGroupArns}

  Artifacts:
    type: AWS.S3.Bucket
    props:
      readers: { node: ["arn:aws:iam::123456789012:role/node"] }

  InSecrets:
    type: AWS.EC2.BootstrapData
    props: { content: "#!/bin/sh\necho one", deleteAfterBoot: false }

  InParameters:
    type: AWS.EC2.BootstrapData
    props: { content: "#!/bin/sh\necho two", store: ssm }

  InBucket:
    type: AWS.EC2.BootstrapData
    props: { content: "#!/bin/sh\necho three", store: s3, bucket: theirs }

  Template:
    type: AWS.EC2.LaunchTemplate
    props:
      imageId: ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64
      instanceType: m6i.large
      securityGroupIds: ${Groups.nodeGroupIds}
      rootVolume: { volumeSize: 40, volumeType: gp3 }
      userData: ${InSecrets.userData}

  Nodes:
    type: AWS.AutoScaling.Group
    props:
      launchTemplate:
        id: ${Template.launchTemplateId}
        version: ${Template.latestVersion}
      subnets: ${Network.privateSubnetIds}
      scalingConfig: { minSize: 1, maxSize: 5, desiredSize: 1 }
      suspendedProcesses: [AZRebalance]
      tags: { revision: first }

outputs:
  api: ${Api.dnsName}
  bastion: ${Bastion.instanceId}
