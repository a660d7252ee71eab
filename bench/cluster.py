"""A real Kubernetes API server on loopback, and a file of manifests to plan against it."""

import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from tools import ROOT

BIN = ROOT / "target/tools/kubernetes/bin"
KUBECTL = BIN / "kubectl"


@contextmanager
def api_server(folder: Path) -> Iterator[Path]:
    """Gives a kubeconfig whose context `bench` may do anything."""
    with ExitStack() as ports:
        listeners = [ports.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        client, peer, secure = (listener.getsockname()[1] for listener in listeners)
    subprocess.run(["openssl", "genrsa", "-out", "sa.key", "2048"], check=True, cwd=folder)
    (folder / "tokens.csv").write_text("dummy,admin,1,system:masters\n")
    cluster = {
        "server": f"https://127.0.0.1:{secure}",
        "certificate-authority": "certs/apiserver.crt",
    }
    kubeconfig = folder / "kubeconfig"
    config = {
        "current-context": "bench",
        "clusters": [{"name": "bench", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": "dummy"}}],
        "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "admin"}}],
    }
    kubeconfig.write_text(json.dumps(config))
    etcd, peers = f"http://127.0.0.1:{client}", f"http://127.0.0.1:{peer}"
    programs = {
        "etcd": f"--unsafe-no-fsync --listen-client-urls {etcd} --advertise-client-urls {etcd} "
        f"--listen-peer-urls {peers} --initial-advertise-peer-urls {peers} "
        f"--initial-cluster default={peers}",
        "kube-apiserver": f"--etcd-servers {etcd} --bind-address 127.0.0.1 --secure-port {secure} "
        "--advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir certs "
        "--token-auth-file tokens.csv --service-cluster-ip-range 10.96.0.0/16 "
        "--service-account-issuer https://127.0.0.1 --service-account-key-file sa.key "
        "--service-account-signing-key-file sa.key",
    }
    quiet = subprocess.DEVNULL
    with ExitStack() as running:
        processes = []
        for name, flags in programs.items():
            command: list[str | Path] = [BIN / name, *flags.split()]
            process = subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet)
            running.enter_context(process)
            running.callback(process.kill)
            processes.append(process)
        ask: list[str | Path] = [KUBECTL, "--kubeconfig", kubeconfig, "get", "--raw", "/readyz"]
        while subprocess.run(ask, check=False, stdout=quiet, stderr=quiet).returncode:
            if any(process.poll() is not None for process in processes):
                raise SystemExit("the API server did not start")
            time.sleep(0.5)
        yield kubeconfig


def application(name: str) -> list[dict[str, Any]]:
    """The five objects of a small service."""
    labels = {"app": name}
    container = {"name": "web", "image": "web:1", "ports": [{"containerPort": 80}]}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}
    bodies: list[tuple[str, str, dict[str, Any]]] = [
        ("v1", "ServiceAccount", {}),
        ("v1", "ConfigMap", {"data": {"level": "info"}}),
        ("rbac.authorization.k8s.io/v1", "Role", {"rules": [rule]}),
        ("v1", "Service", {"spec": {"selector": labels, "ports": [{"port": 80}]}}),
        (
            "apps/v1",
            "Deployment",
            {"spec": {"selector": {"matchLabels": labels}, "template": template}},
        ),
    ]
    return [
        {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **body}
        for version, kind, body in bodies
    ]


def manifests(count: int) -> str:
    objects = (each for number in range(count // 5) for each in application(f"app-{number}"))
    return "".join(f"---\n{json.dumps(each, indent=2)}\n" for each in objects)
