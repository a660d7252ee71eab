# hashicorp/aws makes the cluster, and ekstep runs its nodes and an add-on.
terraform {
  required_providers {
    aws    = { source = "hashicorp/aws" }
    ekstep = { source = "ekstep/ekstep" }
  }
}

locals {
  subnets = ["subnet-0a", "subnet-0b"]
}

resource "aws_eks_cluster" "main" {
  name     = "shop"
  role_arn = "arn:aws:iam::123456789012:role/cluster"
  version  = "1.35"

  vpc_config {
    subnet_ids = local.subnets
  }
}

resource "ekstep_eks_nodegroup" "workers" {
  logical_id     = "workers"
  cluster_name   = aws_eks_cluster.main.name
  version        = aws_eks_cluster.main.version
  node_role      = "arn:aws:iam::123456789012:role/node"
  subnets        = local.subnets
  instance_types = ["m6i.large"]
  scaling_config = { min_size = 1, max_size = 5, desired_size = 2 }

  lifecycle {
    create_before_destroy = true
  }
}

resource "ekstep_eks_addon" "coredns" {
  cluster_name         = ekstep_eks_nodegroup.workers.cluster_name
  addon_name           = "coredns"
  configuration_values = { replicaCount = 3 }
}

output "auto_scaling_groups" {
  value = ekstep_eks_nodegroup.workers.auto_scaling_group_names
}
