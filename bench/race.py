"""The benchmark. It prints the tables of docs/performance.md."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from cluster import KUBECTL, api_server, manifests
from fleet import COLUMNS, fleet_row, shard_rows
from growth import growth
from table import ms, row, table
from tools import (
    EKSTEP,
    PROBE,
    Tool,
    alchemy,
    apply,
    ekstep,
    install,
    serve,
    simulator,
    terraform,
    warm,
)

RUNS, SLOW_RUNS, WIDTH = 11, 3, "64"


def race(folder: Path) -> None:
    with (
        serve(*simulator()) as cloud,
        serve(PROBE, "relay", cloud.url, "30") as slow,
        serve(PROBE, "relay", cloud.url, "0") as counted,
    ):
        small, large = ekstep(folder / "small", "a", 100), ekstep(folder / "large", "b", 1000)
        for tool in (small, large):
            apply(tool, cloud.url)

        def floor(prefix: str, count: int) -> Tool:
            script = f'exec "$0" floor "$AWS_ENDPOINT_URL" {prefix} {count} {WIDTH}'
            return Tool(folder, ["sh", "-c", script, PROBE])

        entrants = [
            ("ekstep", 100, small, RUNS),
            ("Terraform", 100, terraform(folder / "terraform", cloud.url, 100), SLOW_RUNS),
            ("Alchemy", 100, alchemy(folder / "alchemy", cloud.url, 100), RUNS),
            ("The floor", 100, floor("a", 100), RUNS),
            ("ekstep", 1000, large, RUNS),
            ("The floor", 1000, floor("b", 1000), RUNS),
        ]
        table("No-change plan", "Groups", "Time", "With 30 ms", "Peak memory", "Calls")
        for name, count, tool, runs in entrants:
            tool.run(counted.url)
            direct, delayed = tool.median(cloud.url, runs), tool.median(slow.url, runs)
            memory, calls = f"{direct.mebibytes:.0f} MiB", f"{counted.requests()[0]:,}"
            row(name, f"{count:,}", ms(direct.seconds), ms(delayed.seconds), memory, calls)

        def start(program: Path, *, is_first: bool) -> float:
            if is_first:
                shutil.rmtree(small.folder / ".cache", ignore_errors=True)
            began = small.run(counted.url, [program, *small.check[1:]]).began
            return counted.requests()[1] - began

        table("Start to first request, with 100 groups", "Time")
        for title, program, is_first, runs in (
            ("The first run from the archive", install(folder / "archive"), True, RUNS),
            ("The first run of the binary alone", EKSTEP, True, SLOW_RUNS),
            ("Any later run", EKSTEP, False, RUNS),
        ):
            row(title, ms(median(start(program, is_first=is_first) for _ in range(runs))))


def kubernetes(folder: Path) -> None:
    folder = folder / "kubernetes"
    folder.mkdir()
    (folder / "m.yaml").write_text(manifests(500))
    props = {"cluster": {"context": "bench"}, "yaml": "${file:m.yaml}", "wait": False}
    resources = {"All": {"type": "Kubernetes.Manifests", "props": props}}
    (folder / "s.yaml").write_text(json.dumps({"stack": "a", "resources": resources}))
    nowhere = "http://127.0.0.1:9"
    with api_server(folder) as kubeconfig:
        ours = warm(Tool(folder, [EKSTEP, "plan", "-f", "s.yaml", "--detailed-exitcode"]))
        theirs = Tool(folder, [KUBECTL, "diff", "--server-side", "-f", "m.yaml"])
        for tool in (ours, theirs):
            tool.variables["KUBECONFIG"] = str(kubeconfig)
        ours.run(nowhere, [EKSTEP, "apply", "-f", "s.yaml", "--yes"])
        table("No-change plan of 500 objects", "Time", "Peak memory")
        for name, tool in (("ekstep plan", ours), ("kubectl diff --server-side", theirs)):
            run = tool.median(nowhere, RUNS)
            row(f"`{name}`", ms(run.seconds), f"{run.mebibytes:.0f} MiB")


def fleet(folder: Path) -> None:
    table(*COLUMNS)
    for count in (100, 1000):
        row(*fleet_row(folder / f"fleet-{count}", count))
    table("Shard", "Stacks", "Also served by the other", "Writes to AWS")
    for cells in shard_rows(folder / "shards", 100):
        row(*cells)


def in_process(folder: Path) -> None:
    def probe(name: str) -> Any:
        environment = {**os.environ, "EKSTEP_CACHE_DIR": str(folder / "cache")}
        return json.loads(subprocess.check_output([PROBE, name], env=environment))

    table("In process", "Result")
    steps, rolls, throttle = probe("step"), probe("roll"), probe("throttle")
    for title, key in (("One step in the sandbox", "sandboxed"), ("One step natively", "native")):
        row(title, f"{median(run[key] for run in steps) * 1e6:.1f} µs")
    row("Calls during a 20-minute roll", median(roll["calls"] for roll in rolls))
    row("Its end is noticed within", f"{max(roll['lateMs'] for roll in rolls) / 1000:.1f} s")
    row(
        "Creating 1,000 groups at 10 requests a second",
        f"{throttle['succeeded']:,} succeed in {throttle['minutes']} minutes, and "
        f"{throttle['throttled'] / throttle['calls']:.1%} of {throttle['calls']:,} calls are throttled",
    )


PARTS = {part.__name__: part for part in (race, growth, kubernetes, fleet, in_process)}

with tempfile.TemporaryDirectory() as scratch:
    for part in [PARTS[name] for name in sys.argv[1:] or PARTS]:
        part(Path(scratch))
