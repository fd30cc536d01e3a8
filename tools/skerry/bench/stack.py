# SPDX-License-Identifier: GPL-2.0-or-later
"""The stack core's ways into its supervisor, beside the figures of the poster."""

import struct
from dataclasses import dataclass
from pathlib import Path

from . import seeded
from .kinds import columns

# In the order of tests/bench/stack-calls.stk, with the poster's cycles
WAYS = {
    "getpid by trap": 98,
    "getpid by system call": 81,
    "read by trap, new block": None,
    "read by trap": 105,
    "block read by system call": None,
}
BLOCKS_PER_ARGUMENT = 100


@dataclass(frozen=True)
class StackCost:
    name: str
    unit: str
    value: int
    poster: int | None = None


def stack_costs(programs: Path) -> list[StackCost]:
    once, twice = (
        seeded.run(f"./stack-calls {arguments} </bin/busybox", programs / "stack-calls")
        for arguments in ("once", "once more")
    )
    counter, *cycles = struct.unpack(f"<{1 + len(WAYS)}Q", once.stdout)
    costs = [
        StackCost(name, "cycles", figure - counter, poster)
        for (name, poster), figure in zip(WAYS.items(), cycles, strict=True)
    ]
    per_block = (twice.count("time_ns") - once.count("time_ns")) / BLOCKS_PER_ARGUMENT
    return [*costs, StackCost("block read, with its waits", "ns", round(per_block))]


def stack_table(costs: list[StackCost]) -> str:
    lines = [
        [each.name, f"{each.value} {each.unit}", str(each.poster or "-")]
        for each in costs
    ]
    return columns([["", "with --seed 0", "poster"], *lines])
