---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: accounts.ekstep.dev
spec:
  group: ekstep.dev
  names:
    categories:
    - ekstep
    kind: Account
    plural: accounts
    singular: account
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.region
      name: Region
      type: string
    - jsonPath: .spec.roleArn
      name: Role
      type: string
    - jsonPath: .spec.namespaces
      name: Namespaces
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Lets the stacks of some namespaces work in an AWS account and region.
        properties:
          spec:
            description: Who may work in an AWS account and region, and what they may do there.
            properties:
              allow:
                description: >-
                  The services, actions or prefixes that stacks may use, such as `eks` or
                  `ec2:Describe*`.
                items:
                  type: string
                type: array
              allowCluster:
                description: "The EKS clusters that they may touch. Default: all."
                items:
                  type: string
                nullable: true
                type: array
              allowIam:
                default: []
                description: "The paths, names or prefixes in IAM that they may write. Default: none."
                items:
                  pattern: ^[^*]+\*?$
                  type: string
                type: array
              allowKind:
                description: "The Kubernetes kinds that they may touch, by plural. Default: all."
                items:
                  type: string
                nullable: true
                type: array
              allowNamespace:
                description: "The namespaces that they may touch inside those clusters. Default: all."
                items:
                  type: string
                nullable: true
                type: array
              existingStacks:
                default: []
                description: The objects that take over a stack which was made under another name.
                items:
                  description: Gives one object the state and the resources of a stack that exists.
                  properties:
                    object:
                      description: The Stack object, as NAMESPACE/NAME.
                      pattern: ^[a-z0-9-]+/[a-z0-9.-]+$
                      type: string
                    stack:
                      description: The name in the stack's state and ownership tags.
                      minLength: 1
                      type: string
                    stage:
                      description: The stack's stage.
                      minLength: 1
                      type: string
                  required:
                  - object
                  - stack
                  - stage
                  type: object
                type: array
              externalId:
                description: What the role's trust policy asks for as `sts:ExternalId`.
                nullable: true
                type: string
              iamBoundary:
                description: The ARN of the permissions boundary that the roles which they write must have.
                nullable: true
                type: string
              namespaces:
                description: >-
                  The namespaces whose stacks may use it, each a name or a prefix that ends in
                  `*`.
                items:
                  type: string
                type: array
              region:
                description: The AWS region.
                pattern: ^[a-z0-9]+(-[a-z0-9]+)+$
                type: string
              roleArn:
                description: >-
                  The role to assume. Without one, stacks work with the operator's own AWS
                  credentials.
                nullable: true
                pattern: ^arn:[a-z-]+:iam::[0-9]{12}:role/.+$
                type: string
              state:
                description: "`s3://BUCKET/PREFIX`, to keep the states there. Default: Secrets in the operator's namespace."
                nullable: true
                pattern: ^s3://.+$
                type: string
              stateKmsKey:
                description: The KMS key of the states in S3.
                nullable: true
                type: string
            required:
            - allow
            - namespaces
            - region
            type: object
        required:
        - spec
        title: Account
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: stacks.ekstep.dev
spec:
  group: ekstep.dev
  names:
    categories:
    - ekstep
    kind: Stack
    plural: stacks
    singular: stack
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.account
      name: Account
      type: string
    - jsonPath: .status.resources
      name: Resources
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .status.pendingPlan.digest
      name: Pending
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An ekstep stack that is kept applied.
        properties:
          spec:
            description: A stack file, and how it is kept applied.
            properties:
              account:
                description: The name of the Account to work in.
                maxLength: 253
                pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                type: string
              approval:
                default: destructive
                description: Which plans wait until `approvedPlan` names them.
                enum:
                - auto
                - destructive
                - always
                type: string
              approvedPlan:
                description: >-
                  The digest of a plan that may be applied, copied from
                  `status.pendingPlan.digest`.
                nullable: true
                type: string
              deletionPolicy:
                default: retain
                description: What becomes of the cloud's resources when this object is deleted.
                enum:
                - retain
                - delete
                type: string
              dependsOn:
                default: []
                description: Stacks of this namespace that must be Ready first.
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                  type: string
                maxItems: 64
                type: array
              drift:
                default: correct
                description: Whether a change that was made outside the stack is undone, or only reported.
                enum:
                - correct
                - report
                type: string
              interval:
                default: 10m
                description: How often the cloud is compared with the stack, such as `30s` or `1h`.
                type: string
              outputsSecret:
                description: The name of a Secret in this namespace to write the outputs to.
                maxLength: 253
                nullable: true
                pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                type: string
              prune:
                default: false
                description: >-
                  Whether what has the stack's tags, but is in neither its file nor its state, is
                  deleted.
                type: boolean
              rollback:
                default: false
                description: Whether a cluster and its nodes may go back by one minor.
                type: boolean
              stack:
                description: >-
                  A stack file, as a mapping or as its text. Its `stack` defaults to this
                  object's name.
                x-kubernetes-preserve-unknown-fields: true
              stage:
                description: >-
                  The stage, as `--stage` would choose it. It cannot change once the stack has
                  been applied.
                nullable: true
                type: string
              suspend:
                default: false
                description: Stops all work on the stack, an apply that is under way included.
                type: boolean
              valuesFrom:
                default: []
                description: >-
                  Secrets and ConfigMaps of this namespace. Each key answers `${env:KEY}` and
                  `${file:KEY}`.
                items:
                  description: An object whose keys are values for the stack. A later one's key wins.
                  properties:
                    kind:
                      description: Its kind.
                      enum:
                      - Secret
                      - ConfigMap
                      type: string
                    name:
                      description: Its name.
                      maxLength: 253
                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      type: string
                    optional:
                      default: false
                      description: Whether it may be missing.
                      type: boolean
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 32
                type: array
              vars:
                default: {}
                description: Values for the file's `vars`, as `--var` would give them.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - account
            type: object
          status:
            default:
              observedGeneration: -1
            description: Where a stack stands.
            nullable: true
            properties:
              approvedRun:
                description: The approved plan whose apply has begun and not ended.
                nullable: true
                properties:
                  acts:
                    description: A digest for each thing that the plan showed.
                    items:
                      type: string
                    type: array
                  digest:
                    description: The digest that was approved.
                    type: string
                  wanted:
                    description: A digest of what the stack asked for.
                    type: string
                required:
                - acts
                - digest
                - wanted
                type: object
              conditions:
                description: Ready, Reconciling and Stalled.
                items:
                  description: One condition, in the form that Kubernetes' conventions give it.
                  properties:
                    lastTransitionTime:
                      description: When its status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, in a sentence.
                      type: string
                    observedGeneration:
                      description: The generation of the object that it is about.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: Ready, Reconciling or Stalled.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - observedGeneration
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failedAttempt:
                description: The apply that has stalled. The same is not applied again.
                nullable: true
                properties:
                  accountGeneration:
                    description: The generation of the Account.
                    format: int64
                    type: integer
                  problems:
                    description: Why it has failed.
                    items:
                      type: string
                    type: array
                  wanted:
                    description: A digest of what the stack asked for.
                    type: string
                required:
                - accountGeneration
                - problems
                - wanted
                type: object
              lastApply:
                description: The last apply that had anything to do.
                nullable: true
                properties:
                  result:
                    description: What it did, such as `2 created, 1 failed`.
                    type: string
                  time:
                    description: When it ended.
                    format: date-time
                    type: string
                required:
                - result
                - time
                type: object
              lastHandledRequest:
                description: The last value of the annotation ekstep.dev/request that has been acted on.
                nullable: true
                type: string
              observedGeneration:
                description: The generation of the object that the rest of the status is about.
                format: int64
                type: integer
              pendingPlan:
                description: The plan that waits for its approval.
                nullable: true
                properties:
                  digest:
                    description: Copy this to `spec.approvedPlan` to approve the plan.
                    type: string
                  text:
                    description: The plan, as `ekstep plan` prints it.
                    type: string
                required:
                - digest
                - text
                type: object
              problems:
                description: Everything that keeps the stack from being applied.
                items:
                  type: string
                type: array
              resources:
                description: How many resources the state holds.
                format: int64
                nullable: true
                type: integer
              state:
                description: Where the stack's state is.
                nullable: true
                properties:
                  location:
                    description: The value for `--state`.
                    type: string
                  stack:
                    description: The value for `--stack`, which is also the name in the ownership tags.
                    type: string
                  stage:
                    description: The value for `--stage`.
                    type: string
                required:
                - location
                - stack
                - stage
                type: object
              usesOutputsOf:
                description: The stacks whose outputs it uses.
                items:
                  type: string
                type: array
              warnings:
                description: What else the last plan had to say.
                items:
                  type: string
                type: array
            required:
            - observedGeneration
            type: object
        required:
        - spec
        title: Stack
        type: object
    served: true
    storage: true
    subresources:
      status: {}
