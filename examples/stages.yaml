# One file for dev and prod, with a node group in each zone. Try it:
#   ekstep apply -f examples/stages.yaml --stage prod --simulate
stack: shop
region: us-east-1
state: s3://acme-state/ekstep
tags: { team: shop, stage: "${stack:stage}" }

vars:
  zones: { a: subnet-0a, b: subnet-0b }
  instanceType: t3.large
  maxSize: 2
  gpu: false

stages:
  dev:
    account: "111111111111"
  prod:
    account: "222222222222"
    assumeRole: arn:aws:iam::222222222222:role/deploy
    vars:
      zones: { a: subnet-0a, b: subnet-0b, c: subnet-0c }
      instanceType: m7i.xlarge
      maxSize: 10
      gpu: true

x-nodes: &nodes
  clusterName: ${Cluster.name}
  version: ${Cluster.version}
  nodeRole: arn:${aws:partition}:iam::${aws:account}:role/node

resources:
  Cluster:
    type: AWS.EKS.Cluster
    props:
      name: ${stack:name}-${stack:stage}
      version: 1.35
      roleArn: arn:${aws:partition}:iam::${aws:account}:role/cluster
      resourcesVpcConfig:
        subnetIds: [subnet-0a, subnet-0b, subnet-0c]

  # A volume stays in its zone, so the autoscaler needs a group for each.
  Workers:
    type: AWS.EKS.Nodegroup
    forEach: ${var:zones}
    props:
      <<: *nodes
      subnets: ["${each:value}"]
      instanceTypes: ["${var:instanceType}"]
      scalingConfig: { minSize: 1, maxSize: "${var:maxSize}", desiredSize: 1 }
      labels: { zone: "${each:key}" }

  Gpu:
    type: AWS.EKS.Nodegroup
    when: ${var:gpu}
    props:
      <<: *nodes
      subnets: [subnet-0a]
      amiType: AL2023_x86_64_NVIDIA
      instanceTypes: [g6.xlarge]
      scalingConfig: { minSize: 0, maxSize: 4, desiredSize: 0 }
      taints: [{ key: nvidia.com/gpu, effect: NoSchedule }]

outputs:
  cluster: ${Cluster.name}
  firstGroup: ${Workers/a.nodegroupName}
