"""How time and memory grow with ten times the resources."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from table import ms, row, table
from tools import (
    EKSTEP,
    PROBE,
    ROLE,
    Run,
    Tool,
    apply,
    bucket,
    ekstep,
    median_of,
    serve,
    simulator,
    warm,
)

RUNS = 3
# Gets an empty folder and a number of resources, and gives its runs by title.
Trial = Callable[[Path, int], dict[str, Run]]


def in_a_file(folder: Path, count: int) -> dict[str, Run]:
    tool = warm(ekstep(folder, "a", count))
    with serve(*simulator()) as cloud:
        return {"Apply": apply(tool, cloud.url), "Plan": tool.run(cloud.url)}


def without_a_state(folder: Path, count: int) -> dict[str, Run]:
    tool = warm(ekstep(folder, "a", count, named=False))
    with serve(*simulator()) as cloud:
        apply(tool, cloud.url)
        shutil.rmtree(folder / ".ekstep")
        return {"Plan without a state": tool.run(cloud.url)}


def in_s3(folder: Path, count: int) -> dict[str, Run]:
    tool, state = warm(ekstep(folder, "a", count)), ["--state", "s3://team/state"]
    with (
        bucket("team", folder) as s3,
        serve(PROBE, "relay", s3, "30") as slow,
        serve(*simulator()) as cloud,
    ):
        tool.variables["AWS_ENDPOINT_URL_S3"] = slow.url
        return {
            "Apply, state in S3": apply(tool, cloud.url, *state),
            "Plan, state in S3": tool.run(cloud.url, [*tool.check, *state]),
        }


def in_chained_clusters(folder: Path, count: int) -> dict[str, Run]:
    """Each cluster has four node groups, and waits for a group of the cluster before it."""
    subnets = ["subnet-0a", "subnet-0b"]
    resources: dict[str, object] = {}
    for n in range(count // 5):
        resources[f"C{n}"] = {
            "type": "AWS.EKS.Cluster",
            "dependsOn": [f"C{n - 1}G0"] if n else [],
            "props": {
                "name": f"c{n}",
                "roleArn": ROLE,
                "resourcesVpcConfig": {"subnetIds": subnets},
            },
        }
        props = {"clusterName": f"${{C{n}.name}}", "nodeRole": ROLE, "subnets": subnets}
        for group in range(4):
            resources[f"C{n}G{group}"] = {"type": "AWS.EKS.Nodegroup", "props": props}
    folder.mkdir()
    (folder / "s.yaml").write_text(json.dumps({"stack": "a", "resources": resources}))
    tool = warm(Tool(folder, [EKSTEP, "plan", "-f", "s.yaml"]))
    with serve(*simulator()) as cloud:
        return {"First plan of chained clusters": tool.run(cloud.url)}


def growth(folder: Path) -> None:
    table("Work", "1,000 resources", "10,000", "Growth", "Peak memory at 1,000", "At 10,000")
    trials: list[Trial] = [in_a_file, without_a_state, in_s3, in_chained_clusters]
    for trial in trials:
        small, large = (medians(trial, folder, count) for count in (1000, 10_000))
        for title, few, many in zip(small, small.values(), large.values(), strict=True):
            ratio = f"{many.seconds / few.seconds:.1f} times"
            memory = (f"{run.mebibytes:.0f} MiB" for run in (few, many))
            row(title, ms(few.seconds), ms(many.seconds), ratio, *memory)


def medians(trial: Trial, folder: Path, count: int) -> dict[str, Run]:
    results = [trial(folder / f"{trial.__name__}-{count}-{n}", count) for n in range(RUNS)]
    return {title: median_of([result[title] for result in results]) for title in results[0]}
