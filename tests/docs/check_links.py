#!/usr/bin/env python3
"""Checks that every relative link and anchor in the project's Markdown files resolves."""

import functools
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCED_BLOCK = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
INLINE_CODE = re.compile(r"`[^`\n]*`")
HEADING = re.compile(r"^#+ (.*)$", re.MULTILINE)
LINK_TARGET = re.compile(r'(?:\]\(|\bhref="|\bsrc=")([^\s")]+)')


def read_prose(page: Path) -> str:
    """Returns the text of `page` without its fenced code blocks."""
    return FENCED_BLOCK.sub("", page.read_text(encoding="utf-8"))


@functools.cache
def list_anchors(page: Path) -> set[str]:
    """Returns the anchors that GitHub generates for the headings of `page`."""
    slug_counts = Counter(
        re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        for heading in HEADING.findall(read_prose(page))
    )
    return {
        f"{slug}-{index}" if index else slug for slug, count in slug_counts.items() for index in range(count)
    }


def find_broken_links(page: Path) -> Iterator[str]:
    """Yields one message for each link in `page` whose file or anchor does not exist."""
    for link in LINK_TARGET.findall(INLINE_CODE.sub("", read_prose(page))):
        if re.match(r"[a-z]+:", link):
            continue
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        if not target.exists():
            yield f"{page.relative_to(ROOT)}: link '{link}': no such file"
        elif anchor and anchor not in list_anchors(target):
            yield f"{page.relative_to(ROOT)}: link '{link}': no such heading"


def main() -> int:
    pages = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])
    errors = [error for page in pages for error in find_broken_links(page)]
    for error in errors:
        print(error, file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
