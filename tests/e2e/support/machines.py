# SPDX-License-Identifier: GPL-2.0-or-later
"""The machines that a test runs on: its board as it is, and cut to few cores.

The quick suite takes the whole board, `--long` adds 1 and 2 cores, and
`--cores N` takes only that. A test's own options come last, and so hold. The
marks that change this are described in pyproject.toml.
"""

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

from skerry.description.board import Board
from support.commands import TIME_LIMIT

FEW_CORES = (1, 2)


def is_long() -> bool:
    return os.environ.get("SKERRY_LONG") == "1"


def is_thorough() -> bool:
    return is_long() or os.environ.get("SKERRY_THOROUGH") == "1"


@dataclass(frozen=True)
class Machine:
    cores: int | None  # all of the board's if None
    is_per_group: bool
    settings: Sequence[str]
    is_parallel: bool
    seed: int | None

    def __str__(self) -> str:
        return f"cores-{self.cores or 'all'}"

    def with_seed(self, arguments: Sequence[str | Path]) -> list[str]:
        """For a command whose input is all there, since a seeded machine awaits it.

        One that is meant to time out keeps the host's clock: a seed skips sleeps.
        """
        words = [*map(str, arguments)]
        has_clock = any(
            word.startswith(("--seed", "--parallel", "--attach", "--timeout"))
            and word != f"--timeout={TIME_LIMIT}"
            for word in words
        )
        if self.seed is None or has_clock or words[:1] not in (["run"], ["debug"]):
            return words
        return [words[0], f"--seed={self.seed}", *words[1:]]

    def apply(self, arguments: Sequence[str | Path], directory: Path) -> list[str]:
        """Make the arguments of `./skerry`, run in a directory, boot this."""
        words = [*map(str, arguments)]
        if words[:1] not in (["run"], ["debug"]):
            return words
        options = [f"--set={setting}" for setting in self.settings]
        if self.is_parallel and not any(word.startswith("--seed") for word in words):
            options.append("--parallel")
        if self.cores and self.is_per_group:
            groups = _board(words, directory).groups
            options += [f"--set=pe.{g.name}.count={self.cores}" for g in groups]
        elif self.cores:
            options.append(f"--cores={self.cores}")
        return [words[0], *options, *words[1:]]


def _board(words: list[str], directory: Path) -> Board:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--board", default="default")
    name = parser.parse_known_args(words)[0].board
    return Board(str(directory / name) if name.endswith(".toml") else name)


def _core_counts(test: pytest.Item) -> list[int | None]:
    if chosen := test.config.getoption("cores"):
        return [chosen]
    if is_long():
        return [None, *FEW_CORES]
    mark = test.get_closest_marker("also_on_cores")
    return [None, *(mark.args if mark else ())]


def machines_for(test: pytest.Item) -> list[Machine]:
    def mark(name: str) -> pytest.Mark | None:
        found = test.get_closest_marker(name)
        assert not found or found.kwargs.get("reason"), f"{name} needs a reason"
        return found

    counts = _core_counts(test)
    if mark("own_cores"):
        counts = [count for count in counts if count is None]
    is_per_group = bool(mark("needs_groups"))
    settings = test.config.getoption("set")
    is_parallel = test.config.getoption("parallel")
    seed = None if mark("no_seed") else test.config.getoption("seed")
    return [
        Machine(count, is_per_group, settings, is_parallel, seed) for count in counts
    ]
