# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry bench`: Skerry beside Linux under QEMU. A benchmark is one `Row`."""

import json
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import build
from .bench_linux import Linux
from .bench_probes import (
    Shell,
    idle_share,
    lifetime,
    memory_growth,
    seconds_per_unit,
    shell,
)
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


def skerry_run(line: str, *programs: Path) -> Command:
    adds = [f"--add={program}" for program in programs]
    return [ROOT / "skerry", "run", *adds, "-c", line]


def round_trips(programs: Path, milliseconds: int) -> Command:
    line = f"serve echo ./echo-server & with echo ./echo-client {milliseconds}"
    return skerry_run(line, programs / "echo-server", programs / "echo-client")


def _timed_rows(linux: Shell, programs: Path) -> list[Row]:
    def on_skerry(name: str, *files: str) -> Callable[[], float]:
        line = " ".join([f"./{name}", str(WORK_MILLISECONDS), *files])
        command = skerry_run(line, *(programs / file for file in (name, *files)))
        return partial(seconds_per_unit, command)

    def on_linux(name: str, *files: str) -> Callable[[], float]:
        words = [f"/{name}", str(WORK_MILLISECONDS), *(f"/{file}" for file in files)]
        return partial(linux.seconds_per_unit, " ".join(words))

    def starting(name: str, program: str) -> Row:
        ours = on_skerry("start-process", program)
        return Row(name, "us", ours, on_linux("fork-exec", program), factor=1)

    return [
        Row(
            "round trip",
            "us",
            partial(seconds_per_unit, round_trips(programs, WORK_MILLISECONDS)),
            on_linux("pipe-ping-pong"),
            factor=40,
        ),
        Row("read", "MiB/s", on_skerry("read-file"), on_linux("read-file"), factor=3),
        Row(
            "first touch",
            "us",
            on_skerry("touch-pages"),
            on_linux("touch-pages"),
            factor=2,
        ),
        starting("small program", "small-program"),
        starting("large program", "large-program"),
    ]


def _rows(linux: Linux, linux_shell: Shell, programs: Path) -> list[Row]:
    sparse = programs / "map-sparsely"
    return [
        Row(
            "start to exit",
            "ms",
            partial(lifetime, skerry_run("true")),
            partial(lifetime, linux.command(), b"powering off"),
            factor=8,
        ),
        *_timed_rows(linux_shell, programs),
        Row(
            "sparse mapping",
            "MiB",
            partial(memory_growth, skerry_run("./map-sparsely", sparse)),
            partial(memory_growth, linux.command(sparse)),
            limit=12,
        ),
        Row(
            "idle prompt",
            "%",
            partial(idle_share, [ROOT / "skerry", "run"], rb"skerry:.*\$ "),
            linux_shell.idle_share,
            limit=1,
        ),
    ]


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
        "met" if outcome.met else "MISSED",
    ]


def table(outcomes: list[Outcome]) -> str:
    lines = [["", "Skerry", "Linux", "ratio", "target", ""], *map(_cells, outcomes)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def main(arguments: list[str]) -> int:
    parser = Parser("skerry bench", "Measure Skerry beside Linux under QEMU.")
    parser.add_argument("--json", action="store_true", help="print JSON, not a table")
    options = parser.parse_args(arguments)

    programs = build.update("system", "bench-programs").directory / "tests/bench"
    outcomes = []
    with tempfile.TemporaryDirectory(prefix="skerry-") as scratch:
        linux = Linux(programs / "linux-init", Path(scratch))
        files = [programs / name for name in LINUX_PROGRAMS]
        with shell(linux.command(BUSYBOX, "sh", files), rb"/home # ") as linux_shell:
            for row in _rows(linux, linux_shell, programs):
                say(f"measuring: {row.name}")
                outcomes.append(measure(row))

    if options.json:
        report = {"baseline": linux.describe(), "rows": outcomes}
        print(json.dumps(report, default=vars, indent=2))
    else:
        print(table(outcomes))
        print(f"\nMedian (best) of several runs, beside {linux.describe()}.")
    return 0
