resource "ekstep_eks_nodegroup" "it" {
  cluster_name   = "demo"
  node_role      = "arn:aws:iam::123456789012:role/node"
  subnets        = ["subnet-0a", "subnet-0b"]
  scaling_config = { min_size = 1, max_size = 9, desired_size = 2 }
}
resource "ekstep_eks_addon" "cni" {
  cluster_name         = "demo"
  addon_name           = "vpc-cni"
  configuration_values = { env = { WARM_IP_TARGET = "5" } }
}
