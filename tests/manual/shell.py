"""The terminal in which one page's commands run: a scratch folder and a simulator of its own."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from page import Failure

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT_SECONDS = 120
# The simulator's clock is the faster one, so that no wait of ekstep's runs out on a busy machine.
SIMULATOR_TIME_SCALE = 4000
COMMAND_TIME_SCALE = 200

# Stands for `ekstep` on the PATH. It speeds the clock up, and answers a question with yes.
WRAPPER = """#!/usr/bin/env bash
[[ " $* " =~ " --"(simulate|time-scale) ]] || set -- --time-scale {scale} "$@"
[ /dev/stdin -ef /dev/null ] && exec {binary} "$@" <<<y
exec {binary} "$@"
"""


@dataclass
class Result:
    code: int
    output: str


@dataclass
class Shell:
    """Exported variables and the working folder carry over from one command to the next."""

    scratch: Path
    environment: dict[str, str]
    process_group: int

    @property
    def folder(self) -> Path:
        return Path(self.environment["PWD"])

    def run(self, line: int, script: str) -> Result:
        saved = self.scratch / "environment"
        prelude = f"trap {shlex.quote(f'env -0 >{shlex.quote(str(saved))}')} EXIT\n"
        # A pipe would stay open for as long as a command in the background runs.
        with NamedTemporaryFile(dir=self.scratch) as log:
            try:
                code = subprocess.call(
                    ["bash", "-e", "-c", prelude + script],
                    cwd=self.folder,
                    env=self.environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    process_group=self.process_group,
                    timeout=TIMEOUT_SECONDS,
                )
            except subprocess.TimeoutExpired:
                message = f"$ {script}\nis still running after {TIMEOUT_SECONDS} s"
                raise Failure(line, message, Path(log.name).read_text(errors="replace")) from None
            output = Path(log.name).read_text(errors="replace")
        if saved.exists():
            self.environment = dict(
                pair.split("=", 1) for pair in saved.read_text().split("\0")[:-1]
            )
        # A terminal would have echoed the answer.
        return Result(code, output.replace("[y/N] ", "[y/N] y\n"))

    def require(self, line: int, script: str) -> None:
        result = self.run(line, script)
        if result.code != 0:
            raise Failure(line, f"$ {script.strip()}\nexits with {result.code}", result.output)


@contextmanager
def open_shell(binary: Path, cache: Path) -> Iterator[Shell]:
    with TemporaryDirectory(prefix="ekstep-manual-") as name:
        scratch = Path(name)
        environment = furnish(scratch, binary, cache)
        flags = f"sim --listen 127.0.0.1:0 --time-scale {SIMULATOR_TIME_SCALE}".split()
        with subprocess.Popen(
            [binary, *flags], env=environment, stdout=subprocess.PIPE, text=True, process_group=0
        ) as simulator:
            try:
                assert simulator.stdout is not None
                url = simulator.stdout.readline().strip()
                if not url.startswith("http://127.0.0.1:"):
                    raise Failure(1, "the simulator did not start", url)
                # As the proxy, the simulator also refuses what a page would send to another host.
                for variable in ("AWS_ENDPOINT_URL", "HTTP_PROXY", "HTTPS_PROXY"):
                    environment[variable] = url
                yield Shell(scratch, environment, simulator.pid)
            finally:
                # The page's commands join this group, so none of them outlives the page.
                os.killpg(simulator.pid, signal.SIGKILL)


def furnish(scratch: Path, binary: Path, cache: Path) -> dict[str, str]:
    """Fills the scratch folder, and gives an environment that has nothing of the user's account."""
    home, programs, work = scratch / "home", scratch / "bin", scratch / "work"
    (home / ".kube").mkdir(parents=True)
    programs.mkdir()
    leftovers = shutil.ignore_patterns(".ekstep", "__pycache__", "target")
    shutil.copytree(ROOT / "examples", work / "examples", ignore=leftovers)
    wrapper = programs / "ekstep"
    wrapper.write_text(WRAPPER.format(binary=shlex.quote(str(binary)), scale=COMMAND_TIME_SCALE))
    wrapper.chmod(0o755)
    path = [programs, binary.parent, Path(sys.executable).parent, os.environ["PATH"]]
    return {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "EKSTEP_CACHE_DIR": str(cache),
        "HOME": str(home),
        "KUBECONFIG": str(home / ".kube/config"),
        "LANG": "C.UTF-8",
        "NO_PROXY": "127.0.0.1,localhost",
        "PATH": os.pathsep.join(map(str, path)),
        "PWD": str(work),
    }
