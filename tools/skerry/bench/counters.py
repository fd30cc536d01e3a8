# SPDX-License-Identifier: GPL-2.0-or-later
"""What the performance counters cost, in instructions under `--seed 0`."""

from functools import cache, partial
from pathlib import Path

from . import seeded
from .kinds import Count

# The paper's best overhead, in clock ticks. It has no figure for a read.
PAPER_OVERHEAD = 22
MOST = {
    "command": PAPER_OVERHEAD,
    "overhead": PAPER_OVERHEAD,
    "start": PAPER_OVERHEAD,
    "stop": PAPER_OVERHEAD,
    "read": 64,
}


@cache
def _costs(programs: Path) -> dict[str, int]:
    return seeded.figures(seeded.run("./counter-costs", programs / "counter-costs"))


def _cost(programs: Path, name: str) -> int:
    return _costs(programs)[name]


def counter_costs(programs: Path) -> list[Count]:
    """Asking the kernel has to cost more than any way without it."""

    def row(name: str, **target: int) -> Count:
        take = partial(_cost, programs, name)
        return Count(f"counters {name}", "instructions", take, **target)

    rows = [row(name, most=most) for name, most in MOST.items()]
    return [*rows, row("kernel", least=max(MOST.values()))]
