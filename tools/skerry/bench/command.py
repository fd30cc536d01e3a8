# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry bench`: Skerry beside Linux under QEMU.

This file gathers the benchmarks, and runs those that are chosen. kinds.py has
their kinds.
"""

import gc
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from ..building import build
from ..errors import SkerryError
from ..messages import say
from ..options import Parser
from .banks import bank_saving, bank_sweep, bank_table
from .beside_linux import Baseline, rows_beside_linux
from .boards import board_pairs
from .chains import Chains, chain_table
from .counters import counter_costs
from .counts import kernel_calls, slicing_overhead
from .kinds import (
    Count,
    Pair,
    Row,
    Sweep,
    compare,
    count,
    count_table,
    measure,
    pair_table,
    table,
)
from .paper.command import evaluate
from .scale import scale_counts
from .semaphores import Semaphores, semaphore_table
from .stack import stack_costs, stack_table
from .streams import stream_pairs
from .workloads import Workloads

T = TypeVar("T", Row, Count, Pair)


def _counts(programs: Path, chains: Chains) -> list[Count]:
    return [
        Count("time slices", "%", partial(slicing_overhead, programs), most=3),
        Count("kernel calls", "calls", partial(kernel_calls, programs), most=0),
        Count("bank saving", "%", partial(bank_saving, programs), least=30),
        Count("accel saving", "times", chains.saving, least=30),
        *counter_costs(programs),
        *scale_counts(programs),
    ]


def _sweeps(programs: Path, chains: Chains, semaphores: Semaphores) -> list[Sweep]:
    return [
        Sweep("accel chains", "chains", chains.sweep, chain_table),
        Sweep("stack core", "stack_core", partial(stack_costs, programs), stack_table),
        Sweep(
            "semaphore costs",
            "semaphores",
            lambda: semaphores.costs,
            semaphore_table,
            nothing={},
        ),
        Sweep("bank costs", "banks", partial(bank_sweep, programs), bank_table),
    ]


def _take(sweep: Sweep, chosen: list[str]) -> object:
    if sweep.name not in chosen:
        return sweep.nothing
    say(f"measuring: {sweep.name}")
    return sweep.take()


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
    parser.add_argument(
        "--paper",
        action="store_true",
        help="run the thesis's experiments instead; a ROW is then the name of one",
    )
    parser.add_argument(
        "--output", metavar="DIR", help="where --paper writes; build/paper by default"
    )
    options = parser.parse_intermixed_args(arguments)
    if options.paper and options.json:
        parser.error("--paper writes CSV files, and has no --json")
    gc.enable()  # which the launcher does without; machines and plots leave cycles
    if options.paper:
        return evaluate(options.rows, options.output)
    if options.output is not None:
        parser.error("--output needs --paper")

    programs = build.update("system", "bench-programs").directory / "tests/bench"
    chains = Chains(programs)
    counts, pairs = _counts(programs, chains), [*board_pairs(programs), *stream_pairs()]
    semaphores = Semaphores(programs)
    counts += semaphores.counts()
    sweeps = _sweeps(programs, chains, semaphores)
    with (
        Baseline(programs) as baseline,
        Workloads(programs, lambda: baseline.linux) as workloads,
    ):
        rows = rows_beside_linux(baseline, programs) + workloads.rows()
        items: list[Row | Count | Pair | Sweep] = [*rows, *counts, *pairs, *sweeps]
        chosen = _choose(options.rows, [item.name for item in items])
        measured = [measure(row) for row in _announced(rows, chosen)]
        beside = baseline.linux.describe() if measured else None
    counted = [count(each) for each in _announced(counts, chosen)]
    compared = [compare(pair) for pair in _announced(pairs, chosen)]
    swept = {sweep.key: _take(sweep, chosen) for sweep in sweeps}

    if options.json:
        report = {
            "baseline": beside,
            "rows": measured,
            "counts": counted,
            "pairs": compared,
            **swept,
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
    parts += [each.table(swept[each.key]) for each in sweeps if each.name in chosen]
    print("\n\n".join(parts))
    return 0
