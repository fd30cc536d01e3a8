# SPDX-License-Identifier: GPL-2.0-or-later
"""What ten times as much of a thing costs, in instructions under `--seed 0`.

`PROGRAM CASE N`, of tests/bench/, prepares N things and counts the work on them.
growth.h there says how to add a case.
"""

import json
import re
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ..steps import Command
from .kinds import Count
from .probes import SKERRY_SHELL, output, skerry_run

MOST_GROWTH = 12

MAIN_MANIFEST = """
main = "main"
program.terminal = {{ serves = "terminal", host = ["stdin", "stdout", "stderr"] }}
program.main = {{ file = {file}, arguments = {arguments}, uses = ["terminal"] }}
"""


class Growth(NamedTuple):
    program: str
    case: str
    many: int  # is compared with a tenth of it
    options: tuple[str, ...] = ()
    most: float = MOST_GROWTH
    is_main: bool = False  # runs in place of the shell, with all of the quota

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
    Growth("grow-descriptors", "pipes", 500),
    Growth("grow-descriptors", "duplicates", 1000),
    Growth("grow-descriptors", "polled-pipes", 500),
    Growth("grow-descriptors", "inherited-pipes", 500),
    Growth("grow-descriptors", "shell-variables", 1000),
    Growth("grow-descriptors", "polling-processes", 100, ("--cores=1",)),
    Growth("grow-descriptors", "named-pipe-readers", 100, ("--cores=1",)),
    Growth("grow-descriptors", "sleeping-threads", 1000),
    Growth("grow-descriptors", "reading-threads", 400),
]

# Capabilities, VPEs and mappings
OBJECTS = [
    *(
        Growth("grow-objects", case, many, is_main=True)
        for case, many in {
            "create-capabilities": 20_000,
            "create-beyond-holes": 20_000,
            "derive-wide": 20_000,
            "derive-deep": 20_000,
            "exchange-capabilities": 20_000,
            "revoke-scattered": 20_000,
            "revoke-wide": 20_000,
            "revoke-deep": 20_000,
            "create-vpes": 990,
            "run-vpes": 990,
            "kill-vpes": 990,
        }.items()
    ),
    *(
        Growth("grow-process", case, many)
        for case, many in {
            "touch-mappings": 8_000,
            "protect-mappings": 8_000,
            "unmap-mappings": 8_000,
            "fork-mappings": 8_000,
            "touch-pages": 20_000,
            "touch-spans": 2_000,
            "copy-pages": 20_000,
            "unmap-pages": 20_000,
            "fork-processes": 210,
            "kill-processes": 210,
            "reap-processes": 1_000,
        }.items()
    ),
    # Most of an mmap is searches of balanced trees, which get three levels higher.
    *(
        Growth("grow-process", case, 16_000, most=12.5)
        for case in ("map-anywhere", "map-scattered", "map-beyond-holes")
    ),
]

GROWTHS = [*FILES, *DESCRIPTORS, *OBJECTS]

# Their work has a fixed part, such as a fork, which would hide growth.
WITH_FIXED_COST = {
    "pipes",
    "polled-pipes",
    "inherited-pipes",
    "shell-variables",
    "fork-mappings",
    "touch-pages",
    "touch-spans",
    "copy-pages",
    "unmap-pages",
    "kill-processes",
    "reap-processes",
}


def _instructions(programs: Path, growth: Growth, things: int) -> int:
    program, arguments = programs / growth.program, [growth.case, str(things)]
    with TemporaryDirectory() as folder:
        if growth.is_main:
            manifest = Path(folder, "main.toml")
            manifest.write_text(
                MAIN_MANIFEST.format(
                    file=json.dumps(str(program.resolve()), ensure_ascii=False),
                    arguments=json.dumps(arguments),
                )
            )
            command: Command = [*SKERRY_SHELL, f"--manifest={manifest}"]
        else:
            command = skerry_run(" ".join([f"./{program.name}", *arguments]), program)
        printed = output([*command, "--seed=0", *growth.options])
    (instructions,) = re.findall(rb"(?m)^instructions (\d+)$", printed)
    return int(instructions)


def tenfold(programs: Path, growth: Growth) -> float:
    cost = partial(_instructions, programs, growth)
    many, few = cost(growth.many), cost(growth.many // 10)
    if growth.case in WITH_FIXED_COST:
        # It is in neither step, and the second adds ten times as many things.
        return (many - few) / (few - cost(growth.many // 100))
    return many / few


def scale_counts(programs: Path) -> list[Count]:
    return [
        Count(each.name, "times", partial(tenfold, programs, each), most=each.most)
        for each in GROWTHS
    ]
