# A bucket with a generated name. The role `node` may read the objects in the folder `node`.
stack: artifacts
resources:
  Artifacts:
    type: AWS.S3.Bucket
    props:
      readers:
        node: [arn:aws:iam::123456789012:role/node]
outputs:
  bucket: ${Artifacts.name}
