# SPDX-License-Identifier: GPL-2.0-or-later
"""What semaphores cost in software and in the unit, counted under `--seed 0`."""

from functools import cached_property, partial
from pathlib import Path

from . import seeded
from .kinds import Count, columns

SLOTS = {"software": 0, "unit": 256}

# For each way, a figure for each name that count-semaphores prints
Costs = dict[str, dict[str, int]]


class Semaphores:
    def __init__(self, programs: Path) -> None:
        self._program = programs / "count-semaphores"

    def _count(self, slots: int) -> dict[str, int]:
        settings = {"semaphores": slots}
        return seeded.figures(
            seeded.run("./count-semaphores", self._program, settings=settings)
        )

    @cached_property
    def costs(self) -> Costs:
        return {way: self._count(slots) for way, slots in SLOTS.items()}

    def saving(self, name: str) -> float:
        return self.costs["software"][name] / self.costs["unit"][name]

    def counts(self) -> list[Count]:
        return [
            Count(f"semaphore {name}", "times", partial(self.saving, name), least=10)
            for name in ("up", "down")
        ]


def semaphore_table(costs: Costs) -> str:
    lines = [
        [name.replace("-", " "), *(f"{costs[way][name]:,}" for way in costs)]
        for name in costs["unit"]
    ]
    return columns([["semaphores, with --seed 0", *costs], *lines])
