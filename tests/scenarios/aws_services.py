"""Prints host-harness/src/aws/services.json from botocore's data. `./x bless` runs this."""

import json
import re

from botocore.endpoint_provider import EndpointProvider
from botocore.exceptions import EndpointResolutionError
from botocore.loaders import Loader

LOADER = Loader()
PARTITIONS = LOADER.load_data("partitions")
# Of two APIs with one signing name, the first is the default.
CLIENTS = [
    "autoscaling",
    "ec2",
    "eks",
    "elbv2",
    "elb",
    "events",
    "iam",
    "kms",
    "logs",
    "s3",
    "secretsmanager",
    "sqs",
    "ssm",
    "sts",
]
VARIANTS = {
    "plain": (False, False),
    "fips": (True, False),
    "dualStack": (False, True),
    "fipsDualStack": (True, True),
}
# Under these paths, a host's grants can tell which cluster a request is about, or it is about none.
EKS_PATHS = ("addons", "cluster-versions", "clusters", "tags")
# Many S3 operations differ only by their headers, so a host takes just these. Each has the IAM
# action that authorises it.
S3_ACTIONS = {
    "CreateBucket": "CreateBucket",
    "DeleteBucket": "DeleteBucket",
    "DeleteObject": "DeleteObject",
    "GetBucketPolicy": "GetBucketPolicy",
    "GetBucketTagging": "GetBucketTagging",
    "GetObjectTagging": "GetObjectTagging",
    "ListBuckets": "ListAllMyBuckets",
    "PutBucketPolicy": "PutBucketPolicy",
    "PutBucketTagging": "PutBucketTagging",
    "PutObject": "PutObject",
    "PutObjectTagging": "PutObjectTagging",
}


def host_names(rules, region):
    """The host name of each variant that the region has, with `{region}` in place of its name."""
    names = {}
    for variant, (fips, dual_stack) in VARIANTS.items():
        try:
            url = rules.resolve_endpoint(Region=region, UseFIPS=fips, UseDualStack=dual_stack).url
        except EndpointResolutionError:
            continue
        names[variant] = url.removeprefix("https://").replace(region, "{region}")
    return names


def regions(partition):
    return [name for name in partition["regions"] if not name.endswith("-global")]


def future_region(partition):
    """No rule names a region that does not exist yet, so it shows what the partition does."""
    return re.sub(r"\d+$", "99", regions(partition)[0])


def hosts(rules):
    """The host names by partition, and by region for the regions that differ from theirs."""
    table = {}
    for partition in PARTITIONS["partitions"]:
        usual = table[partition["id"]] = host_names(rules, future_region(partition))
        for region in regions(partition):
            names = host_names(rules, region)
            if filled(names, region) != filled(usual, region):
                table[region] = names
    return table


def filled(names, region):
    return {variant: name.replace("{region}", region) for variant, name in names.items()}


def signing_regions(rules):
    """The region that a global service is signed for, by partition."""
    table = {}
    for partition in PARTITIONS["partitions"]:
        region = future_region(partition)
        endpoint = rules.resolve_endpoint(Region=region, UseFIPS=False, UseDualStack=False)
        for scheme in endpoint.properties.get("authSchemes", []):
            if scheme.get("signingRegion", region) != region:
                table[partition["id"]] = scheme["signingRegion"]
    return table


def routes(client, operations):
    """The action of each method and path, for an API that does not name it in the request."""
    if client == "eks":
        actions = {
            name: name
            for name, operation in operations.items()
            if operation["http"]["requestUri"].split("/")[1] in EKS_PATHS
        }
    else:
        actions = S3_ACTIONS if client == "s3" else {}
    table = {}
    for name, action in actions.items():
        http = operations[name]["http"]
        route = http["method"] + " " + re.sub(r"\{.*?\}", "*", http["requestUri"])
        assert route not in table, f"{name} and {table[route]} have one route"
        table[route] = action
    return dict(sorted(table.items()))


def api(client):
    model = LOADER.load_service_model(client, "service-2")
    metadata = model["metadata"]
    rules = EndpointProvider(LOADER.load_service_model(client, "endpoint-rule-set-1"), PARTITIONS)
    return {
        "service": metadata.get("signingName", metadata["endpointPrefix"]),
        "client": client,
        "id": metadata["serviceId"],
        "version": metadata["apiVersion"],
        "protocol": metadata["protocol"],
        "targetPrefix": metadata.get("targetPrefix"),
        "jsonVersion": metadata.get("jsonVersion") if metadata["protocol"] == "json" else None,
        "signingRegions": signing_regions(rules),
        "hosts": hosts(rules),
        "routes": routes(client, model["operations"]),
    }


text = json.dumps(
    {
        "partitions": {it["id"]: it["regionRegex"] for it in PARTITIONS["partitions"]},
        "apis": [api(client) for client in CLIENTS],
    },
    indent=2,
)
# The host names of a partition read best on one line.
print(re.sub(r'\{\s+"plain"[^\]]*?"\s+\}(?=,?\n)', lambda it: " ".join(it[0].split()), text))
