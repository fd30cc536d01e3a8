# SPDX-License-Identifier: GPL-2.0-or-later
"""What semaphores cost in software and in the unit, counted under `--seed 0`."""

from functools import cached_property, partial
from pathlib import Path

from .kinds import Count, columns
from .probes import output, skerry_run

SLOTS = {"software": 0, "unit": 256}

# For each way, a figure for each name that count-semaphores prints
Costs = dict[str, dict[str, int]]


class Semaphores:
    def __init__(self, programs: Path) -> None:
        self._command = skerry_run("./count-semaphores", programs / "count-semaphores")

    def _count(self, slots: int) -> dict[str, int]:
        text = output([*self._command, "--seed=0", f"--set=semaphores={slots}"])
        return {name: int(n) for name, n in map(str.split, text.decode().splitlines())}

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
