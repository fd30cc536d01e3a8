# SPDX-License-Identifier: GPL-2.0-or-later
"""What an experiment consists of. Each has a module, and a place in catalogue.py.

Our figures are instructions, messages, bytes or modelled time, and never
cycles. The thesis's keep their own unit. All texts are Markdown, and their links
start from docs/evaluation/.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .data import Data, Record, Value
from .lab import Lab

# Usually one boot. It may run beside any other.
Run = Callable[[], Iterable[Record]]


class Finding(NamedTuple):
    agrees: bool | None  # None if the counts do not decide
    ours: str  # the figures that decide it


@dataclass(frozen=True)
class Trend:
    """A result of the thesis, and the test of whether our data show the same."""

    thesis: str  # with its figures
    test: str  # what `check` asks of the data, with its threshold
    check: Callable[[Data], Finding]
    why_not: str = ""  # the likely cause, shown only if it disagrees
    why_open: str = ""  # shown only if the counts do not decide
    # For the overview, if it disagrees: what that means, in a few words and no figure
    instead: str = ""


@dataclass(frozen=True)
class Panel:
    """One pair of axes: `y` over `x`, for the records that match `where`.

    A column of words as `x` gives bars, and one of numbers gives lines. There
    is a colour for each value of `series`, or else for each of several `y`,
    which bars then stack.
    """

    x: str
    y: str | tuple[str, ...]
    series: str = ""
    where: Mapping[str, Value] = field(default_factory=dict)
    title: str = ""
    y_label: str = ""  # if there are several `y`
    log_x: bool = False
    log_y: bool = False


@dataclass(frozen=True)
class Table:
    """What the report shows of the records that match `where`.

    It has a line for each combination of `keys`. Its other columns are
    `values`, or with `across`, the one value for each word of that column.
    """

    keys: tuple[str, ...]
    values: tuple[str, ...]
    across: str = ""
    where: Mapping[str, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class Experiment:
    name: str  # on the command line, and of its files
    section: str  # of the thesis
    title: str
    method: str  # what Skerry runs, and how that departs from the thesis
    columns: Mapping[str, str]  # name in the CSV file: label, with the unit
    runs: Callable[[Lab], Iterable[Run]]
    panels: tuple[Panel, ...]
    trends: tuple[Trend, ...]
    tables: tuple[Table, ...] = ()
    left_out: str = ""  # the thesis's variants that Skerry cannot do
