# SPDX-License-Identifier: GPL-2.0-or-later
"""What register banks save, in instructions under `--seed 0` on one core."""

import operator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import seeded
from .counts import Computation, share_core
from .kinds import columns

BANKS = (0, 2, 4, 8)
ROUNDS = 100

# About 13 million instructions for each of two programs, in slices of 50,000
COMPUTE_ROUNDS = 1_000_000
SLICE = "50us"


@dataclass(frozen=True)
class Cost:
    operation: str
    vpes: int
    banks: int
    instructions: int


def _board(banks: int) -> seeded.Settings:
    """A VPE that sleeps gives up the core at once, or the clock would count a wait."""
    return {"pe.core.banks": banks, "kernel.idle_delay": "1ns"}


def _price_of_sharing(programs: Path, banks: int, rounds: int) -> Computation:
    in_turn, at_once = share_core(programs, rounds, SLICE, _board(banks))
    return Computation(*map(operator.sub, at_once, in_turn))


@cache
def _preemption(programs: Path, banks: int) -> Cost:
    """By the difference of two lengths, which leaves out the programs' start."""
    short, long = (
        _price_of_sharing(programs, banks, times * COMPUTE_ROUNDS) for times in (1, 2)
    )
    instructions, switches = map(operator.sub, long, short)
    return Cost("preemption", 2, banks, round(instructions / switches))


def _costs(programs: Path, banks: int) -> list[Cost]:
    """Of all operations but a preemption."""
    result = seeded.run(
        f"./switch-costs {ROUNDS}",
        programs / "switch-costs",
        cores=1,
        settings=_board(banks),
    )
    lines = map(str.split, result.text.splitlines())
    return [Cost(name, int(vpes), banks, int(cost)) for name, vpes, cost in lines]


def bank_saving(programs: Path) -> float:
    """How many percent fewer instructions a switch takes with two banks."""
    without, banked = (_preemption(programs, banks) for banks in BANKS[:2])
    return 100 * (1 - banked.instructions / without.instructions)


def bank_sweep(programs: Path) -> list[Cost]:
    return [
        cost
        for banks in BANKS
        for cost in (_preemption(programs, banks), *_costs(programs, banks))
    ]


def bank_table(sweep: list[Cost]) -> str:
    rows: dict[tuple[str, str], list[str]] = {}
    for cost in sweep:
        row = rows.setdefault((cost.operation, str(cost.vpes)), [])
        row.append(str(cost.instructions))
    heading = ["instructions", "VPEs", *(f"{banks} banks" for banks in BANKS)]
    return columns([heading, *([*name, *row] for name, row in rows.items())])
