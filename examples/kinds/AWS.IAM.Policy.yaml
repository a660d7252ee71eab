# A policy that allows reading one bucket, and a role that has the policy.
stack: policies
resources:
  ReadImages:
    type: AWS.IAM.Policy
    props:
      description: Reads the shop's images
      document:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:GetObject
            Resource: arn:aws:s3:::shop-images/*
  WebRole:
    type: AWS.IAM.Role
    props:
      preset: podIdentity
      managedPolicyArns: ["${ReadImages.arn}"]
