"""Loads moto and botocore's models once, and forks a copy of itself for each job.

Loading them takes seconds, and a fork takes milliseconds. Each copy starts from the same empty
cloud, so no test sees what another did.

It prints the path of a Unix socket, and ends when its standard input does. A job is one line of
JSON on a connection to that socket, and so is its answer.
"""

import gc
import io
import json
import os
import select
import signal
import socket
import sys
import tempfile
import threading
import traceback
from contextlib import redirect_stderr, redirect_stdout

import boto3
import botocore.loaders
import botocore.session
from moto.iam.models import iam_backends
from moto.moto_server.werkzeug_app import (
    DomainDispatcherApplication,
    MotoRequestHandler,
    create_backend_app,
)
from stored_moto import Stored, send
from werkzeug.serving import make_server

# A first request makes moto import a service and fill it with its defaults.
FIRST_REQUESTS = [
    ("autoscaling", "/?Action=DescribeAutoScalingGroups&Version=2011-01-01"),
    ("ec2", "/?Action=DescribeVpcs&Version=2016-11-15"),
    ("eks", "/clusters"),
    ("elasticloadbalancing", "/?Action=DescribeLoadBalancers&Version=2012-06-01"),
    ("elasticloadbalancing", "/?Action=DescribeLoadBalancers&Version=2015-12-01"),
    ("s3", "/"),
    ("sts", "/?Action=GetCallerIdentity&Version=2011-06-15"),
]
CLIENTS = ["autoscaling", "ec2", "eks", "elb", "elbv2", "s3", "secretsmanager", "ssm"]
CLIENTS += ["events", "iam", "kms", "logs", "sqs"]


def load():
    # A loader remembers the models that it has parsed, so every session gets the same one.
    loader = botocore.loaders.create_loader()
    botocore.session.create_loader = lambda _: loader
    session = boto3.Session()
    for name in CLIENTS:
        session.client(name, "us-east-1")
    moto = DomainDispatcherApplication(create_backend_app)
    for service, path in FIRST_REQUESTS:
        send(moto, {"service": service, "method": "GET", "path": path, "headers": {}, "body": ""})
    # The collector would otherwise walk all of this in each copy, and so copy every page.
    gc.freeze()
    return moto


def serve(moto, job):
    # IAM reads this setting when it is filled with its defaults, which the first requests did.
    if "MOTO_IAM_LOAD_MANAGED_POLICIES" in os.environ:
        iam_backends["123456789012"]["aws"].reset()
    app = Stored(moto, job["file"]) if job["file"] else moto
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=MotoRequestHandler)
    os.environ["MOTO_PORT"] = str(server.port)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.port}"


def run(job):
    sys.stdin = io.StringIO(job["input"])
    exec(job["source"], {"__name__": "__main__"})  # noqa: S102


def answer(moto, job):
    """Gives what a process of its own would: an exit code, and the text of two streams."""
    os.environ.clear()
    os.environ.update(job["env"])
    os.chdir(job["folder"])
    out, err, code = io.StringIO(), io.StringIO(), 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            if "source" in job:
                run(job)
            else:
                print(serve(moto, job), end="")
        except SystemExit as ending:
            if ending.code:
                print(ending.code, file=sys.stderr)
                code = 1
        except Exception:  # noqa: BLE001
            traceback.print_exc()
            code = 1
    return {"code": code, "out": out.getvalue(), "err": err.getvalue()}


def work(moto, connection):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # moto logs every request.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    job = json.loads(connection.makefile().readline())
    connection.sendall(json.dumps(answer(moto, job)).encode() + b"\n")
    # A server lives until its test hangs up, or until all tests end.
    select.select([connection, sys.__stdin__], [], [])


def main():
    moto = load()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/jobs")
        listener.listen()
        print(listener.getsockname(), flush=True)
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as connection:
                if os.fork() == 0:
                    try:
                        work(moto, connection)
                    finally:
                        os._exit(0)


if __name__ == "__main__":
    main()
