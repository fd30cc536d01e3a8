# SPDX-License-Identifier: GPL-2.0-or-later
"""The pager and the file server's leases, from inside."""

from pathlib import Path

import pytest

from support.commands import Run
from support.guest import run_guest_tests
from support.sweeps import long

# So that using it all up takes little time
LITTLE_DRAM = [
    *("--set", "dram=1280MiB"),
    *("--set", "files.home=32MiB"),
    *("--set", "files.root=32MiB"),
]


@pytest.mark.parametrize("seed", [1, *map(long, range(2, 20))])
def test_all_cases_pass(run: Run, build_dir: Path, seed: int) -> None:
    options = [*LITTLE_DRAM, "--seed", str(seed)]
    if seed % 2:
        options += ["--set", "pe.core.endpoints=8"]
    run_guest_tests(run, build_dir, "paging", *options, services="files")


@pytest.mark.long
def test_the_limits_hold(run: Run, build_dir: Path) -> None:
    programs = ["paging", "paging-limits"]
    run_guest_tests(run, build_dir, programs, *LITTLE_DRAM, services="files")


def test_writes_through_a_mapping_are_saved(run: Run, build_dir: Path) -> None:
    saver = f"{build_dir / 'tests/guest/saver'}:/tmp/saver"
    run("echo 123 > note; sync; /tmp/saver", "--disk", "a.disk", "--add", saver).check()

    result = run("truncate -s 400 note; cat note", "--disk", "a.disk")
    assert result.check() == "AB3\n".ljust(400, "\0")
