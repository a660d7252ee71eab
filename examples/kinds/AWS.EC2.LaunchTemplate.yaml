# A larger disk and a kubelet setting for a node group of the cluster `demo`.
stack: template
resources:
  Template:
    type: AWS.EC2.LaunchTemplate
    props:
      rootVolume: { volumeSize: 80, volumeType: gp3 }
      nodeSettings:
        kubeletConfig: { maxPods: 110 }
  Workers:
    type: AWS.EKS.Nodegroup
    props:
      clusterName: demo
      nodeRole: arn:aws:iam::123456789012:role/node
      subnets: [subnet-0a, subnet-0b]
      instanceTypes: [m6i.large]
      launchTemplate:
        id: ${Template.launchTemplateId}
        version: ${Template.latestVersion}
