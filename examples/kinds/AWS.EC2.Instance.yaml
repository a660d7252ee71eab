# A bastion in a new network, which one office can reach over SSH.
stack: bastion
resources:
  Bastion:
    type: AWS.EC2.Instance
    props:
      subnetId: ${Network.publicSubnetIds[0]}
      bastion: { allowedCidrs: [203.0.113.0/24] }
      keyName: ops # An EC2 key pair that exists already.
  Network:
    type: AWS.EC2.Network
    props: { zoneCount: 2, natGateways: none }
outputs:
  address: ${Bastion.publicIpAddress}
