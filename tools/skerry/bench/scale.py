# SPDX-License-Identifier: GPL-2.0-or-later
"""What ten times as much of a thing costs, in instructions under `--seed 0`.

`PROGRAM CASE N`, of tests/bench/, prepares N things and hands the work on them
to `measure_instructions`.
"""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .kinds import Count
from .probes import output, skerry_run

MOST_GROWTH = 12


class Growth(NamedTuple):
    program: str
    case: str
    many: int  # is compared with a tenth of it
    options: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"scale {self.case}"


# Files and directories
FILES = [
    Growth("grow-files", case, many)
    for case, many in {
        "file-size": 100_000,
        "create-entries": 100_000,
        "find-entries": 100_000,
        "list-entries": 100_000,
        "rename-entries": 100_000,
        "remove-entries": 100_000,
        "enter-directories": 10_000,
        "scatter-extents": 10_000,
        "append-extents": 10_000,
        "read-extents": 10_000,
        "map-extents": 5_000,
        "truncate-extents": 10_000,
        "remove-extents": 10_000,
        "reuse-blocks": 100_000,
        "open-files": 1_000,
    }.items()
]

# Pipes and descriptors
DESCRIPTORS = [
    Growth("many-descriptors", "pipes", 500),
    Growth("many-descriptors", "duplicates", 1000),
    Growth("many-descriptors", "polled-pipes", 500),
    Growth("many-descriptors", "inherited-pipes", 500),
    Growth("many-descriptors", "shell-variables", 1000),
    Growth("many-descriptors", "polling-processes", 100, ("--cores=1",)),
    Growth("many-descriptors", "named-pipe-readers", 100, ("--cores=1",)),
    Growth("many-descriptors", "sleeping-threads", 1000),
]

# Capabilities, VPEs and mappings
OBJECTS: list[Growth] = []

GROWTHS = [*FILES, *DESCRIPTORS, *OBJECTS]


def _instructions(programs: Path, growth: Growth, things: int) -> int:
    line = f"./{growth.program} {growth.case} {things}"
    command = skerry_run(line, programs / growth.program)
    printed = output([*command, "--seed=0", *growth.options])
    (instructions,) = re.findall(rb"(?m)^instructions (\d+)$", printed)
    return int(instructions)


def tenfold(programs: Path, growth: Growth) -> float:
    few = _instructions(programs, growth, growth.many // 10)
    return _instructions(programs, growth, growth.many) / few


def scale_counts(programs: Path) -> list[Count]:
    return [
        Count(each.name, "times", partial(tenfold, programs, each), most=MOST_GROWTH)
        for each in GROWTHS
    ]
