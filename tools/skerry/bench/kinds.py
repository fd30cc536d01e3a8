# SPDX-License-Identifier: GPL-2.0-or-later
"""The kinds of benchmark: how each is sampled, judged and printed.

A `Row` is timed on Skerry and on Linux, a `Pair` in two ways on Skerry, and a
`Count` is exact. A `Sweep` has no target, and prints a table of its own.

The program of a new row goes into tests/bench/, and hands its operation to `measure`.
"""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..debugger import wording

RUNS = 5

# A sample is a cost, so less is better. This turns it into a figure of a unit.
UNITS: dict[str, Callable[[float], float]] = {
    "ms": lambda seconds: seconds * 1e3,
    "us": lambda seconds: seconds * 1e6,
    "MiB/s": lambda seconds_per_byte: 2**-20 / seconds_per_byte,
    "MiB": lambda size: size / 2**20,
    "%": lambda share: share * 100,
}


@dataclass(frozen=True)
class Limit:
    """What no software on this host could beat. A row may have a `share` to reach."""

    name: str
    take: Callable[[], float]
    share: float = math.inf


@dataclass(frozen=True)
class Row:
    """The target is a factor by which to beat Linux, or else a figure's ceiling."""

    name: str
    unit: str
    skerry: Callable[[], float]
    linux: Callable[[], float]
    factor: float = 0
    under: float = 0
    limit: Limit | None = None


@dataclass(frozen=True)
class Figures:
    median: float
    best: float
    samples: list[float]


@dataclass(frozen=True)
class Outcome:
    name: str
    unit: str
    skerry: Figures
    linux: Figures
    ratio: float | None  # of the medians; none if Skerry's cost is zero
    target: str
    met: bool
    limit: Figures | None
    limit_name: str | None


@dataclass(frozen=True)
class Count:
    """A figure that is exact, and has no counterpart on Linux."""

    name: str
    unit: str
    take: Callable[[], float]
    most: float = math.inf
    least: float = 0


@dataclass(frozen=True)
class CountOutcome:
    name: str
    unit: str
    value: float
    target: str
    met: bool


@dataclass(frozen=True)
class Pair:
    """The target is a factor, a margin over the reference, or a figure's ceiling."""

    name: str
    unit: str
    subject: Callable[[], float]
    reference: Callable[[], float]
    reference_name: str
    factor: float = 0
    margin: float = 0
    under: float = 0


@dataclass(frozen=True)
class PairOutcome:
    name: str
    unit: str
    subject: Figures
    reference: Figures
    reference_name: str
    ratio: float
    target: str
    met: bool


@dataclass(frozen=True)
class Sweep:
    name: str
    key: str  # in the JSON report
    take: Callable[[], Any]
    table: Callable[[Any], str]  # of what `take` returns
    nothing: object = ()  # in the report, if it is not chosen


def _figures(costs: list[float], unit: str) -> Figures:
    convert = UNITS[unit]
    return Figures(
        convert(statistics.median(costs)), convert(min(costs)), [*map(convert, costs)]
    )


def _sample(runs: int, *sides: Callable[[], float]) -> list[list[float]]:
    """The sides take turns, so that a host's changing load hits both."""
    rounds = [[side() for side in sides] for _ in range(runs)]
    return [*map(list, zip(*rounds, strict=True))]


def measure(row: Row) -> Outcome:
    limit = row.limit
    costs = _sample(RUNS, row.skerry, row.linux, *([limit.take] if limit else []))
    skerry, linux, *at_limit = (_figures(side, row.unit) for side in costs)
    ours, theirs, *least = map(statistics.median, costs)
    if row.factor:
        target, met = f"{row.factor:.3g}x", theirs >= row.factor * ours
    else:
        target, met = f"< {row.under:g} {row.unit}", skerry.median < row.under
    if limit and limit.share <= 1:
        target += f" or {limit.share:.0%} of the limit"
        met = met or least[0] >= limit.share * ours
    return Outcome(
        row.name,
        row.unit,
        skerry,
        linux,
        theirs / ours if ours else None,
        target,
        met,
        at_limit[0] if limit else None,
        limit.name if limit else None,
    )


def count(item: Count) -> CountOutcome:
    value = item.take()
    bound = f">= {item.least:g}" if item.least else f"<= {item.most:g}"
    met = item.least <= value <= item.most
    return CountOutcome(item.name, item.unit, value, f"{bound} {item.unit}", met)


def compare(pair: Pair) -> PairOutcome:
    """A margin is for what does not depend on the host's load, and takes one run."""
    costs = _sample(1 if pair.margin else RUNS, pair.subject, pair.reference)
    subject, reference = (_figures(side, pair.unit) for side in costs)
    ratio = statistics.median(costs[1]) / statistics.median(costs[0])
    if pair.factor:
        target, met = f"{pair.factor:.3g}x", ratio >= pair.factor
    elif pair.under:
        target, met = f"< {pair.under:g} {pair.unit}", subject.median < pair.under
    else:
        target = f"< {pair.margin:g} {pair.unit} more"
        met = subject.median < reference.median + pair.margin
    return PairOutcome(
        pair.name,
        pair.unit,
        subject,
        reference,
        pair.reference_name,
        ratio,
        target,
        met,
    )


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.2f}"


def _spread(figures: Figures, unit: str) -> str:
    return f"{_number(figures.median)} ({_number(figures.best)}) {unit}"


def _times(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio >= 2 else f"{ratio:.2f}x"


def _cells(outcome: Outcome) -> list[str]:
    limit = outcome.limit
    return [
        outcome.name,
        _spread(outcome.skerry, outcome.unit),
        _spread(outcome.linux, outcome.unit),
        "-" if outcome.ratio is None else _times(outcome.ratio),
        outcome.target,
        _verdict(outcome.met),
        f"{outcome.limit_name}: {_spread(limit, outcome.unit)}" if limit else "",
    ]


def columns(lines: list[list[str]]) -> str:
    return "\n".join(wording.table(lines[0], lines[1:]))


def table(outcomes: list[Outcome]) -> str:
    heading = ["", "Skerry", "Linux", "ratio", "target", "", "limit"]
    return columns([heading, *map(_cells, outcomes)])


def count_table(outcomes: list[CountOutcome]) -> str:
    lines = [
        [each.name, f"{each.value:.3g} {each.unit}", each.target, _verdict(each.met)]
        for each in outcomes
    ]
    return columns([["", "with --seed 0", "target", ""], *lines])


def pair_table(outcomes: list[PairOutcome]) -> str:
    lines = [
        [
            each.name,
            _spread(each.subject, each.unit),
            f"{each.reference_name}: {_spread(each.reference, each.unit)}",
            _times(each.ratio),
            each.target,
            _verdict(each.met),
        ]
        for each in outcomes
    ]
    return columns([["", "Skerry", "beside", "ratio", "target", ""], *lines])
