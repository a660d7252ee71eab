"""Judges requests by a policy as IAM would, because emulators allow everything.

Reads a JSON list of runs, each with the `statements` that it may use and its `requests`, and prints
every action and ARN that a request needs and no statement allows.
"""

import json
import sys
from fnmatch import fnmatchcase
from urllib.parse import parse_qsl, unquote

REGION, ACCOUNT = "us-east-1", "123456789012"


def arn(service, resource, region=REGION, account=ACCOUNT):
    return f"arn:aws:{service}:{region}:{account}:{resource}"


def iam(resource):
    return arn("iam", resource, region="")


def service_role(service):
    return "iam:CreateServiceLinkedRole", iam(f"role/aws-service-role/{service}.amazonaws.com/Role")


def values(form, *endings):
    return [value for name, value in form.items() if name.endswith(endings)]


def ec2(action, form):
    # The prefix of an id stands in for its type, and what is being created has no id yet.
    ids = [value for name, value in form.items() if name.rstrip(".0123456789").endswith("Id")]
    for touched in ids or ["new-object"]:
        yield action, arn("ec2", f"{touched.split('-')[0]}/{touched}")
    for created in values(form, ".ResourceType"):
        yield "ec2:CreateTags", arn("ec2", f"{created}/new")
    for profile in values(form, "IamInstanceProfile.Name", "IamInstanceProfile.Arn"):
        yield "iam:PassRole", iam(f"role/{profile.split('/')[-1]}")
    if action == "ec2:RunInstances":
        if "spot" in values(form, "MarketType"):
            yield service_role("spot")
        for key in values(form, "KmsKeyId"):
            yield "kms:CreateGrant", key


def autoscaling(action, form):
    for name in values(form, "AutoScalingGroupName", ".ResourceId"):
        yield action, arn("autoscaling", f"autoScalingGroup:uuid:autoScalingGroupName/{name}")
    for template in values(form, "LaunchTemplateId"):
        yield "ec2:RunInstances", arn("ec2", f"launch-template/{template}")
    if action.endswith("CreateAutoScalingGroup"):
        yield service_role("autoscaling")


def elasticloadbalancing(action, form):
    names = values(form, "Name", "LoadBalancerNames.member.1")
    touched = [arn("elasticloadbalancing", f"loadbalancer/{name}") for name in names]
    touched += [value for value in form.values() if value.startswith("arn:aws:elasticload")]
    for each in touched:
        yield action, each
        if "Create" in action and "Tags.member.1.Key" in form:
            yield "elasticloadbalancing:AddTags", each
    if action.endswith("CreateLoadBalancer"):
        yield service_role("elasticloadbalancing")


def secretsmanager(action, body):
    # A secret's ARN ends in six random characters.
    secret = arn("secretsmanager", f"secret:{body.get('SecretId') or body['Name']}-a1B2c3")
    yield action, secret
    if body.get("Tags"):
        yield "secretsmanager:TagResource", secret


def ssm(action, body):
    # What follows a colon selects a version.
    name = (body.get("ResourceId") or body["Name"]).split(":")[0].lstrip("/")
    parameter = arn("ssm", f"parameter/{name}", account="" if name.startswith("aws/") else ACCOUNT)
    yield action, parameter
    if body.get("Tags"):
        yield "ssm:AddTagsToResource", parameter


def s3(action, request):
    bucket = f"arn:aws:s3:::{request['scope']}"
    key = unquote(request["path"].split("?")[0][1:])
    yield action, f"{bucket}/{key}" if key else bucket
    if action == "s3:CreateBucket" and "<Tags>" in request["body"]:
        yield "s3:TagResource", bucket
    if "x-amz-tagging" in dict(request["headers"]):
        yield "s3:PutObjectTagging", f"{bucket}/{key}"
    # S3 admits that a key is missing only to a caller who may list the bucket.
    if key and request["status"] == 404:
        yield "s3:ListBucket", bucket


def needs(request):
    """Each action and ARN that IAM is asked about."""
    action = request["action"]
    service, operation = action.split(":")
    by_form = {it.__name__: it for it in (ec2, autoscaling, elasticloadbalancing)}
    by_json = {it.__name__: it for it in (secretsmanager, ssm)}
    # These take no resource, so only `*` allows them.
    if service in by_form and operation.startswith("Describe"):
        return [(action, "*")]
    if action in ("s3:ListAllMyBuckets", "eks:ListClusters"):
        return [(action, "*")]
    if service in by_form:
        return list(by_form[service](action, dict(parse_qsl(request["body"]))))
    if service in by_json:
        return list(by_json[service](action, json.loads(request["body"])))
    if service == "eks":
        return [(action, arn("eks", f"cluster/{request['path'].split('/')[2]}"))]
    return list(s3(action, request))


def allows(statement, action, touched):
    return any(fnmatchcase(action, it) for it in statement["Action"]) and any(
        fnmatchcase(touched, it) for it in statement["Resource"]
    )


denied = set()
for run in json.load(sys.stdin):
    for request in run["requests"]:
        needed = needs(request)
        assert request["action"] in dict(needed), f"no ARN is known for {request}"
        for action, touched in needed:
            if not any(allows(it, action, touched) for it in run["statements"]):
                denied.add(f"{action} on {touched}")
for line in sorted(denied):
    print(line)
