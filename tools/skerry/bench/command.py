# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry bench`: Skerry beside Linux under QEMU.

This file lists the benchmarks. kinds.py has their kinds.
"""

import contextlib
import json
import tempfile
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from .. import build
from ..errors import SkerryError
from ..options import Parser
from ..paths import ROOT
from ..steps import Command, say
from ..workloads import BUSYBOX
from .banks import bank_saving, bank_sweep, bank_table
from .chains import Chains, chain_table
from .counters import counter_costs
from .counts import kernel_calls, slicing_overhead
from .kinds import (
    Count,
    Pair,
    Row,
    compare,
    count,
    count_table,
    measure,
    pair_table,
    table,
)
from .linux import Linux
from .probes import (
    Shell,
    idle_share,
    lifetime,
    memory_growth,
    seconds_per_unit,
    shell,
    skerry_run,
)
from .semaphores import SEMAPHORE_TABLE, Semaphores, semaphore_table
from .stack import stack_costs, stack_table
from .streams import stream_pairs
from .workloads import Workloads

WORK_MILLISECONDS = 300
CHAIN_TABLE = "accel chains"
STACK_TABLE = "stack core"
BANK_TABLE = "bank costs"
LINUX_PROGRAMS = [
    "fork-exec",
    "large-program",
    "pipe-ping-pong",
    "read-file",
    "small-program",
    "touch-pages",
]

T = TypeVar("T", Row, Count, Pair)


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
            "fork exec",
            "us",
            on_skerry("fork-exec", "small-program"),
            baseline.timing("fork-exec", "small-program"),
            factor=1,
        ),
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


def _counts(programs: Path, chains: Chains) -> list[Count]:
    return [
        Count("time slices", "%", partial(slicing_overhead, programs), most=3),
        Count("kernel calls", "calls", partial(kernel_calls, programs), most=0),
        Count("bank saving", "%", partial(bank_saving, programs), least=30),
        Count("accel saving", "times", chains.saving, least=30),
        *counter_costs(programs),
    ]


def _choose(wanted: list[str], names: list[str]) -> list[str]:
    """The names that hold one of the wanted texts; all if there is none."""
    for text in wanted:
        if not any(text in name for name in names):
            raise SkerryError(f'no row matches "{text}"; there are {", ".join(names)}')
    return [name for name in names if any(text in name for text in wanted or [""])]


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
    chains = Chains(programs)
    counts, pairs = _counts(programs, chains), stream_pairs()
    semaphores = Semaphores(programs)
    counts += semaphores.counts()
    with (
        _Baseline(programs) as baseline,
        Workloads(programs, lambda: baseline.linux) as workloads,
    ):
        rows = _rows(baseline, programs) + workloads.rows()
        items: list[Row | Count | Pair] = [*rows, *counts, *pairs]
        tables = [CHAIN_TABLE, STACK_TABLE, SEMAPHORE_TABLE, BANK_TABLE]
        chosen = _choose(options.rows, [*(item.name for item in items), *tables])
        measured = [measure(row) for row in _announced(rows, chosen)]
        beside = baseline.linux.describe() if measured else None
    counted = [count(each) for each in _announced(counts, chosen)]
    compared = [compare(pair) for pair in _announced(pairs, chosen)]
    chained = []
    if CHAIN_TABLE in chosen:
        say(f"measuring: {CHAIN_TABLE}")
        chained = chains.sweep()
    stacked = []
    if STACK_TABLE in chosen:
        say(f"measuring: {STACK_TABLE}")
        stacked = stack_costs(programs)
    semaphore_costs = semaphores.costs if SEMAPHORE_TABLE in chosen else {}
    banked = []
    if BANK_TABLE in chosen:
        say(f"measuring: {BANK_TABLE}")
        banked = bank_sweep(programs)

    if options.json:
        report = {
            "baseline": beside,
            "rows": measured,
            "counts": counted,
            "pairs": compared,
            "chains": chained,
            "stack_core": stacked,
            "semaphores": semaphore_costs,
            "banks": banked,
        }
        print(json.dumps(report, default=vars, indent=2))
        return 0
    parts = []
    if measured:
        parts += [table(measured), f"Median (best) of several runs, beside {beside}."]
    if counted:
        parts.append(count_table(counted))
    if compared:
        parts.append(pair_table(compared))
    if chained:
        parts.append(chain_table(chained))
    if stacked:
        parts.append(stack_table(stacked))
    if semaphore_costs:
        parts.append(semaphore_table(semaphore_costs))
    if banked:
        parts.append(bank_table(banked))
    print("\n\n".join(parts))
    return 0
