# Lets people sign in to the cluster `demo` through the company's OpenID Connect issuer.
stack: sign-in
resources:
  Company:
    type: AWS.EKS.IdentityProviderConfig
    props:
      clusterName: demo
      identityProviderConfigName: company
      issuerUrl: https://login.example.com
      clientId: kubernetes
      usernameClaim: email
      groupsClaim: groups
      groupsPrefix: "company:"
