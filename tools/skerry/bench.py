# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry bench`: Skerry beside Linux under QEMU.

A benchmark is one `Row`, which is timed on both systems, or one `Count`.
"""

import contextlib
import json
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from . import build
from .bench_counts import kernel_calls, slicing_overhead
from .bench_linux import Linux
from .bench_probes import (
    Shell,
    idle_share,
    lifetime,
    memory_growth,
    seconds_per_unit,
    shell,
    skerry_run,
)
from .errors import SkerryError
from .options import Parser
from .paths import ROOT
from .steps import Command, say

RUNS = 5
RUNS_FOR_A_LIMIT = 3
WORK_MILLISECONDS = 300
BUSYBOX = Path("/bin/busybox")
LINUX_PROGRAMS = [
    "fork-exec",
    "large-program",
    "pipe-ping-pong",
    "read-file",
    "small-program",
    "touch-pages",
]

# A sample is a cost, so less is better. This turns it into a figure of a unit.
UNITS: dict[str, Callable[[float], float]] = {
    "ms": lambda seconds: seconds * 1e3,
    "us": lambda seconds: seconds * 1e6,
    "MiB/s": lambda seconds_per_byte: 2**-20 / seconds_per_byte,
    "MiB": lambda size: size / 2**20,
    "%": lambda share: share * 100,
}


@dataclass(frozen=True)
class Row:
    """The target is a factor by which to beat Linux, or else a figure's limit."""

    name: str
    unit: str
    skerry: Callable[[], float]
    linux: Callable[[], float]
    factor: float = 0
    limit: float = 0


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


@dataclass(frozen=True)
class Count:
    """A figure that is exact, and has no counterpart on Linux."""

    name: str
    unit: str
    take: Callable[[], float]
    most: float


@dataclass(frozen=True)
class CountOutcome:
    name: str
    unit: str
    value: float
    target: str
    met: bool


T = TypeVar("T", Row, Count)


class _Baseline(contextlib.ExitStack):
    """Linux, which is fetched and booted only once a row needs it."""

    def __init__(self, programs: Path) -> None:
        super().__init__()
        self._programs = programs

    @cached_property
    def linux(self) -> Linux:
        scratch = self.enter_context(tempfile.TemporaryDirectory(prefix="skerry-"))
        return Linux(self._programs / "linux-init", Path(scratch))

    @cached_property
    def shell(self) -> Shell:
        files = [self._programs / name for name in LINUX_PROGRAMS]
        command = self.linux.command(BUSYBOX, "sh", files)
        return self.enter_context(shell(command, rb"/home # "))

    def timing(self, name: str, *files: str) -> Callable[[], float]:
        words = [f"/{name}", str(WORK_MILLISECONDS), *(f"/{file}" for file in files)]
        return lambda: self.shell.seconds_per_unit(" ".join(words))


def round_trips(programs: Path, milliseconds: int) -> Command:
    line = f"serve echo ./echo-server & with echo ./echo-client {milliseconds}"
    return skerry_run(line, programs / "echo-server", programs / "echo-client")


def _rows(baseline: _Baseline, programs: Path) -> list[Row]:
    def on_skerry(name: str, *files: str) -> Callable[[], float]:
        line = " ".join([f"./{name}", str(WORK_MILLISECONDS), *files])
        command = skerry_run(line, *(programs / file for file in (name, *files)))
        return partial(seconds_per_unit, command)

    def alike(name: str, unit: str, program: str, factor: float) -> Row:
        return Row(name, unit, on_skerry(program), baseline.timing(program), factor)

    def starting(name: str, program: str) -> Row:
        ours = on_skerry("start-process", program)
        return Row(name, "us", ours, baseline.timing("fork-exec", program), factor=1)

    def talking(name: str, *options: str, factor: float) -> Row:
        command = [*round_trips(programs, WORK_MILLISECONDS), *options]
        ours = partial(seconds_per_unit, command)
        return Row(name, "us", ours, baseline.timing("pipe-ping-pong"), factor)

    sparse = programs / "map-sparsely"
    return [
        Row(
            "start to exit",
            "ms",
            partial(lifetime, skerry_run("true")),
            lambda: lifetime(baseline.linux.command(), b"powering off"),
            factor=8,
        ),
        talking("round trip", factor=40),
        alike("read", "MiB/s", "read-file", factor=3),
        alike("first touch", "us", "touch-pages", factor=2),
        starting("small program", "small-program"),
        starting("large program", "large-program"),
        Row(
            "sparse mapping",
            "MiB",
            partial(memory_growth, skerry_run("./map-sparsely", sparse)),
            lambda: memory_growth(baseline.linux.command(sparse)),
            limit=12,
        ),
        Row(
            "idle prompt",
            "%",
            partial(idle_share, [ROOT / "skerry", "run"], rb"skerry:.*\$ "),
            lambda: baseline.shell.idle_share(),
            limit=1,
        ),
        talking("shared core", "--cores=1", factor=2),
    ]


