"""Running and timing the programs of the benchmark, each in a folder of its own."""

import json
import os
import shutil
import socket
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release"
EKSTEP, PROBE = RELEASE / "ekstep", RELEASE / "examples/probe"
TERRAFORM = ROOT / "target/tools/terraform"
MINISTACK = ROOT / "target/tools/python/bin/ministack"
ROLE = "arn:aws:iam::123456789012:role/node"
# The simulator's clock runs this much faster, so that setting up takes little time.
TIME_SCALE = "2000"


def offline_environment(home: Path, url: str) -> dict[str, str]:
    """With this, a program reaches the simulator at `url` and nothing else."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": url,
        "CHECKPOINT_DISABLE": "1",
        "DO_NOT_TRACK": "1",
    }


@dataclass
class Run:
    began: float
    seconds: float
    mebibytes: float


def median_of(runs: list[Run]) -> Run:
    seconds = statistics.median(run.seconds for run in runs)
    return Run(0, seconds, statistics.median(run.mebibytes for run in runs))


@dataclass
class Tool:
    folder: Path
    check: list[str | Path]
    variables: dict[str, str] = field(default_factory=dict)

    def run(self, url: str, command: list[str | Path] | None = None) -> Run:
        environment = {**offline_environment(self.folder, url), **self.variables}
        # A child of Python starts out as large as Python, which GNU time's does not.
        timed: list[str | Path] = [ROOT / "target/tools/time/bin/time", "-f%M", "-opeak"]
        with open(self.folder / "log", "w") as log:
            began = time.time()
            arguments = timed + (command or self.check)
            ended = subprocess.run(
                arguments, check=False, cwd=self.folder, env=environment, stdout=log, stderr=log
            )
            seconds = time.time() - began
        if ended.returncode:
            raise SystemExit(f"{arguments} failed:\n{(self.folder / 'log').read_text()[-3000:]}")
        return Run(began, seconds, int((self.folder / "peak").read_text()) / 1024)

    def median(self, url: str, times: int) -> Run:
        return median_of([self.run(url) for _ in range(times)])


class Server:
    """A program whose first line is its URL."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        self.url = self.line()

    def line(self) -> str:
        assert self.process.stdout
        return str(self.process.stdout.readline().strip())

    def requests(self) -> tuple[int, float]:
        """Of a relay: how many came since this was last asked, and when the first did."""
        print(file=self.process.stdin, flush=True)
        count, first = self.line().split()
        return int(count), float(first)


@contextmanager
def serve(*command: str | Path) -> Iterator[Server]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield Server(process)
        finally:
            process.kill()


def simulator(time_scale: str = TIME_SCALE) -> tuple[str | Path, ...]:
    flags = f"--listen 127.0.0.1:0 --time-scale {time_scale}"
    quotas = "--quota nodegroups-per-cluster=20000 --quota clusters=3000"
    return (EKSTEP, "sim", *flags.split(), *quotas.split())


@contextmanager
def bucket(name: str, folder: Path) -> Iterator[str]:
    """Gives the URL of a ministack that has this bucket."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # By default it would bind every address and look for Docker.
    environment = {
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "DOCKER_HOST": f"unix://{folder}/no-docker.sock",
    }
    url, quiet = f"http://127.0.0.1:{port}", subprocess.DEVNULL
    with subprocess.Popen(MINISTACK, env=environment, stdout=quiet, stderr=quiet) as process:
        try:
            while not accepts(port):
                if process.poll() is not None:
                    raise SystemExit("ministack did not start")
                time.sleep(0.1)
            urllib.request.urlopen(urllib.request.Request(f"{url}/{name}", method="PUT")).close()
            yield url
        finally:
            process.kill()


def accepts(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def ekstep(folder: Path, prefix: str, count: int, *, named: bool = True) -> Tool:
    group = f"""    type: AWS.EKS.Nodegroup
    props:
      clusterName: demo
      nodeRole: {ROLE}
      subnets: [subnet-0a, subnet-0b]
      instanceTypes: [m6i.large]
      labels: {{ workload: batch }}
      tags: {{ team: a }}
      scalingConfig: {{ minSize: 1, maxSize: 3, desiredSize: 2 }}
"""
    names = (f"      nodegroupName: {prefix}{n}\n" if named else "" for n in range(count))
    groups = (f"  G{n}:\n{group}{name}" for n, name in enumerate(names))
    folder.mkdir()
    (folder / "s.yaml").write_text(f"stack: {prefix}\nresources:\n{''.join(groups)}")
    return Tool(folder, [EKSTEP, "plan", "-f", "s.yaml", "--detailed-exitcode"])


def warm(tool: Tool) -> Tool:
    """Has the component compiled, so that no timed run does that."""
    tool.variables["EKSTEP_CACHE_DIR"] = str(tool.folder.parent / "cache")
    tool.run("http://127.0.0.1:9", [EKSTEP, "inspect"])
    return tool


def install(prefix: Path) -> Path:
    """Lays the command and its machine code out as the archive has them, and gives the command."""
    for name in ("", "bin", "lib"):
        (prefix / name).mkdir(mode=0o755)
    environment = {"EKSTEP_CACHE_DIR": str(prefix / "lib/ekstep")}
    subprocess.run([RELEASE / "ekstep-operator", "compile"], env=environment, check=True)
    return Path(shutil.copy(EKSTEP, prefix / "bin"))


def apply(tool: Tool, url: str, *flags: str) -> Run:
    line = f"apply -f s.yaml --yes --time-scale {TIME_SCALE}"
    return tool.run(url, [EKSTEP, *line.split(), *flags])


def terraform(folder: Path, url: str, count: int) -> Tool:
    group = {
        "count": count,
        "cluster_name": "demo",
        "node_group_name": "terraform${count.index}",
        "node_role_arn": ROLE,
        "subnet_ids": ["subnet-0a", "subnet-0b"],
        "instance_types": ["m6i.large"],
        "labels": {"workload": "batch"},
        "tags": {"team": "a"},
        "scaling_config": {"min_size": 1, "max_size": 3, "desired_size": 2},
    }
    folder.mkdir()
    config = {"resource": {"aws_eks_node_group": {"it": group}}}
    (folder / "main.tf.json").write_text(json.dumps(config))
    # An override saves Terraform from checking the hash of an 800 MB plugin on every run.
    plugin = next(TERRAFORM.glob("plugins/*/hashicorp/aws/*/*"))
    overrides = f'dev_overrides {{\n"hashicorp/aws" = "{plugin}"\n}}'
    (folder / ".terraformrc").write_text(f"provider_installation {{\n{overrides}\n}}")
    tool = Tool(folder, [TERRAFORM / "bin/terraform", "plan", "-detailed-exitcode"])
    tool.run(url, [tool.check[0], "apply", "-auto-approve", "-parallelism=100"])
    return tool


def alchemy(folder: Path, url: str, count: int) -> Tool:
    folder.mkdir()
    home = ROOT / "js/alchemy"
    script: list[str | Path] = [home / "node_modules/.bin/bun", home / "bench/race.ts"]
    tool = Tool(folder, [*script, "drift", str(count)])
    tool.run(url, [*script, "apply", str(count)])
    return tool
