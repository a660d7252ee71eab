# An internal network load balancer for a Kubernetes API server, in a new network.
stack: api
resources:
  Api:
    type: AWS.ELB.LoadBalancer
    props:
      scheme: internal
      subnets: ${Network.privateSubnetIds}
      listeners:
        - port: 443
          targetPort: 6443
          healthCheck: { protocol: HTTPS, path: /readyz }
  Network:
    type: AWS.EC2.Network
    props: { zoneCount: 2, natGateways: none }
outputs:
  address: ${Api.dnsName}
  targetGroups: ${Api.targetGroupArns} # For an instance or an Auto Scaling group.
