# SPDX-License-Identifier: GPL-2.0-or-later
"""What a large board costs beside a small one, and what a thread for each gains."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..paths import ROOT
from ..steps import Command
from .beside_linux import round_trips
from .kinds import Pair
from .probes import (
    SKERRY_PROMPT,
    SKERRY_SHELL,
    prompt_memory,
    prompt_time,
    seconds_per_unit,
    skerry_run,
)

MANY, FEW = 200, 8

# About a second for each of the two programs
COMPUTE_ROUNDS = 400_000_000


def on_board(command: Command, pes: int) -> Command:
    """One of the PEs is the kernel's."""
    board = ROOT / "tests/bench/cores.toml"
    return [*command, f"--board={board}", f"--cores={pes - 1}"]


def board_pairs(programs: Path) -> list[Pair]:
    def sizes(
        name: str,
        unit: str,
        probe: Callable[[Command], float],
        command: Command,
        **target: float,
    ) -> Pair:
        many, few = (partial(probe, on_board(command, pes)) for pes in (MANY, FEW))
        return Pair(f"{MANY} PEs {name}", unit, many, few, f"{FEW} PEs", **target)

    time = partial(prompt_time, prompt=SKERRY_PROMPT)
    memory = partial(prompt_memory, prompt=SKERRY_PROMPT)
    twice = skerry_run(f"./compute-twice {COMPUTE_ROUNDS}", programs / "compute-twice")
    return [
        sizes("prompt", "ms", time, SKERRY_SHELL, under=2000),
        sizes("memory", "MiB", memory, SKERRY_SHELL, under=512),
        sizes("message", "us", seconds_per_unit, round_trips(programs), factor=1 / 1.2),
        Pair(
            "parallel",
            "ms",
            partial(seconds_per_unit, [*twice, "--parallel"]),
            partial(seconds_per_unit, twice),
            "one thread",
            factor=1.7,
        ),
    ]
