# SPDX-License-Identifier: GPL-2.0-or-later
"""The pieces of Markdown that the overview and the reports are made of."""

import inspect
import textwrap
from collections.abc import Iterable

MARK = "<!-- `./skerry bench --paper` writes this page, and overwrites any edit. -->"
LINE_WIDTH = 120


def _one_line(text: str) -> str:
    return " ".join(text.split())


def paragraphs(text: str) -> list[str]:
    return [
        textwrap.fill(
            _one_line(part), LINE_WIDTH, break_long_words=False, break_on_hyphens=False
        )
        for part in inspect.cleandoc(text).split("\n\n")
    ]


def table(heading: list[str], lines: Iterable[list[str]], words: int) -> str:
    """A table whose first columns are words, and the others numbers."""

    def line(cells: list[str]) -> str:
        escaped = (_one_line(cell).replace("|", r"\|") for cell in cells)
        return f"| {' | '.join(escaped)} |"

    rule = "|---" * words + "|--:" * (len(heading) - words) + "|"
    return "\n".join([line(heading), rule, *map(line, lines)])


def document(title: str, parts: Iterable[str]) -> str:
    return "\n\n".join([MARK, f"# {title}", *parts]) + "\n"
