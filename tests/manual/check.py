"""Runs the commands, and checks the stack files and the links, that the manual shows.

    EKSTEP=target/debug/ekstep python3 -B tests/manual/check.py [PAGE…]

Each page gets a folder with a copy of `examples/`, and a simulator at `AWS_ENDPOINT_URL`.
Its blocks are taken in order:

    yaml      With `# NAME.yaml` as its first line, a whole file. Otherwise an excerpt, which is
              merged into `ekstep.yaml`. A stack file must pass `ekstep check`.
    console   Each `$ ` line must succeed, and print the lines after it in that order. `…` stands
              for any text. It must fail if a line starts with `error`, or `$ echo $?` says so.
    sh        Must succeed under `bash -e`.
    json      Must parse.

Comments before a block change that:

    <!-- check: skip, REASON -->    Only the subcommands and flags of `ekstep` are checked.
    <!-- check: alone -->           The YAML is checked by itself, and not kept.
    <!-- check: invalid -->         The YAML is kept, and `ekstep check` must refuse it.
    <!-- check: setup COMMAND -->   This command runs first.
"""

import json
import os
import re
import sys
import textwrap
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

if find_spec("yaml") is None:
    sys.exit("error: PyYAML is missing: run `./x install`, and use target/tools/python/bin/python")

from console import commands_of, run_console
from flags import unknown_words
from links import broken_links
from page import Block, Failure, Mode, Page, parse
from shell import ROOT, Shell, open_shell
from stacks import check_yaml

PAGES_AT_ONCE = 2
# Any other language is refused, so that `bash` or `yml` cannot hide a block from the checks.
NOT_CHECKED = {"diff", "hcl", "js", "python", "rust", "rust,ignore", "text", "toml", "ts", "wit"}


def check_page(path: Path, binary: Path, cache: Path) -> Iterator[Failure]:
    try:
        page = parse(path.read_text())
        yield from broken_links(path, page)
        yield from check_prose(page, binary)
        with open_shell(binary, cache) as shell:
            for block in page.blocks:
                yield from check_block(block, shell, binary)
    except Failure as failure:
        yield failure


def check_prose(page: Page, binary: Path) -> Iterator[Failure]:
    for number, line in page.prose:
        for code in re.findall(r"`([^`]+)`", line):
            yield from unknown_words(binary, number, code)


def check_block(block: Block, shell: Shell, binary: Path) -> Iterator[Failure]:
    try:
        for command in block.markers.setup:
            shell.require(block.line, command)
        if block.markers.mode is Mode.SKIP:
            yield from check_skipped(block, binary)
        else:
            run_block(block, shell)
    except Failure as failure:
        yield failure


def check_skipped(block: Block, binary: Path) -> Iterator[Failure]:
    if block.language == "console":
        for command in commands_of(block):
            yield from unknown_words(binary, command.line, command.script)
        return
    number = block.line + 1
    for line in re.split(r"(?<!\\)\n", block.text):
        yield from unknown_words(binary, number, line)
        number += line.count("\n") + 1


def run_block(block: Block, shell: Shell) -> None:
    if block.language == "yaml":
        check_yaml(shell, block)
    elif block.markers.mode is not Mode.RUN:
        raise Failure(block.line, f"`{block.markers.mode.value}` is only for a `yaml` block")
    elif block.language == "console":
        run_console(shell, block)
    elif block.language == "sh":
        shell.require(block.line, block.text)
    elif block.language == "json":
        try:
            json.loads(block.text)
        except json.JSONDecodeError as error:
            raise Failure(block.line + error.lineno, f"invalid JSON: {error.msg}") from None
    elif block.language not in NOT_CHECKED:
        known = ", ".join(["console", "json", "sh", "yaml", *sorted(NOT_CHECKED)])
        raise Failure(block.line, f"the language of a block must be one of: {known}")


def report(path: Path, failure: Failure) -> None:
    message = failure.message.replace("\n", "\n  ")
    print(f"{os.path.relpath(path)}:{failure.line}: {message}")
    print(textwrap.indent(failure.output.rstrip(), "  | ", lambda _: True), flush=True)


def main(arguments: list[str]) -> int:
    binary = Path(os.environ.get("EKSTEP", "")).resolve()
    if not binary.is_file():
        sys.exit("error: set EKSTEP to the path of the ekstep binary")
    paths = [Path(argument).resolve() for argument in arguments]
    paths = paths or [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if missing := [str(path) for path in paths if not path.is_file()]:
        sys.exit(f"error: no such page: {', '.join(missing)}")

    count = 0
    with TemporaryDirectory() as spare, ThreadPoolExecutor(PAGES_AT_ONCE) as pool:
        cache = Path(os.environ.get("EKSTEP_CACHE_DIR", spare)).resolve()
        results = pool.map(lambda path: list(check_page(path, binary, cache)), paths)
        for path, failures in zip(paths, results, strict=True):
            count += len(failures)
            for failure in failures:
                report(path, failure)
    print(f"The manual: {len(paths)} pages checked, {count} failures.")
    return 1 if count else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