def _counts(programs: Path) -> list[Count]:
    return [
        Count("time slices", "%", partial(slicing_overhead, programs), most=3),
        Count("kernel calls", "calls", partial(kernel_calls, programs), most=0),
    ]


def _choose(wanted: list[str], names: list[str]) -> list[str]:
    """The names that hold one of the wanted texts; all if there is none."""
    for text in wanted:
        if not any(text in name for name in names):
            raise SkerryError(f'no row matches "{text}"; there are {", ".join(names)}')
    return [name for name in names if any(text in name for text in wanted or [""])]


def _figures(costs: list[float], unit: str) -> Figures:
    convert = UNITS[unit]
    return Figures(
        convert(statistics.median(costs)), convert(min(costs)), [*map(convert, costs)]
    )


def measure(row: Row) -> Outcome:
    """The two systems take turns, so that a host's changing load hits both."""
    ours, theirs = [], []
    for _ in range(RUNS if row.factor else RUNS_FOR_A_LIMIT):
        ours.append(row.skerry())
        theirs.append(row.linux())

    skerry, linux = _figures(ours, row.unit), _figures(theirs, row.unit)
    our_cost, their_cost = statistics.median(ours), statistics.median(theirs)
    if row.factor:
        target, met = f"{row.factor:g}x", their_cost >= row.factor * our_cost
    else:
        target, met = f"< {row.limit:g} {row.unit}", skerry.median < row.limit
    ratio = their_cost / our_cost if our_cost else None
    return Outcome(row.name, row.unit, skerry, linux, ratio, target, met)


def count(item: Count) -> CountOutcome:
    value = item.take()
    target = f"<= {item.most:g} {item.unit}"
    return CountOutcome(item.name, item.unit, value, target, value <= item.most)


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.2f}"


def _cells(outcome: Outcome) -> list[str]:
    return [
        outcome.name,
        *(
            f"{_number(side.median)} ({_number(side.best)}) {outcome.unit}"
            for side in (outcome.skerry, outcome.linux)
        ),
        "-" if outcome.ratio is None else f"{outcome.ratio:.1f}x",
        outcome.target,
        _verdict(outcome.met),
    ]


def _columns(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def table(outcomes: list[Outcome]) -> str:
    heading = ["", "Skerry", "Linux", "ratio", "target", ""]
    return _columns([heading, *map(_cells, outcomes)])


def count_table(outcomes: list[CountOutcome]) -> str:
    lines = [
        [each.name, f"{each.value:.3g} {each.unit}", each.target, _verdict(each.met)]
        for each in outcomes
    ]
    return _columns([["", "with --seed 0", "target", ""], *lines])


def _announced(items: list[T], chosen: list[str]) -> Iterator[T]:
    for item in items:
        if item.name in chosen:
            say(f"measuring: {item.name}")
            yield item


def main(arguments: list[str]) -> int:
    parser = Parser("skerry bench", "Measure Skerry beside Linux under QEMU.")
    parser.add_argument(
        "rows", metavar="ROW", nargs="*", help="only the rows with this in their name"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, not a table")
    options = parser.parse_intermixed_args(arguments)

    programs = build.update("system", "bench-programs").directory / "tests/bench"
    with _Baseline(programs) as baseline:
        rows, counts = _rows(baseline, programs), _counts(programs)
        names = [row.name for row in rows] + [each.name for each in counts]
        chosen = _choose(options.rows, names)
        measured = [measure(row) for row in _announced(rows, chosen)]
        beside = baseline.linux.describe() if measured else None
    counted = [count(each) for each in _announced(counts, chosen)]

    if options.json:
        report = {"baseline": beside, "rows": measured, "counts": counted}
        print(json.dumps(report, default=vars, indent=2))
        return 0
    parts = []
    if measured:
        parts += [table(measured), f"Median (best) of several runs, beside {beside}."]
    if counted:
        parts.append(count_table(counted))
    print("\n\n".join(parts))
    return 0
