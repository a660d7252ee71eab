"""Checks that each relative link leads to a file, and each anchor to a heading."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from page import Failure, Page, parse, without_code

LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|^\[[^]]+\]: +(\S+)")
HEADING = re.compile(r"#{1,6} +(.*)")


def broken_links(path: Path, page: Page) -> Iterator[Failure]:
    for number, line in page.prose:
        for inline, reference in LINK.findall(without_code(line)):
            link = inline or reference
            url = urlsplit(link)
            if url.scheme:
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            if not target.exists():
                yield Failure(number, f"broken link {link}: there is no such file")
            elif url.fragment and url.fragment not in anchors(target):
                yield Failure(number, f"broken link {link}: there is no such heading")


@cache
def anchors(path: Path) -> set[str]:
    """The anchors that GitHub gives to the headings of a page."""
    if path.suffix != ".md":
        return set()
    try:
        prose = parse(path.read_text()).prose
    except Failure:
        # The check of that page reports why it cannot be read.
        return set()
    found = set()
    seen: Counter[str] = Counter()
    for _, line in prose:
        if heading := HEADING.fullmatch(line):
            title = re.sub(r"\]\([^)]*\)", "", heading[1]).strip().lower()
            anchor = re.sub(r"[^\w\- ]", "", title).replace(" ", "-")
            found.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
            seen[anchor] += 1
    return found
