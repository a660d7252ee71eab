# Makes the VPC CNI of the cluster `demo` an add-on, and turns prefix delegation on.
stack: addons
resources:
  VpcCni:
    type: AWS.EKS.Addon
    props:
      clusterName: demo
      addonName: vpc-cni
      addonVersion: default # Follows EKS's default for the cluster's version.
      resolveConflictsOnCreate: OVERWRITE # Takes over the CNI that the cluster came with.
      configurationValues:
        env: { ENABLE_PREFIX_DELEGATION: "true" }
