# Two self-managed machines in a new network. Above the first one, they run on Spot capacity.
stack: workers
resources:
  Workers:
    type: AWS.AutoScaling.Group
    props:
      launchTemplate:
        id: ${Template.launchTemplateId}
        version: ${Template.latestVersion}
      subnets: ${Network.privateSubnetIds}
      scalingConfig: { minSize: 1, maxSize: 5, desiredSize: 2 }
      mixedInstances:
        instanceTypes: [m6i.large, m6a.large]
        onDemandBaseCapacity: 1
        onDemandPercentageAboveBaseCapacity: 0
  Template:
    type: AWS.EC2.LaunchTemplate
    props:
      imageId: ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64
      instanceType: m6i.large
  Network:
    type: AWS.EC2.Network
    props: { zoneCount: 2, natGateways: single }
