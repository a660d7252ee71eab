# Two groups in a new network. The internet can reach `web`, and only `web` can reach `db`.
stack: firewall
resources:
  Groups:
    type: AWS.EC2.SecurityGroups
    props:
      vpcId: ${Network.vpcId}
      groups:
        web:
          ingress: [{ port: 443, cidrs: [0.0.0.0/0] }]
        db:
          ingress: [{ port: 5432, groups: [web] }]
  Network:
    type: AWS.EC2.Network
    props: { zoneCount: 2, natGateways: none }
outputs:
  dbGroup: ${Groups.groupIds.db}
