"""Splits a Markdown page into its prose and its fenced blocks, and reads their markers."""

import re
from dataclasses import dataclass, field
from enum import Enum

FENCE = re.compile(r"( *)(`{3,}|~{3,}) *(.*)")
MARKER_START = re.compile(r"<!--\s*check\b", re.IGNORECASE)
MARKER = re.compile(r"<!-- check: (.*?)\s*-->", re.DOTALL)


class Failure(Exception):
    """Something that is wrong at one line of a page."""

    def __init__(self, line: int, message: str, output: str = "") -> None:
        super().__init__(message)
        self.line = line
        self.message = message
        self.output = output


class Mode(Enum):
    RUN = "run"
    SKIP = "skip"
    ALONE = "alone"
    INVALID = "invalid"


@dataclass
class Markers:
    """What the comments before a block ask for. `line` is that of the last comment."""

    line: int = 0
    mode: Mode = Mode.RUN
    setup: list[str] = field(default_factory=list)

    def add(self, line: int, comment: str) -> None:
        self.line = line
        marker = MARKER.fullmatch(comment.strip())
        text = marker[1] if marker else ""
        if text.startswith("setup "):
            self.setup.append(text.removeprefix("setup "))
        elif self.mode is not Mode.RUN:
            raise Failure(line, "a block takes only one of `skip`, `alone` and `invalid`")
        elif text.startswith("skip, "):
            self.mode = Mode.SKIP
        elif text in ("alone", "invalid"):
            self.mode = Mode(text)
        else:
            known = "`skip, REASON`, `alone`, `invalid` or `setup COMMAND`"
            raise Failure(line, f"unknown marker {comment.strip()}: expected {known}")

    def require_none(self) -> None:
        if self.line:
            raise Failure(self.line, "no block follows this marker")


@dataclass
class Block:
    """`line` is that of the opening fence."""

    line: int
    language: str
    text: str
    markers: Markers


@dataclass
class Page:
    prose: list[tuple[int, str]] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)


def parse(text: str) -> Page:
    page = Page()
    markers = Markers()
    lines = enumerate(text.splitlines(), start=1)
    for number, line in lines:
        if fence := FENCE.fullmatch(line):
            indent, ticks, language = fence.groups()
            body = ""
            for _, inner in lines:
                if inner.strip() == ticks:
                    break
                body += inner.removeprefix(indent) + "\n"
            else:
                raise Failure(number, "this block is never closed")
            page.blocks.append(Block(number, language.strip(), body, markers))
            markers = Markers()
        elif MARKER_START.search(without_code(line)):
            comment = line
            while "-->" not in comment and (following := next(lines, None)):
                comment += "\n" + following[1]
            markers.add(number, comment)
        elif FENCE.fullmatch(line.lstrip(" >-*")) and line.count("```") == 1:
            raise Failure(number, "start a block on a line of its own, outside any quotation")
        elif line.strip():
            markers.require_none()
            page.prose.append((number, line))
    markers.require_none()
    return page


def without_code(line: str) -> str:
    return re.sub(r"(`+).+?\1", "", line)
