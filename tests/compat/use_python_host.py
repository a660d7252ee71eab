"""Uses a release's Python host. Usage: use_python_host.py FOLDER COMPONENT JOURNAL

One process makes all the calls, because each process compiles the component.
"""

import importlib
import json
import sys
from pathlib import Path

folder, path, journal = sys.argv[1:]
sys.path.insert(0, folder)
host, replay = importlib.import_module("host"), importlib.import_module("replay")
component = host.Component.from_file(host.ENGINE, path)
subject = {
    "kind": "AWS.EKS.AccessEntry",
    "stack": "shop",
    "stage": "dev",
    "id": "Admins",
    "instanceId": "0123456789abcdef0123456789abcdef",
}


def call(verb, given):
    result = host.run(component, verb, subject, given)
    return json.loads(result) if isinstance(result, str) else result.code


props = call("check", {"clusterName": "demo", "principalArn": "arn:aws:iam::123456789012:role/a"})
given = {"props": props}
results = {"wrong": call("check", {}), "preflight": call("preflight", given)}
given |= {"olds": props, "attributes": call("reconcile", given)}
results["read"] = call("read", given)["state"]
results["diff"] = call("diff", given)["action"]
results["list"] = [entry["tags"]["ekstep::id"] for entry in call("list", {})]
results["delete"] = call("delete", given)
results["left"] = call("list", {})
results["steps"] = replay.replay(component, Path(journal))
print(json.dumps(results))
