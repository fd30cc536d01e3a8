# SPDX-License-Identifier: GPL-2.0-or-later
"""What sharing a core costs, and how little the kernel hears of those that do not."""

from pathlib import Path
from typing import NamedTuple

from . import seeded

# About 100 million instructions for each program
COMPUTE_ROUNDS = 8_000_000
ROUND_TRIPS = 10_000


class Computation(NamedTuple):
    instructions: int
    switches: int


class Sharing(NamedTuple):
    in_turn: Computation
    at_once: Computation

    @property
    def overhead(self) -> float:
        """How many percent more instructions the programs take at once."""
        return 100 * (self.at_once.instructions / self.in_turn.instructions - 1)


def share_core(
    programs: Path,
    rounds: int,
    time_slice: str = "1ms",
    settings: seeded.Settings | None = None,
) -> Sharing:
    """Run two programs on one core: one after the other, and at once."""
    result = seeded.run(
        f"./share-core {rounds}",
        programs / "share-core",
        cores=1,
        settings={"kernel.slice": time_slice, **(settings or {})},
    )
    lines = map(str.split, result.text.splitlines())
    ways = {name: Computation(*map(int, figures)) for name, *figures in lines}
    return Sharing(ways["in-turn"], ways["at-once"])


def slicing_overhead(programs: Path) -> float:
    return share_core(programs, COMPUTE_ROUNDS).overhead


def kernel_calls(
    programs: Path, round_trips: int = ROUND_TRIPS, cores: int | None = None
) -> int:
    """The calls and reports from a client and a server while they talk."""
    line = f"serve echo ./echo-server & with echo ./count-calls $! {round_trips}"
    both = programs / "echo-server", programs / "count-calls"
    return int(seeded.run(line, *both, cores=cores).text)
