# The objects of docs/operator.md. An administrator writes the Account, and a team the Stack.
apiVersion: ekstep.dev/v1alpha1
kind: Account
metadata: { name: main }
spec:
  region: us-east-1
  namespaces: [default]
  allow: [eks]
---
apiVersion: ekstep.dev/v1alpha1
kind: Stack
metadata: { name: shop, namespace: default }
spec:
  account: main
  outputsSecret: shop-outputs
  stack: |
    resources:
      Workers:
        type: AWS.EKS.Nodegroup
        props:
          clusterName: demo
          nodeRole: arn:aws:iam::123456789012:role/node
          subnets: [subnet-0a, subnet-0b]
          instanceTypes: [m6i.large]
    outputs:
      group: ${Workers.nodegroupName}
