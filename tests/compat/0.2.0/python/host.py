"""A whole ekstep host. Usage: host.py COMPONENT VERB < CALL.json, as in docs/own-host.md."""

import json
import secrets
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from botocore import auth, exceptions
from botocore.awsrequest import AWSRequest
from botocore.httpsession import URLLib3Session
from botocore.session import Session
from wasmtime import Engine, Store
from wasmtime.component import Component, Linker, Record, Variant

# The services that a request may name. STS hands out credentials, so it is not among them.
APIS = json.loads(Path(__file__).with_name("services.json").read_text())["apis"]
SERVICES = {api["service"] for api in APIS} - {"sts"}
ENGINE, AWS, HTTP = Engine(), Session(), URLLib3Session(timeout=60)


def record(**fields: object) -> Record:
    """A WIT record, whose field names have dashes."""
    made = Record()
    vars(made).update({name.replace("_", "-"): value for name, value in fields.items()})
    return made


class Instance:
    """One sandbox. The linker is empty, because the component imports nothing."""

    def __init__(self, component: Component) -> None:
        self.store = Store(ENGINE)
        self.instance = Linker(ENGINE).instantiate(self.store, component)
        self.machine = component.get_export_index("ekstep:provider/machine@0.1.0")

    def call(self, name: str, *arguments: object) -> Any:
        index = self.instance.get_export_index(self.store, name, self.machine)
        function = index and self.instance.get_func(self.store, index)
        if not function:
            raise SystemExit(f"the component has no function `{name}`")
        return function(self.store, *arguments)

    def start(self, verb: str, subject: dict[str, str], given: Any) -> Any:
        """Gives the result of `check` and `diff`, and the operation of any other verb."""
        names = {name: subject.get(name, "") for name in ("kind", "stack", "stage", "id")}
        whom = record(**names, instance_id=subject.get("instanceId", ""))
        text = json.dumps(given)
        return self.call(verb, subject["kind"] if verb in ("check", "list") else whom, text)

    def advance(self, operation: object, now_ms: int, replies: list[object]) -> Any:
        return self.call("[method]operation.advance", operation, now_ms, replies)


def api_of(request: Any) -> Any:
    """Some APIs share a service name. A request tells them apart by its target or its version."""
    headers = {name.lower(): value for name, value in request.headers}
    target = headers.get("x-amz-target", "").rpartition(".")[0] or None
    apis = [api for api in APIS if api["service"] == request.service]
    spoken = [api for api in apis if api["targetPrefix"] == target]
    pairs = request.body.split(b"&")
    versioned = [api for api in spoken if f"Version={api['version']}".encode() in pairs]
    return (versioned or spoken or apis)[0]


@cache
def settings(client: str) -> Any:
    return AWS.create_client(client).meta


def send(request: Any) -> object:
    """Signs and sends once. Retrying is the component's decision."""
    if request.service not in SERVICES:
        return Variant("refused", f"this host has no connection for `{request.service}`")
    if not request.path.startswith("/"):
        return Variant("refused", "the path would run on into the host name")
    meta = settings((api := api_of(request))["client"])
    # A global service, such as IAM, is signed for one region of its partition.
    region = api["signingRegions"].get(meta.partition, meta.region_name)
    bucket = f"/{quote(request.scope, safe='')}" if request.scope else ""
    url, headers = meta.endpoint_url.rstrip("/") + bucket + request.path, dict(request.headers)
    signed = AWSRequest(request.method, url, headers, request.body)
    if not (keys := AWS.get_credentials()):
        return Variant("refused", "no AWS credentials were found")
    signer = auth.S3SigV4Auth if request.service == "s3" else auth.SigV4Auth
    signer(frozen := keys.get_frozen_credentials(), request.service, region).add_auth(signed)
    try:
        reply = HTTP.send(signed.prepare())
    except exceptions.BotoCoreError as error:
        left = not isinstance(error, exceptions.EndpointConnectionError)
        return Variant("no-reply" if left else "not-sent", str(error))
    # AWS quotes a request whose signature it rejects, session token and all.
    body = reply.content.replace(frozen.token.encode(), b"") if frozen.token else reply.content
    return record(status=reply.status_code, headers=list(reply.headers.items()), body=body)


def run(component: Component, verb: str, subject: dict[str, str], given: Any) -> Any:
    """Returns the result as JSON text, or a failure record."""
    instance = Instance(component)
    if verb in ("check", "diff"):
        return instance.start(verb, subject, given)
    operation = instance.start(verb, subject, {"nonce": secrets.token_hex(16), **given})
    replies: list[object] = []
    while True:
        step = instance.advance(operation, time.time_ns() // 1_000_000, replies)
        for note in step.notes:
            print(f"{note.level}: {note.text!r}", file=sys.stderr)
        if isinstance(step.next, list):
            replies = [send(request) for request in step.next]
        elif isinstance(step.next, int):
            replies = []
            time.sleep(step.next / 1000)
        else:
            return step.next


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    call = json.load(sys.stdin)
    loaded = Component.from_file(ENGINE, sys.argv[1])
    result = run(loaded, sys.argv[2], call["subject"], call.get("input", {}))
    if not isinstance(result, str):
        raise SystemExit(f"{result.code}: {result.message!r}")
    print(result)
