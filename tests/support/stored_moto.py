"""Keeps moto's cloud in a file, which moto itself cannot do.

The file lists the writes that moto has accepted, and a new moto is given them again. moto's random
numbers are seeded before each write, so every object gets the id that it had the first time.
"""

import json
import re
import threading
from pathlib import Path

from moto.moto_api._internal import mock_random
from werkzeug.test import Client
from werkzeug.wrappers import Request, Response

# The other headers belong to one connection or one signature.
KEPT_HEADERS = ("content-type", "x-amz-checksum", "x-amz-server-side", "x-amz-ta")


def send(app, call):
    """moto reads only the scope of a signature."""
    scope = f"dummy-key/20260101/us-east-1/{call['service']}/aws4_request"
    signature = f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0"
    return Client(app).open(
        call["path"],
        base_url="http://127.0.0.1",
        method=call["method"],
        headers={**call["headers"], "authorization": signature},
        data=call["body"].encode("latin-1"),
    )


def describe(request):
    headers = {name.lower(): value for name, value in request.headers}
    return {
        "service": headers["authorization"].split("/")[3],
        "method": request.method,
        "path": request.environ["RAW_URI"],
        "headers": {name: headers[name] for name in headers if name.startswith(KEPT_HEADERS)},
        "body": request.get_data().decode("latin-1"),
    }


def is_write(call):
    action = call["headers"].get("x-amz-target", call["body"])
    is_read = re.search(r"(^Action=|^\w+\.)(Describe|Get|List)", action)
    return call["method"] not in ("GET", "HEAD") and not is_read


class Stored:
    """A WSGI application in front of moto's."""

    def __init__(self, moto, file):
        self.moto = moto
        self.file = Path(file)
        self.writes = 0
        self.lock = threading.Lock()
        self.file.touch()
        for line in self.file.read_text().splitlines():
            reply = self.carry_out(json.loads(line))
            assert reply.status_code < 300, f"moto no longer accepts {line}: {reply.text}"
            self.writes += 1

    def carry_out(self, call):
        mock_random.seed(self.writes)
        return send(self.moto, call)

    def __call__(self, environ, start_response):
        call = describe(Request(environ))
        with self.lock:
            reply = self.carry_out(call)
            if is_write(call) and reply.status_code < 300:
                self.writes += 1
                with self.file.open("a") as file:
                    print(json.dumps(call), file=file)
        return Response(reply.data, reply.status, reply.headers)(environ, start_response)
