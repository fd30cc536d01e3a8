# SPDX-License-Identifier: GPL-2.0-or-later
"""The stack core's ways into its supervisor, beside the figures of the poster."""

import json
import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .kinds import columns
from .probes import output, skerry_run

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


def _run(programs: Path, arguments: str) -> tuple[bytes, int]:
    """Its output, and the nanoseconds of the whole run."""
    line = f"./stack-calls {arguments} </bin/busybox"
    command = skerry_run(line, programs / "stack-calls")
    with tempfile.NamedTemporaryFile(prefix="skerry-") as stats:
        cells = output([*command, "--seed=0", f"--stats={stats.name}"])
        return cells, json.loads(Path(stats.name).read_bytes())["run"]["time_ns"]


def stack_costs(programs: Path) -> list[StackCost]:
    cells, time = _run(programs, "once")
    counter, *cycles = struct.unpack(f"<{1 + len(WAYS)}Q", cells)
    costs = [
        StackCost(name, "cycles", figure - counter, poster)
        for (name, poster), figure in zip(WAYS.items(), cycles, strict=True)
    ]
    per_block = (_run(programs, "once more")[1] - time) / BLOCKS_PER_ARGUMENT
    return [*costs, StackCost("block read, with its waits", "ns", round(per_block))]


def stack_table(costs: list[StackCost]) -> str:
    lines = [
        [each.name, f"{each.value} {each.unit}", str(each.poster or "-")]
        for each in costs
    ]
    return columns([["", "with --seed 0", "poster"], *lines])
