# SPDX-License-Identifier: GPL-2.0-or-later
"""The mixed workload of tests/guest/mixed/, under many orders of events.

It checks its own results, its board has the kernel check its invariants, and
the census finds what it has left behind.
"""

import re

import pytest

from support.commands import ROOT, TIME_LIMIT, execute
from support.sweeps import long

pytestmark = pytest.mark.own_cores(reason="its board has few cores already")

LINE = ": | cat; @spm ./census save && ./mixed && @spm ./census check"
TALLY = re.compile(r"(\d+) jobs finished, (\d+) killed")


@pytest.fixture
def mixed(launcher, build_dir, tmp_path):
    def run(*options, runs=1):
        programs = build_dir / "tests/guest/mixed"
        command = launcher(
            "run",
            *options,
            f"--timeout={TIME_LIMIT}",
            f"--board={ROOT / 'tests/guest/mixed/board.toml'}",
            f"--add={programs / 'mixed'}",
            f"--add={programs / 'census'}",
            *("-c", LINE),
        )
        result = execute(command, tmp_path, time_limit=(runs + 1) * TIME_LIMIT)
        last_words = result.out.splitlines()[-10:]
        assert result.status == 0, "\n".join([*last_words, result.err])
        assert "FAILED" not in result.out
        tallies = TALLY.findall(result.out)
        assert len(tallies) == runs
        return [int(killed) for _, killed in tallies]

    return run


@pytest.mark.parametrize(
    "seeds", [pytest.param(4, marks=pytest.mark.thorough), long(1000)]
)
def test_it_holds_under_each_seed(mixed, seeds):
    kills = mixed(f"--seeds=1..{seeds}", runs=seeds)
    assert sum(kills) >= seeds


@pytest.mark.thorough
def test_it_holds_in_the_hosts_time(mixed):
    mixed()


@pytest.mark.parametrize(
    "runs", [pytest.param(1, marks=pytest.mark.thorough), long(50)]
)
def test_it_holds_with_a_thread_for_each_core(mixed, runs):
    for _ in range(runs):
        mixed("--parallel")
