# A VPC with a public and a private subnet in each of three zones, and one NAT gateway.
stack: network
resources:
  Network:
    type: AWS.EC2.Network
    props:
      cidrBlock: 10.20.0.0/16
      zoneCount: 3
      natGateways: single
      s3Endpoint: true
outputs:
  vpc: ${Network.vpcId}
  privateSubnets: ${Network.privateSubnetIds}
