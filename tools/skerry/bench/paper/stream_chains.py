# SPDX-License-Identifier: GPL-2.0-or-later
"""Chains of stream accelerators, by length and speed (thesis 6.7.3)."""

from collections.abc import Iterator
from functools import partial

from .. import chains
from ..chains import MAX_LENGTH, ROT13_BLOCK, VARIANTS, Case, Cost
from .data import Data, Record
from .experiment import Experiment, Finding, Panel, Run, Table, Trend
from .lab import Lab

SPEEDS = (0.5, 1, 2, 4)  # GB/s, which is bytes in a nanosecond
SLOWEST, FASTEST = SPEEDS[0], SPEEDS[-1]

COST_COLUMNS = {
    "time": "Modelled time (ms)",
    "instructions": "Instructions",
    "load": "Load on the cores (%)",
}


def cost_record(cost: Cost) -> Record:
    return {
        "time": cost.time_ns / 1e6,
        "instructions": cost.instructions,
        "load": 100 * cost.instructions / cost.time_ns,
    }


def _run(lab: Lab, speed: float) -> Iterator[Record]:
    lengths = [2] if lab.cut_down else range(1, MAX_LENGTH + 1)
    size = 16 * ROT13_BLOCK if lab.cut_down else chains.INPUT_SIZE
    cases = [Case(chains.rot13_chain(n), each) for n in lengths for each in VARIANTS]
    board = chains.board_for(cases[-1].chain, "on-chip")
    board["pe.rot13.cost"] = f"{ROT13_BLOCK / speed:.0f}ns"
    costs = chains.run_cases(lab.programs, cases, board, size)
    for case, cost in zip(cases, costs, strict=True):
        yield {
            "speed": speed,
            "length": len(case.chain.stages),
            "variant": case.variant,
            **cost_record(cost),
        }


def _runs(lab: Lab) -> list[Run]:
    return [
        partial(_run, lab, each) for each in ([FASTEST] if lab.cut_down else SPEEDS)
    ]


def _slowdowns(data: Data, variant: str) -> list[float]:
    """The longest chain's time over the shortest's, for each speed."""
    times = (data.numbers("time", variant=variant, speed=each) for each in SPEEDS)
    return [each[-1] / each[0] for each in times]


def _direct_is_flat(data: Data) -> Finding:
    worst = max(_slowdowns(data, "direct"))
    return Finding(worst <= 1.05, f"At most {worst:.2f} times")


def _slows_down(variant: str, data: Data) -> Finding:
    slow, *_, fast = _slowdowns(data, variant)
    text = f"{slow:.2f} times at {SLOWEST} GB/s, {fast:.2f} at {FASTEST}"
    return Finding(fast >= 1.1 and fast > slow, text)


def _loads(data: Data, variant: str) -> tuple[list[float], str]:
    loads = data.numbers("load", variant=variant, length=MAX_LENGTH)
    return loads, f"{loads[0]:.2g}% to {loads[-1]:.2g}%"


def _assisted_load_grows(data: Data) -> Finding:
    by_speed, text = _loads(data, "assisted")
    by_length = data.numbers("load", variant="assisted", speed=FASTEST)
    grows = by_speed == sorted(by_speed) and by_length == sorted(by_length)
    return Finding(grows, f"{text} for 8 stages")


def _assisted_load_is_high(data: Data) -> Finding:
    loads, text = _loads(data, "assisted")
    return Finding(min(loads) >= 50, text)


def _loads_at_most(variant: str, percent: int, data: Data) -> Finding:
    loads, text = _loads(data, variant)
    return Finding(max(loads) <= percent, text)


LENGTH_TEST = "8 stages take 10% longer than 1 at 4 GB/s, and lose more than at 0.5"

EXPERIMENT = Experiment(
    name="chains",
    section="6.7.3",
    title="Chains of stream accelerators",
    method="""
        4 MiB go from a file through 1 to 8 `rot13` accelerators into a file, in blocks
        of 4 KiB. The board's `cost` sets their speed. The [three
        variants](../benchmarks.md#chains) are the thesis's assisted, auto-pipes and
        autonomous ones. All outputs must be the host's. What a run over one block costs
        is taken off. The load is the instructions of all x86 cores for each nanosecond
        of modelled time.
    """,
    columns={
        "speed": "Speed (GB/s)",
        "length": "Accelerators",
        "variant": "Variant",
        **COST_COLUMNS,
    },
    runs=_runs,
    panels=tuple(
        Panel("length", y, "variant", {"speed": speed}, f"{speed} GB/s")
        for speed in (SLOWEST, FASTEST)
        for y in ("time", "load")
    ),
    tables=tuple(
        Table(("speed", "variant"), (value,), "length", {"speed": FASTEST})
        for value in ("time", "instructions")
    ),
    trends=(
        Trend(
            "The autonomous variant takes the same time for every length.",
            "8 stages within 5% of 1, at each speed",
            _direct_is_flat,
        ),
        Trend(
            "The assisted variant slows down with length and speed.",
            LENGTH_TEST,
            partial(_slows_down, "assisted"),
            "Transfers take no time, so the driver needs only its instructions for a "
            "block, and keeps up with every stage. In the thesis it also waits for "
            "each transfer. Behind PCIe it does so here too, and [falls "
            "behind](images.md).",
            instead="Longer assisted chains are hardly slower.",
        ),
        Trend(
            "So does the one with pipes.", LENGTH_TEST, partial(_slows_down, "piped")
        ),
        Trend(
            "The assisted load grows with both.",
            "With each stage at 4 GB/s, and with each speed for 8 stages",
            _assisted_load_grows,
        ),
        Trend(
            "It is 50% to 100% for 8 stages.",
            "At least 50% at each speed",
            _assisted_load_is_high,
            "The driver waits for no transfer, so slow stages leave it idle.",
            instead="The assisted driver can load its core less.",
        ),
        Trend(
            "With pipes, 8 stages load the cores by 3% to 6%.",
            "At most 6% at each speed",
            partial(_loads_at_most, "piped", 6),
            "A pipe's windows average about a third of the thesis's 128 KiB, and each "
            "costs two requests. The last stage also commits its file whenever it "
            "waits. And an instruction takes 1 ns, while the thesis runs at 3 GHz.",
            instead="Pipes load the cores more.",
        ),
        Trend(
            "Autonomous, they load them by 1% to 3%.",
            "At most 3% at each speed",
            partial(_loads_at_most, "direct", 3),
        ),
    ),
)
