# Give the output to Karpenter as its setting `interruptionQueue`.
stack: karpenter
resources:
  Interruptions:
    type: AWS.EKS.InterruptionQueue
    props: { name: karpenter-demo }
outputs:
  interruptionQueue: ${Interruptions.name}
