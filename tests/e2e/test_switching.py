# SPDX-License-Identifier: GPL-2.0-or-later
"""Context switching, from inside: the programs of tests/guest/switching/."""

from pathlib import Path

import pytest

from support.commands import Run
from support.guest import run_guest_tests
from support.stages import board_of, with_stage
from support.sweeps import stage_timing, sweep

pytestmark = pytest.mark.own_cores(reason="each test chooses how crowded its PEs are")

ANYWHERE = ["contexts", "sharing"]
ON_A_STAGE = [*ANYWHERE, "placement", "gangs"]

BANKS = [0, 2, 8]


def play(run: Run, build_dir: Path, names: list[str], *options: str) -> None:
    run_guest_tests(run, build_dir, [f"switching/{name}" for name in names], *options)


def test_vpes_share_paged_cores(run: Run, build_dir: Path) -> None:
    names = [*ANYWHERE, "placement"]
    play(run, build_dir, names, *with_stage("paged"), *stage_timing(0))


def test_vpes_share_scratchpads(run: Run, build_dir: Path) -> None:
    play(run, build_dir, ["contexts"], *with_stage("spm"), *stage_timing(0))


def test_a_vpe_reaches_no_bank_but_its_own(run: Run, build_dir: Path) -> None:
    play(run, build_dir, ["banks"], *with_stage("paged", 2), *stage_timing(0))


@pytest.mark.thorough
@pytest.mark.parametrize(("banks", "seed"), [(2, 1), (8, None)])
def test_vpes_share_paged_cores_with_banks(
    run: Run, build_dir: Path, banks: int, seed: int | None
) -> None:
    options = [*with_stage("paged", banks), *stage_timing(seed)]
    play(run, build_dir, [*ON_A_STAGE, "banks"], *options, "--set=kernel.check=97")


@pytest.mark.thorough
def test_banks_are_switched_in_parallel_too(run: Run, build_dir: Path) -> None:
    play(run, build_dir, ["contexts", "banks"], *with_stage("paged", 2), "--parallel")


@pytest.mark.thorough
def test_vpes_share_scratchpads_with_banks(run: Run, build_dir: Path) -> None:
    play(run, build_dir, ["contexts", "banks"], *with_stage("spm", 2), *stage_timing(0))


@pytest.mark.long
@pytest.mark.parametrize("banks", BANKS)
def test_each_vpe_gets_its_share(run: Run, build_dir: Path, banks: int) -> None:
    play(run, build_dir, ["shares"], *with_stage("paged", banks), "--seed=0")


@pytest.mark.parametrize("banks", [0, pytest.param(2, marks=pytest.mark.thorough)])
def test_the_latency_is_bounded(run: Run, build_dir: Path, banks: int) -> None:
    options = ["--cores=1", "--seed=0", "--set=kernel.slice=10us"]
    play(run, build_dir, ["latency"], *options, f"--set=pe.core.banks={banks}")


@pytest.mark.long
@pytest.mark.parametrize("banks", BANKS)
@pytest.mark.parametrize(("kind", "seed"), sweep(paged=24, spm=6))
def test_vpes_share_a_stage_under_many_seeds(
    run: Run, build_dir: Path, kind: str, seed: int | None, banks: int
) -> None:
    play(run, build_dir, ON_A_STAGE, *with_stage(kind, banks), *stage_timing(seed))


@pytest.mark.long
@pytest.mark.parametrize("banks", BANKS)
@pytest.mark.parametrize("cores", [1, 2, 4])
@pytest.mark.parametrize(("kind", "seed"), sweep(paged=4, spm=2))
def test_vpes_share_their_cores_with_the_servers(
    run: Run, build_dir: Path, kind: str, cores: int, seed: int | None, banks: int
) -> None:
    options = [*board_of(kind), f"--cores={cores}", *stage_timing(seed)]
    play(run, build_dir, ANYWHERE, *options, f"--set=pe.core.banks={banks}")
