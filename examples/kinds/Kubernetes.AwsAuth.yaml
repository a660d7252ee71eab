# Puts the role `developers` into a Kubernetes group of the cluster `demo`.
stack: aws-auth
clusters:
  main: { eks: demo }
resources:
  Access:
    type: Kubernetes.AwsAuth
    props:
      cluster: main
      roles:
        arn:aws:iam::123456789012:role/developers:
          username: developer
          groups: [developers]
