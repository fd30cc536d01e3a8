# SPDX-License-Identifier: GPL-2.0-or-later
"""The benchmarks that count. They run under `--seed 0`, so one run is exact."""

from pathlib import Path
from typing import NamedTuple

from .probes import output, skerry_run

# About 100 million instructions for each program
COMPUTE_ROUNDS = 8_000_000
ROUND_TRIPS = 10_000


class Computation(NamedTuple):
    instructions: int
    switches: int


def share_core(
    programs: Path, rounds: int, *more: str
) -> tuple[Computation, Computation]:
    """Run two programs on one core: one after the other, and at once."""
    options = ["--seed=0", "--cores=1", "--set=kernel.slice=1ms", *more]
    command = skerry_run(f"./share-core {rounds}", programs / "share-core")
    lines = map(bytes.split, output([*command, *options]).splitlines())
    ways = {name: Computation(*map(int, figures)) for name, *figures in lines}
    return ways[b"in-turn"], ways[b"at-once"]


def slicing_overhead(programs: Path) -> float:
    """How many percent more instructions the programs take at once."""
    in_turn, at_once = share_core(programs, COMPUTE_ROUNDS)
    return 100 * (at_once.instructions / in_turn.instructions - 1)


def kernel_calls(programs: Path, *options: str, round_trips: int = ROUND_TRIPS) -> int:
    """The calls and reports from a client and a server while they talk."""
    line = f"serve echo ./echo-server & with echo ./count-calls $! {round_trips}"
    command = skerry_run(line, programs / "echo-server", programs / "count-calls")
    return int(output([*command, "--seed=0", *options]))
