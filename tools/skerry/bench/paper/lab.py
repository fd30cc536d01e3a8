# SPDX-License-Identifier: GPL-2.0-or-later
"""What the experiments share: their programs, boards, and a view of their counts."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ...result import Result
from ..seeded import Settings

# By the type of PE, a board on which programs and servers get only such cores
CORE_BOARDS = {"A": "spm", "C": "default"}


@dataclass(frozen=True)
class Lab:
    build: Path
    # For the tests: fewer and shorter runs, on which no trend has to hold
    cut_down: bool = field(default=False, kw_only=True)

    @property
    def programs(self) -> Path:
        return self.build / "tests/bench"


def paged_group(name: str, cores: int, memory: str = "128MiB") -> Settings:
    keys: Settings = {"kind": "paged", "count": cores, "memory": memory}
    return {f"pe.{name}.{key}": value for key, value in keys.items()}


def by_vpe(result: Result, counter: str, region: str) -> Counter[str]:
    """For each name. Unlike `Result.count`, it has 0 for one that has not run."""
    counts: Counter[str] = Counter()
    for vpe in result.stats["regions"][region]["vpes"]:
        counts[vpe["name"]] += vpe[counter]
    return counts
