"""Replays journals in the host beside this file. Usage: replay.py COMPONENT JOURNAL..."""

import base64
import json
import sys
from pathlib import Path
from typing import Any

from host import ENGINE, Instance, record
from wasmtime.component import Component, Variant

ERRORS = {"notSent": "not-sent", "noReply": "no-reply", "refused": "refused"}


def body(message: dict[str, Any]) -> bytes:
    if "json" in message:
        return json.dumps(message["json"], separators=(",", ":"), ensure_ascii=False).encode()
    return base64.b64decode(message.get("base64", "")) or message.get("text", "").encode()


def reply(entry: dict[str, Any]) -> object:
    for key, case in ERRORS.items():
        if key in entry:
            return Variant(case, entry[key])
    headers = [tuple(header) for header in entry.get("headers", [])]
    return record(status=entry["status"], headers=headers, body=body(entry))


def ending(result: Any) -> dict[str, Any]:
    if isinstance(result, str):
        return {"ok": json.loads(result)}
    details = json.loads(result.details)
    return {"failed": {"code": result.code, "message": result.message, "details": details}}


def is_same_request(request: Any, entry: dict[str, Any]) -> bool:
    fields = ("service", "scope", "method", "path")
    return (
        all(getattr(request, field) == entry.get(field) for field in fields)
        and [list(header) for header in request.headers] == entry.get("headers", [])
        and (request.sensitive if "withheld" in entry else request.body == body(entry))
    )


def is_same_step(step: Any, entry: dict[str, Any]) -> bool:
    if [{note.level: note.text} for note in step.notes] != entry.get("notes", []):
        return False
    if isinstance(step.next, list):
        recorded = entry.get("http", [])
        return len(step.next) == len(recorded) and all(map(is_same_request, step.next, recorded))
    if isinstance(step.next, int):
        return bool(step.next == entry.get("sleep"))
    return ending(step.next) == entry.get("done")


def replay(component: Component, path: Path) -> int:
    """Returns how many steps came out the same, and exits at the first that does not."""
    header, *entries = map(json.loads, path.read_bytes().splitlines())
    if header.get("journal") != 1:
        raise SystemExit(f"{path} is not a journal of format 1")
    pure, steps = Instance(component), 0
    running: dict[int, tuple[Instance, object]] = {}
    for line, entry in enumerate(entries, start=2):
        if entry.get("call") in ("check", "diff"):
            result = pure.start(entry["call"], entry["subject"], entry["input"])
            is_same = ending(result) == entry["done"]
        elif "call" in entry:
            instance = Instance(component)
            operation = instance.start(entry["call"], entry["subject"], entry["input"])
            running[entry["op"]] = (instance, operation)
            continue
        else:
            instance, operation = running[entry["op"]]
            replies = [reply(each) for each in entry.get("replies", [])]
            is_same = is_same_step(instance.advance(operation, entry["now"], replies), entry)
            if "done" in entry:
                del running[entry["op"]]
        if not is_same:
            raise SystemExit(f"{path}: the step at line {line} differs")
        steps += 1
    return steps


if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    loaded = Component.from_file(ENGINE, sys.argv[1])
    for journal in sys.argv[2:]:
        print(f"{journal}: {replay(loaded, Path(journal))} steps are the same")
