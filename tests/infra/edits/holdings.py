"""Prints the EC2 objects, groups and balancers that the emulator holds, and what each of them uses."""

import json

import boto3

ec2, scaling, elb = (boto3.client(it, "us-east-1") for it in ("ec2", "autoscaling", "elbv2"))
found = {}


def add(key, tags, uses, name=None):
    tags = {it["Key"]: it["Value"] for it in tags}
    if "ekstep::id" in tags:
        found[key] = {
            "owner": tags["ekstep::id"],
            "name": name or tags["ekstep::name"],
            "uses": uses,
        }


for it in ec2.describe_vpcs()["Vpcs"]:
    add(it["VpcId"], it.get("Tags", []), [])
for it in ec2.describe_subnets()["Subnets"]:
    add(it["SubnetId"], it.get("Tags", []), [it["VpcId"]])
for it in ec2.describe_security_groups()["SecurityGroups"]:
    add(it["GroupId"], it.get("Tags", []), [it["VpcId"]])
for reservation in ec2.describe_instances()["Reservations"]:
    for it in reservation["Instances"]:
        if it["State"]["Name"] != "terminated":
            groups = [group["GroupId"] for group in it["NetworkInterfaces"][0]["Groups"]]
            add(it["InstanceId"], it.get("Tags", []), [it["SubnetId"], *groups])
for it in ec2.describe_launch_templates()["LaunchTemplates"]:
    key = it["LaunchTemplateId"]
    tags = ec2.describe_tags(Filters=[{"Name": "resource-id", "Values": [key]}])["Tags"]
    versions = ec2.describe_launch_template_versions(LaunchTemplateId=key)["LaunchTemplateVersions"]
    groups = versions[-1]["LaunchTemplateData"]["SecurityGroupIds"]
    add(key, tags or it["Tags"], groups, it["LaunchTemplateName"])
for it in scaling.describe_auto_scaling_groups()["AutoScalingGroups"]:
    uses = [it["LaunchTemplate"]["LaunchTemplateId"], *it["VPCZoneIdentifier"].split(",")]
    add(it["AutoScalingGroupARN"], it["Tags"], uses, it["AutoScalingGroupName"])
for it in elb.describe_load_balancers()["LoadBalancers"]:
    key = it["LoadBalancerArn"]
    tags = elb.describe_tags(ResourceArns=[key])["TagDescriptions"][0]["Tags"]
    subnets = [zone["SubnetId"] for zone in it["AvailabilityZones"]]
    add(key, tags, subnets + it["SecurityGroups"], it["LoadBalancerName"])
print(json.dumps(found))
