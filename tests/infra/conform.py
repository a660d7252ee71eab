"""Checks requests against botocore's API models, because emulators forgive what AWS would not.

Reads a JSON list of [service, action, body], and prints what strays.
"""

import json
import sys
from urllib.parse import parse_qsl

from botocore.session import Session

SESSION = Session()


def model(service, body):
    if service == "elasticloadbalancing":
        service = "elb" if "Version=2012-06-01" in body else "elbv2"
    return SESSION.get_service_model(service)


def spelling(name, shape, protocol):
    if protocol == "json":
        return name
    if protocol == "ec2":
        given = shape.serialization.get("queryName") or shape.serialization.get("name", name)
        return given[0].upper() + given[1:]
    return shape.serialization.get("name", name)


def unflatten(body):
    tree = {}
    for name, value in parse_qsl(body, keep_blank_values=True)[2:]:
        *parents, last = name.split(".")
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[last] = value
    return tree


def strays(value, shape, protocol, path):
    if shape.type_name == "structure":
        members = {spelling(n, s, protocol): (n, s) for n, s in shape.members.items()}
        for key, (name, _) in members.items():
            if name in shape.required_members and key not in value:
                yield f"{path} lacks {key}"
        for key, member in value.items():
            if key in members:
                yield from strays(member, members[key][1], protocol, f"{path}.{key}")
            else:
                yield f"{path} has no {key}"
    elif shape.type_name == "list":
        if protocol == "query" and value:
            value = value["member"]
        for item in value.values() if isinstance(value, dict) else value:
            yield from strays(item, shape.member, protocol, f"{path}[]")
    elif shape.type_name == "map":
        for member in value.values():
            yield from strays(member, shape.value, protocol, f"{path}[]")
    elif getattr(shape, "enum", None) and value not in shape.enum:
        yield f"{path} cannot be {value}"
    elif isinstance(value, dict | list) or (shape.type_name == "integer" and not is_whole(value)):
        yield f"{path} is not a {shape.type_name}"


def is_whole(value):
    return str(value).lstrip("-").isdigit()


for service, action, body in json.load(sys.stdin):
    found = model(service, body)
    protocol = "json" if body.startswith("{") else "ec2" if service == "ec2" else "query"
    request = json.loads(body) if protocol == "json" else unflatten(body)
    for fault in strays(request, found.operation_model(action).input_shape, protocol, action):
        print(fault)
