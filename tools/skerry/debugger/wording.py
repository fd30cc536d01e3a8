# SPDX-License-Identifier: GPL-2.0-or-later
"""How the reports write lists, times, sizes, rights and tables."""

from collections.abc import Iterable, Sequence

from .layouts import Layouts

MOST_LISTED = 6
RIGHTS = ("read", "write", "execute", "serve", "open", "inspect")


def printable(text: str) -> str:
    """A guest chooses its names, and must not steer the terminal with them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def listing(items: Iterable[object], conjunction: str = "and") -> str:
    words = [str(item) for item in items]
    if len(words) > MOST_LISTED + 1:
        words[MOST_LISTED:] = [f"{len(words) - MOST_LISTED} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def duration(nanoseconds: int) -> str:
    for unit, length in (("s", 10**9), ("ms", 10**6), ("us", 10**3)):
        if nanoseconds >= length:
            return f"{nanoseconds / length:.1f} {unit}"
    return f"{nanoseconds} ns"


def size(count: int) -> str:
    """In the largest unit that is exact."""
    for unit, shift in (("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count and count % (1 << shift) == 0:
            return f"{count >> shift} {unit}"
    return counted(count, "byte")


def rights(layouts: Layouts, bits: int) -> str:
    return "+".join(word for word in RIGHTS if bits & layouts[f"RIGHT_{word.upper()}"])


def enumerator(layouts: Layouts, name: str, value: int, prefix: str) -> str:
    """Its name without the prefix, or else the number."""
    return layouts.enumerators(name).get(value, str(value)).removeprefix(prefix)


def word(layouts: Layouts, name: str, value: int, prefix: str) -> str:
    """An enumerator as users read it, like "host-port"."""
    return enumerator(layouts, name, value, prefix).lower().replace("_", "-")


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [[printable(str(cell)) for cell in row] for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
