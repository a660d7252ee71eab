"""Compares an `ekstep` command that is not run with the help of the binary."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from page import Failure

# `ekstep` where a shell or a workflow expects a program, and its arguments.
COMMAND = re.compile(
    r"""(?:^|[;&|(]|\brun:) \s* (?:\w+=\S*\s+)* (?:[\w./-]*/)?ekstep \s+
        ((?:'[^']*'|"[^"]*"|[^;&|()<>\#])*)""",
    re.VERBOSE,
)
WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)+""")
# Such as COMMAND, $VERB or …
PLACEHOLDER = re.compile(r"[^a-z].*")


@dataclass
class Help:
    subcommands: set[str]
    takes_value: dict[str, bool]


@cache
def help_of(binary: Path, path: tuple[str, ...]) -> Help:
    text = subprocess.check_output([binary, *path, "--help"], text=True)
    listed = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    takes_value = {}
    for short, long, value in re.findall(r"^ {2,6}(?:(-\w), )?(--[\w-]+)( <)?", text, re.MULTILINE):
        takes_value[long] = takes_value[short or long] = bool(value)
    return Help(set(re.findall(r"^  ([\w-]+)", listed, re.MULTILINE)), takes_value)


def unknown_words(binary: Path, number: int, line: str) -> Iterator[Failure]:
    for arguments in COMMAND.findall(line.replace("\\\n", " ")):
        if problem := first_problem(binary, WORD.findall(arguments)):
            yield Failure(number, f"ekstep {arguments.strip()}: {problem}")


def first_problem(binary: Path, arguments: list[str]) -> str | None:
    path: tuple[str, ...] = ()
    words = iter(arguments)
    for word in words:
        own = help_of(binary, path)
        # Every command takes every shared flag, even one that its own help leaves out.
        takes_value = help_of(binary, ()).takes_value | own.takes_value
        if word == "--":
            break
        if word.startswith("-") and word != "-":
            flag, equals, _ = word.partition("=")
            if flag not in takes_value:
                return f"there is no flag {flag}"
            if takes_value[flag] and not equals:
                next(words, None)
        elif own.subcommands:
            if word == "help" or PLACEHOLDER.fullmatch(word):
                break
            if word not in own.subcommands:
                return f"there is no command `{word}`"
            path += (word,)
    return None
