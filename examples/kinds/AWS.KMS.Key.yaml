# A key for a cluster's Secrets. Give its ARN to the cluster's `encryptionConfig`.
stack: keys
resources:
  Key:
    type: AWS.KMS.Key
    props:
      alias: alias/eks/shop
      description: Encrypts the Secrets of the cluster shop
outputs:
  keyArn: ${Key.arn}
