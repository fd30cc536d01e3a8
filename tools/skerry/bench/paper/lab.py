# SPDX-License-Identifier: GPL-2.0-or-later
"""How an experiment runs the machine: always with `--seed 0`, so exactly."""

import json
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..probes import output, skerry_run

# By the type of PE, a board on which programs and servers get only such cores
CORE_BOARDS = {"A": "spm", "C": "default"}


class Outcome(NamedTuple):
    text: str  # standard output and error
    stats: dict[str, Any]  # of `--stats`, as docs/tracing.md has them

    def region(self, name: str) -> dict[str, Any]:
        region: dict[str, Any] = self.stats["regions"][name]
        return region


def count(region: Mapping[str, Any], counter: str, *vpes: str) -> int:
    """A counter of a region: the sum for the VPEs of these names, or for all."""
    if not vpes:
        return int(region["total"][counter])
    return sum(vpe[counter] for vpe in region["vpes"] if vpe["name"] in vpes)


def paged_group(name: str, cores: int) -> list[str]:
    """The options that add such a group to the board."""
    keys = ("kind=paged", f"count={cores}", "memory=128MiB")
    return [f"--set=pe.{name}.{key}" for key in keys]


@dataclass(frozen=True)
class Lab:
    build: Path
    # For the tests: fewer and shorter runs, on which no trend has to hold
    cut_down: bool = field(default=False, kw_only=True)

    @property
    def programs(self) -> Path:
        return self.build / "tests/bench"

    def run(
        self,
        line: str,
        *programs: str | Path,
        options: Iterable[str] = (),
        files: Mapping[str, bytes] | None = None,
    ) -> Outcome:
        """Boot, and run a shell line that must succeed.

        `programs` are paths from tests/bench/ in the build, and go into /home.
        So do `files`, and an option names the host's copy of one as {files}/NAME.
        """
        with tempfile.TemporaryDirectory(prefix="skerry-") as scratch:
            added = [self.programs / program for program in programs]
            for name, content in (files or {}).items():
                added.append(Path(scratch, name))
                added[-1].write_bytes(content)
            stats = Path(scratch, ".stats")
            text = output(
                [
                    *("env", f"SKERRY_BUILD={self.build}"),
                    *skerry_run(line, *added),
                    *("--seed=0", f"--stats={stats}"),
                    *(option.replace("{files}", scratch) for option in options),
                ]
            )
            return Outcome(text.decode(errors="replace"), json.loads(stats.read_text()))
