# A launch template whose machines fetch their cloud-config from Secrets Manager at boot.
stack: bootstrap
resources:
  Join:
    type: AWS.EC2.BootstrapData
    props:
      deleteAfterBoot: false # Every machine of the template needs the content.
      # Real content holds a secret, so give it as ${file:PATH} or ${env:NAME}.
      content: |
        #cloud-config
        runcmd:
          - kubeadm join api.example.com:6443 --config /etc/kubeadm/join.yaml
  Template:
    type: AWS.EC2.LaunchTemplate
    props:
      imageId: ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64
      instanceType: m6i.large
      iamInstanceProfile: ${NodeRole.instanceProfileName}
      userData: ${Join.userData}
  NodeRole:
    type: AWS.IAM.Role
    props:
      preset: node
      instanceProfile: true
      inlinePolicies:
        bootstrap:
          Statement:
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: arn:aws:secretsmanager:${aws:region}:${aws:account}:secret:${Join.location}*
