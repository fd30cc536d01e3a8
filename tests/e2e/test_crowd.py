# SPDX-License-Identifier: GPL-2.0-or-later
"""256 live VPEs on four cores, with the default board and manifest."""

from pathlib import Path

import pytest

from support.commands import Run
from support.guest import run_guest_tests

pytestmark = pytest.mark.own_cores(reason="the promise is for four cores")

CROWD = 256
FOUR_CORES = ("--cores", "4")
MACHINES = [
    FOUR_CORES,
    (*FOUR_CORES, "--seed", "1"),
    (*FOUR_CORES, "--seed", "2", "--set", "kernel.slice=10us"),
    ("--cores", "1"),
]
NUMBERS = [str(number) for number in range(CROWD)]

# Init, the host port, the five servers and the shell
SYSTEM_VPES = 8
TOO_MANY = "cannot start: too many processes"


def in_background(command: str, count: int = CROWD) -> str:
    return "".join(f"{command.format(number)} & " for number in range(count))


def with_crowd(build_dir: Path) -> tuple[str, str]:
    return "--add", f"{build_dir / 'tests/guest/crowd'}:crowd"


def test_a_crowd_calls_the_kernel_and_the_servers_at_once(
    run: Run, build_dir: Path
) -> None:
    line = "./crowd a_crowd_of_vpes"
    result = run(line, *FOUR_CORES, *with_crowd(build_dir))
    assert result.check().endswith("ok a_crowd_of_vpes\n")


@pytest.mark.long
@pytest.mark.parametrize("options", MACHINES, ids=" ".join)
def test_crowds_of_vpes_and_processes(
    run: Run, build_dir: Path, options: tuple[str, ...]
) -> None:
    run_guest_tests(run, build_dir, "crowd", *options)


@pytest.mark.long
@pytest.mark.parametrize("jobs", [1, 2, 5])
def test_a_crowd_fits_beside_other_jobs(run: Run, build_dir: Path, jobs: int) -> None:
    line = in_background("sleep 999", jobs) + "./crowd a_crowd_of_vpes"
    result = run(line, *FOUR_CORES, *with_crowd(build_dir))
    assert result.check().endswith("ok a_crowd_of_vpes\n")


@pytest.mark.long
def test_a_crowd_in_the_background_is_listed_and_can_be_ended(run: Run) -> None:
    jobs = " ".join(f"%{number + 1}" for number in range(CROWD))
    line = f"{in_background('sleep 999')} ps > a; kill {jobs}; ps > b; wc -l a b"
    counts = run(line, *FOUR_CORES).check().split()
    heading_and_ps = 2
    assert int(counts[0]) == SYSTEM_VPES + heading_and_ps + CROWD
    assert int(counts[2]) == SYSTEM_VPES + heading_and_ps


@pytest.mark.long
@pytest.mark.parametrize("options", MACHINES, ids=" ".join)
@pytest.mark.parametrize("ending", ["", "| cat", "> out; cat out"])
def test_a_crowd_in_the_background_shares_one_output(
    run: Run, tmp_path: Path, ending: str, options: tuple[str, ...]
) -> None:
    # The script outranks its commands, so on one core all start before any runs.
    script = in_background("@priority=1 sed -n 1s/.*/{}/p /etc/passwd") + "wait"
    (tmp_path / "script").write_text(script)
    result = run(f"shell script {ending}", "--add", "script", *options)
    assert sorted(result.check().split(), key=int) == NUMBERS


@pytest.mark.long
@pytest.mark.parametrize("options", MACHINES[:2], ids=" ".join)
def test_the_longest_pipeline(run: Run, options: tuple[str, ...]) -> None:
    line = "seq 0 255" + " | cat" * (CROWD - 1)
    assert run(line, *options).check().split() == NUMBERS


@pytest.mark.long
def test_the_shell_goes_on_after_a_command_too_many(run: Run) -> None:
    line = in_background("sleep 999", CROWD + 64) + "kill %1; /bin/echo again"
    result = run(line, *FOUR_CORES)
    assert (result.status, result.out) == (0, "again\n")
    assert set(result.err.splitlines()) == {f"shell: sleep: {TOO_MANY}"}
    assert len(result.err.splitlines()) <= 64
