"""Checks the simulator's replies against botocore's API models.

Reads a JSON list of [service, action, status, body], and prints what strays.
"""

import json
import sys
from xml.etree.ElementTree import fromstring

from botocore.session import Session

SESSION = Session()
SCALARS = {"boolean": bool, "integer": int, "long": int, "string": str, "timestamp": int | float}


def of_json(value, shape, path):
    if shape.type_name == "structure":
        yield from (f"{path} lacks {it}" for it in shape.required_members if it not in value)
        for key, member in value.items():
            if key in shape.members:
                yield from of_json(member, shape.members[key], f"{path}.{key}")
            else:
                yield f"{path} has no {key}"
    elif shape.type_name == "list":
        for item in value:
            yield from of_json(item, shape.member, f"{path}[]")
    elif shape.type_name == "map":
        for member in value.values():
            yield from of_json(member, shape.value, f"{path}[]")
    elif not isinstance(value, SCALARS[shape.type_name]):
        yield f"{path} is not a {shape.type_name}"
    elif getattr(shape, "enum", None) and value not in shape.enum:
        yield f"{path} cannot be {value}"


def name_of(element):
    return element.tag.rpartition("}")[2]


def spellings(shape):
    """EC2's guide shows states that its model lacks, and every client goes by the guide."""
    if shape.name == "State":
        return [state[0].lower() + state[1:] for state in shape.enum]
    return ["available", *shape.enum] if shape.name == "AttachmentStatus" else shape.enum


def of_xml(element, shape, path):
    text = element.text or ""
    if shape.type_name == "structure":
        members = {it.serialization.get("name", key): it for key, it in shape.members.items()}
        present = {name_of(child): child for child in element if name_of(child) != "requestId"}
        yield from (f"{path} lacks {it}" for it in shape.required_members if it not in present)
        for key, child in present.items():
            if key in members:
                yield from of_xml(child, members[key], f"{path}.{key}")
            else:
                yield f"{path} has no {key}"
    elif shape.type_name == "list":
        for child in element:
            if name_of(child) != shape.member.serialization.get("name", "member"):
                yield f"{path} has an item called {name_of(child)}"
            yield from of_xml(child, shape.member, f"{path}[]")
    elif (
        len(element)
        or (shape.type_name == "boolean" and text not in ("true", "false"))
        or (shape.type_name in ("integer", "long") and not text.lstrip("-").isdigit())
        or (getattr(shape, "enum", None) and text not in spellings(shape))
    ):
        yield f"{path} cannot be `{text}`"


def strays(service, action, status, body):
    model = SESSION.get_service_model(service)
    shape = model.operation_model(action).output_shape
    is_json = not body.startswith("<")
    # EC2's model has no errors.
    if status != 200 and service != "ec2":
        known = {name for it in model.error_shapes for name in (it.name, it.error_code)}
        xml_code = body.partition("<Code>")[2].partition("<")[0]
        code = json.loads(body)["__type"].rpartition("#")[2] if is_json else xml_code
        if code not in known:
            yield f"{action} has no error {code}"
    elif status == 200 and shape and is_json:
        yield from of_json(json.loads(body), shape, action)
    elif status == 200 and shape:
        root = fromstring(body)
        wrapper = shape.serialization.get("resultWrapper")
        result = next(it for it in root if name_of(it) == wrapper) if wrapper else root
        yield from of_xml(result, shape, action)


for fault in sorted({fault for reply in json.load(sys.stdin) for fault in strays(*reply)}):
    print(fault)
