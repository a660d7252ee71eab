"""The operator with a fleet of stacks, against a real API server and the simulator."""

import json
import re
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cluster import KUBECTL, api_server
from tools import EKSTEP, RELEASE, ROLE, Tool, offline_environment, serve, simulator

OPERATOR = RELEASE / "ekstep-operator"
GROUPS, NAMESPACES, ROUNDS = 10, 10, 50
SUBNETS = ["subnet-0a", "subnet-0b"]
# A faster clock would let the component's timeouts pass while a stack waits for a processor.
TIME_SCALE = "200"
READY = r'ekstep_stack_condition\{name="([^"]+)",namespace="[^"]+",type="Ready"\} 1'
WRITES = 'ekstep_cloud_requests_total{access="write"'
COLUMNS = (
    "Stacks",
    "Creating them",
    "One round",
    "Peak memory",
    "Memory in rounds 1 to 10",
    "In rounds 41 to 50",
    "Writes to AWS",
    "States and objects written",
)


@dataclass
class Operator:
    process: "subprocess.Popen[bytes]"
    port: int

    def metrics(self) -> str:
        if self.process.poll() is not None:
            raise SystemExit("the operator has ended")
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}/metrics") as reply:
                return str(reply.read().decode())
        except OSError:
            return ""

    def total(self, start: str) -> int:
        lines = (line for line in self.metrics().splitlines() if line.startswith(start))
        return sum(int(line.split()[-1]) for line in lines)

    def ready(self) -> set[str]:
        return set(re.findall(READY, self.metrics()))

    def mebibytes(self, field: str) -> float:
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


@dataclass
class Lab:
    folder: Path
    kubeconfig: Path
    environment: dict[str, str]

    def kubectl(self, line: str, given: str = "") -> str:
        command: list[str | Path] = [KUBECTL, "--kubeconfig", self.kubeconfig, *line.split()]
        return subprocess.check_output(command, input=given, text=True, env=self.environment)

    def apply(self, objects: list[dict[str, Any]]) -> None:
        # This form repeats each object in an annotation, which makes it the larger one.
        self.kubectl(
            "apply -f -", json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        )

    def versions(self) -> set[str]:
        path = "{range.items[*]}{.metadata.uid}/{.metadata.resourceVersion},{end}"
        return set(self.kubectl(f"get secrets,stacks -A -o jsonpath={path}").split(","))

    @contextmanager
    def operator(self, *flags: str) -> Iterator[Operator]:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        usual = ["run", "--listen", f"127.0.0.1:{port}", "--time-scale", TIME_SCALE]
        command: list[str | Path] = [OPERATOR, *usual, *flags]
        with (
            open(self.folder / f"{port}.log", "w") as log,
            subprocess.Popen(command, env=self.environment, stderr=log) as process,
        ):
            try:
                yield Operator(process, port)
            finally:
                process.kill()


@contextmanager
def lab(folder: Path, count: int) -> Iterator[Lab]:
    """The simulator has an empty cluster for each of so many stacks."""
    folder.mkdir()
    with api_server(folder) as kubeconfig, serve(*simulator(TIME_SCALE)) as cloud:
        environment = {**offline_environment(folder, cloud.url), "KUBECONFIG": str(kubeconfig)}
        lab = Lab(folder, kubeconfig, environment)
        (folder / "ekstep.yaml").write_text(json.dumps(clusters(count)))
        Tool(folder, [EKSTEP, "apply", "--yes", "--time-scale", TIME_SCALE]).run(cloud.url)
        # The chart has an init container for this.
        subprocess.run([OPERATOR, "compile"], check=True, env=environment)
        lab.kubectl("create -f -", subprocess.check_output([OPERATOR, "crds"], text=True))
        lab.kubectl("wait crd --all --for=condition=Established")
        spec = {"region": "us-east-1", "namespaces": ["team-*"], "allow": ["eks"]}
        teams = [{"name": f"team-{number}"} for number in range(NAMESPACES)]
        namespaces = [{"apiVersion": "v1", "kind": "Namespace", "metadata": it} for it in teams]
        lab.apply([*namespaces, of_ours("Account", {"name": "main"}, spec)])
        yield lab


def of_ours(kind: str, metadata: dict[str, Any], spec: dict[str, Any]) -> dict[str, Any]:
    return {"apiVersion": "ekstep.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}


def clusters(count: int) -> dict[str, Any]:
    props = {"name": "${each:key}", "roleArn": ROLE, "resourcesVpcConfig": {"subnetIds": SUBNETS}}
    names = [f"s{number}" for number in range(count)]
    loop = {"type": "AWS.EKS.Cluster", "forEach": names, "props": props}
    return {"stack": "clusters", "resources": {"Cluster": loop}}


def stacks(count: int, interval: str) -> list[dict[str, Any]]:
    props = {"clusterName": "${stack:name}", "nodeRole": ROLE, "subnets": SUBNETS}
    group = {"type": "AWS.EKS.Nodegroup", "props": props}
    file = {"resources": {f"G{number}": group for number in range(GROUPS)}}
    spec = {"account": "main", "interval": interval, "stack": file}
    names = ({"name": f"s{n}", "namespace": f"team-{n % NAMESPACES}"} for n in range(count))
    return [of_ours("Stack", metadata, spec) for metadata in names]


def until(is_so: Callable[[], bool]) -> None:
    while not is_so():
        time.sleep(0.25)


def fleet_row(folder: Path, count: int) -> list[str]:
    """One process makes all the stacks, and then compares them with the cloud round after round."""
    with lab(folder, count) as it, it.operator() as operator:

        def await_rounds(rounds: int) -> list[float]:
            """Gives the memory at each look until there have been so many passes for each stack."""
            goal, memory = operator.total("ekstep_passes_total") + rounds * count, []
            while operator.total("ekstep_passes_total") < goal:
                memory.append(operator.mebibytes("VmRSS"))
                time.sleep(0.25)
            return memory

        began = time.time()
        it.apply(stacks(count, "30d"))
        until(lambda: len(operator.ready()) == count)
        creating = time.time() - began
        it.apply(stacks(count, "1s"))
        path = "{range.items[*]}{.status.observedGeneration}{.status.conditions[0].status},{end}"
        until(lambda: it.kubectl(f"get stacks -A -o jsonpath={path}") == "2True," * count)

        writes, versions, began = operator.total(WRITES), it.versions(), time.time()
        early, _, late = await_rounds(10), await_rounds(ROUNDS - 20), await_rounds(10)
        return [
            f"{count:,}",
            f"{creating:.0f} s",
            f"{(time.time() - began) / ROUNDS:.1f} s",
            f"{operator.mebibytes('VmHWM'):.0f} MiB",
            *(f"{sum(memory) / len(memory):.0f} MiB" for memory in (early, late)),
            str(operator.total(WRITES) - writes),
            str(len(it.versions() - versions)),
        ]


def shard_rows(folder: Path, count: int) -> list[list[object]]:
    """Two processes make the stacks, half of which are labelled for each."""
    shards = ("east", "west")
    with lab(folder, count) as it, ExitStack() as running:
        east, west = (running.enter_context(it.operator("--shard", name)) for name in shards)
        objects = stacks(count, "30d")
        for number, stack in enumerate(objects):
            stack["metadata"]["labels"] = {"ekstep.dev/shard": shards[number % 2]}
        it.apply(objects)
        until(lambda: len(east.ready() | west.ready()) == count)
        both = len(east.ready() & west.ready())
        return [
            [name, len(operator.ready()), both, operator.total(WRITES)]
            for name, operator in zip(shards, (east, west), strict=True)
        ]
