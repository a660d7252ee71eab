image:
  # No image is published. Build the repository's Dockerfile, and name yours here.
  repository: ekstep-operator
  # Default: the chart's appVersion.
  tag: ""
  pullSecrets: []

# For each shard. One replica leads, and the others stand by.
replicas: 2

# One more deployment for each of these values of the label ekstep.dev/shard.
# The stacks without that label always have a deployment.
shards: []

# The namespaces in which the operator may read Secrets and ConfigMaps for `valuesFrom`, and write
# an `outputsSecret`. Each must exist. ["*"] means all. A stack that uses neither needs no entry.
tenantNamespaces: []

serviceAccount:
  # Such as eks.amazonaws.com/role-arn.
  annotations: {}

# The address for metrics and probes. In a cluster with IPv6, use "[::]".
listen: 0.0.0.0

# Further flags of `ekstep-operator run`.
args: []
env: []

resources:
  requests: { cpu: 100m, memory: 128Mi }
  limits: { memory: 512Mi }

# An init container compiles the component, which takes more memory than a small fleet does.
compileResources:
  requests: { cpu: 100m, memory: 128Mi }
  limits: { memory: 512Mi }

podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
