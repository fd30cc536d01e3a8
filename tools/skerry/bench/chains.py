# SPDX-License-Identifier: GPL-2.0-or-later
"""Chains of stream accelerators: assisted, piped and direct (thesis 6.7.3, 8.5).

All runs have `--seed 0`, and are exact. A chain's start-up is what it costs for
one block, and that is taken off what it costs for the whole input.
"""

import random
import shlex
import tempfile
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

from ..errors import SkerryError
from . import seeded
from .kinds import columns
from .seeded import Settings

INPUT_SIZE = 4 << 20
MAX_LENGTH = 8
VARIANTS = ("assisted", "piped", "direct")
LINK_DELAYS = {"on-chip": "0ns", "PCIe": "500ns"}

ROT13_BLOCK = 4096
TILE_SIDE = 32
TILE_SIZE = TILE_SIDE**2 * 8
TOLERANCE = 0.01  # of a grey level


class Stage(NamedTuple):
    accelerator: str
    block_size: int
    options: str = ""

    def argument(self) -> str:
        return shlex.quote(" ".join(map(str, self)).strip())


class Chain(NamedTuple):
    name: str
    stages: tuple[Stage, ...]
    make_input: Callable[[int], bytes]
    is_right: Callable[[bytes, bytes], bool]  # an output, for an input


class Case(NamedTuple):
    chain: Chain
    variant: str
    copies: int = 1  # that run at once, each from the input to an output of its own


class Cost(NamedTuple):
    time_ns: int
    instructions: int
    startup_instructions: int
    switches: int


@dataclass(frozen=True)
class ChainOutcome:
    chain: str
    link: str
    variant: str
    time_ns: int
    instructions: int
    startup_instructions: int


def rot13(data: bytes) -> bytes:
    cases = (ascii_lowercase.encode(), ascii_uppercase.encode())
    rotated = b"".join(letters[13:] + letters[:13] for letters in cases)
    return data.translate(bytes.maketrans(b"".join(cases), rotated))


def random_bytes(size: int) -> bytes:
    return random.Random(0).randbytes(size)


def rot13_chain(length: int) -> Chain:
    return Chain(
        f"{length} x rot13",
        (Stage("rot13", ROT13_BLOCK),) * length,
        random_bytes,
        lambda result, data: result == (rot13(data) if length % 2 else data),
    )


def _random_tiles(size: int) -> bytes:
    return array("f", list(random_bytes(size // 4))).tobytes()


def _is_moved_down(result: bytes, tiles: bytes) -> bool:
    """Whether each tile has moved down by one row, and its last row to the top."""
    row = TILE_SIZE // TILE_SIDE
    moved = b"".join(
        tiles[end - row : end] + tiles[end - TILE_SIZE : end - row]
        for end in range(TILE_SIZE, len(tiles) + 1, TILE_SIZE)
    )
    return len(result) == len(moved) and all(
        abs(got - wanted) < TOLERANCE
        for got, wanted in zip(array("f", result), array("f", moved), strict=True)
    )


# Every filter costs the same, and this one's result is plain to check.
IMAGE_CHAIN = Chain(
    "fft mul ifft",
    (
        Stage("fft", TILE_SIZE),
        Stage("mul", TILE_SIZE, "filter=0/0/1"),
        Stage("ifft", TILE_SIZE),
    ),
    _random_tiles,
    _is_moved_down,
)


def board_for(chain: Chain, link: str, copies: int = 1) -> Settings:
    """A PE for each stage."""
    counts = Counter(stage.accelerator for stage in chain.stages)
    return {
        f"pe.{group}.{key}": value
        for group, count in counts.items()
        for key, value in (("count", count * copies), ("link_delay", LINK_DELAYS[link]))
    }


def _outputs(number: int, case: Case) -> list[str]:
    return [f"results/{number}-{copy}" for copy in range(case.copies)]


def _script(cases: Sequence[Case]) -> str:
    """Each case runs three times, with the file server in the same state."""
    steps = ["mkdir results"]
    for number, case in enumerate(cases):
        stages = " ".join(stage.argument() for stage in case.chain.stages)
        outputs = ",".join(_outputs(number, case))
        for run, file in (("warm", "block"), ("start", "block"), ("whole", "input")):
            words = f"{case.variant} {number}-{run} {file} {outputs} {stages}"
            steps.append(f"@spm ./run-chain {words}")
    return " && ".join(steps)


def _check_results(cases: Sequence[Case], data: bytes, directory: Path) -> None:
    right: dict[str, bytes] = {}
    for number, (chain, *_) in enumerate(cases):
        for name in _outputs(number, cases[number]):
            result = (directory / name).read_bytes()
            if chain.name not in right and not chain.is_right(result, data):
                raise SkerryError(f"{chain.name}: the output is wrong")
            if right.setdefault(chain.name, result) != result:
                raise SkerryError(f"{chain.name}: the variants' outputs differ")


def run_cases(
    programs: Path, cases: Sequence[Case], board: Settings, size: int
) -> list[Cost]:
    """Boot once, and run each case over the same `size` bytes."""
    data = cases[0].chain.make_input(size)
    block = data[: cases[0].chain.stages[0].block_size]
    with tempfile.TemporaryDirectory(prefix="skerry-") as scratch:
        result = seeded.run(
            _script(cases),
            programs / "run-chain",
            files={"input": data, "block": block},
            get=[("results", Path(scratch, "results"))],
            settings=board,
        )
        _check_results(cases, data, Path(scratch))

    def cost(number: int) -> Cost:
        start, whole = (
            partial(result.count, region=f"{number}-{run}")
            for run in ("start", "whole")
        )
        return Cost(
            whole("time_ns") - start("time_ns"),
            whole("instructions") - start("instructions"),
            start("instructions"),
            whole("switches") - start("switches"),
        )

    return [*map(cost, range(len(cases)))]


def run_chain(programs: Path, chain: Chain, link: str, size: int) -> list[ChainOutcome]:
    """Boot once, and run each of the VARIANTS over `size` bytes."""
    cases = [Case(chain, variant) for variant in VARIANTS]
    costs = run_cases(programs, cases, board_for(chain, link), size)
    return [
        ChainOutcome(chain.name, link, variant, time_ns, instructions, startup)
        for variant, (time_ns, instructions, startup, _) in zip(
            VARIANTS, costs, strict=True
        )
    ]


class Chains:
    """The benchmark's runs, each of which is made only once."""

    def __init__(self, programs: Path) -> None:
        self._run = cache(
            lambda chain, link: run_chain(programs, chain, link, INPUT_SIZE)
        )

    def saving(self) -> float:
        """The image chain's instructions: assisted over direct, at the worse link."""
        runs = (self._run(IMAGE_CHAIN, link) for link in LINK_DELAYS)
        return min(
            assisted.instructions / direct.instructions for assisted, _, direct in runs
        )

    def sweep(self) -> list[ChainOutcome]:
        chains = [*map(rot13_chain, range(1, MAX_LENGTH + 1)), IMAGE_CHAIN]
        runs = (self._run(chain, link) for link in LINK_DELAYS for chain in chains)
        return [outcome for run in runs for outcome in run]


def chain_table(outcomes: list[ChainOutcome]) -> str:
    lines = [
        [*key, *(f"{each.time_ns / 1e6:.2f} ms  {each.instructions:7}" for each in run)]
        for key, run in groupby(outcomes, lambda each: (each.link, each.chain))
    ]
    legend = "Modelled time and x86 instructions with --seed 0, start-up aside."
    return columns([["", "chain", *VARIANTS], *lines]) + f"\n\n{legend}"
