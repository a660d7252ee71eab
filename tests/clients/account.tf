# What a cluster stands on. `later` changes each resource that can change.
variable "later" {
  type = bool
}

data "aws_availability_zones" "all" {}

locals {
  tags = var.later ? { round = "two" } : { round = "one", old = "yes" }
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = var.later ? "s3:Get*" : "s3:List*", Resource = "*" }]
  })
}

resource "aws_vpc" "it" {
  cidr_block           = "10.0.0.0/16"
  enable_dns_hostnames = true
  tags                 = local.tags
}

resource "aws_subnet" "it" {
  count                   = 2
  vpc_id                  = aws_vpc.it.id
  cidr_block              = "10.0.${count.index}.0/24"
  availability_zone       = data.aws_availability_zones.all.names[count.index]
  map_public_ip_on_launch = var.later
}

resource "aws_internet_gateway" "it" {
  vpc_id = aws_vpc.it.id
}

resource "aws_eip" "it" {
  domain = "vpc"
}

resource "aws_nat_gateway" "it" {
  allocation_id = aws_eip.it.id
  subnet_id     = aws_subnet.it[0].id
  depends_on    = [aws_internet_gateway.it]
}

resource "aws_route_table" "it" {
  vpc_id = aws_vpc.it.id
}

resource "aws_route" "it" {
  route_table_id         = aws_route_table.it.id
  destination_cidr_block = "0.0.0.0/0"
  nat_gateway_id         = aws_nat_gateway.it.id
}

resource "aws_route_table_association" "it" {
  route_table_id = aws_route_table.it.id
  subnet_id      = aws_subnet.it[1].id
}

resource "aws_security_group" "it" {
  name   = "nodes"
  vpc_id = aws_vpc.it.id

  ingress {
    protocol    = "tcp"
    from_port   = 443
    to_port     = var.later ? 444 : 443
    cidr_blocks = ["10.0.0.0/8"]
  }
}

resource "aws_vpc_endpoint" "it" {
  vpc_id              = aws_vpc.it.id
  service_name        = "com.amazonaws.us-east-1.sts"
  vpc_endpoint_type   = "Interface"
  subnet_ids          = aws_subnet.it[*].id
  security_group_ids  = [aws_security_group.it.id]
  private_dns_enabled = true
}

resource "aws_launch_template" "it" {
  name                   = "nodes"
  vpc_security_group_ids = [aws_security_group.it.id]

  block_device_mappings {
    device_name = "/dev/xvda"
    ebs {
      volume_size = var.later ? 90 : 80
    }
  }
}

resource "aws_iam_role" "it" {
  name = "node"
  path = "/shop/"
  tags = local.tags
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_policy" "it" {
  name   = "own"
  policy = local.policy
}

resource "aws_iam_role_policy" "it" {
  name   = "inline"
  role   = aws_iam_role.it.name
  policy = local.policy
}

resource "aws_iam_role_policy_attachment" "it" {
  role       = aws_iam_role.it.name
  policy_arn = aws_iam_policy.it.arn
}

resource "aws_iam_instance_profile" "it" {
  name = "node"
  role = aws_iam_role.it.name
}

resource "aws_iam_openid_connect_provider" "it" {
  url            = "https://issuer.example.com"
  client_id_list = [var.later ? "vault" : "sts.amazonaws.com"]
}

resource "aws_kms_key" "it" {
  enable_key_rotation = true
  description         = var.later ? "two" : "one"
}

resource "aws_kms_alias" "it" {
  name          = "alias/shop"
  target_key_id = aws_kms_key.it.id
}

resource "aws_cloudwatch_log_group" "it" {
  name              = "/shop"
  retention_in_days = var.later ? 7 : 30
  tags              = local.tags
}

resource "aws_sqs_queue" "it" {
  name                      = "shop"
  message_retention_seconds = 300
  tags                      = local.tags
}

resource "aws_cloudwatch_event_rule" "it" {
  name          = "health"
  event_pattern = jsonencode({ source = [var.later ? "aws.ec2" : "aws.health"] })
}

resource "aws_cloudwatch_event_target" "it" {
  rule = aws_cloudwatch_event_rule.it.name
  arn  = aws_sqs_queue.it.arn
}
