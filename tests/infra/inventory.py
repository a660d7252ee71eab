"""Prints how many objects of each type the emulator holds, as boto3 sees it."""

import json

import boto3
import jmespath

LISTS = """
ec2 describe_vpcs Vpcs
ec2 describe_subnets Subnets
ec2 describe_route_tables RouteTables
ec2 describe_internet_gateways InternetGateways
ec2 describe_egress_only_internet_gateways EgressOnlyInternetGateways
ec2 describe_addresses Addresses
ec2 describe_nat_gateways NatGateways[?State!='deleted']
ec2 describe_vpc_endpoints VpcEndpoints[?State!='deleted']
ec2 describe_security_groups SecurityGroups[?GroupName!='default']
ec2 describe_launch_templates LaunchTemplates
ec2 describe_instances Reservations[].Instances[]|[?State.Name!='terminated']
autoscaling describe_auto_scaling_groups AutoScalingGroups
elb describe_load_balancers LoadBalancerDescriptions
elbv2 describe_load_balancers LoadBalancers
elbv2 describe_target_groups TargetGroups
s3 list_buckets Buckets
secretsmanager list_secrets SecretList
ssm describe_parameters Parameters[?starts_with(Name,'/ekstep')]
eks list_clusters clusters
iam list_roles Roles
iam list_instance_profiles InstanceProfiles
iam list_open_id_connect_providers OpenIDConnectProviderList
kms list_aliases Aliases[?!starts_with(AliasName,'alias/aws/')]
logs describe_log_groups logGroups
sqs list_queues QueueUrls
events list_rules Rules
"""

if __name__ == "__main__":
    counts = {}
    for line in LISTS.strip().splitlines():
        service, operation, query = line.split()
        reply = getattr(boto3.client(service, "us-east-1"), operation)()
        counts[f"{service} {query.split('[')[0]}"] = len(jmespath.search(query, reply) or [])
    print(json.dumps(counts))
