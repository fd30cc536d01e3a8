# SPDX-License-Identifier: GPL-2.0-or-later
"""Semaphores in software and in the unit, and what the tools say of them."""

import re
from pathlib import Path

import pytest

from skerry.bench.semaphores import Semaphores
from support.commands import Run
from support.guest import run_guest_tests
from support.stages import board_of, with_stage
from support.sweeps import stage_timing, sweep

pytestmark = pytest.mark.own_cores(reason="each test chooses how crowded its PEs are")

both_ways = pytest.mark.parametrize("slots", [0, 64])


def play(run: Run, build_dir: Path, slots: int, *options: str) -> None:
    program = "semaphores/semaphores"
    run_guest_tests(run, build_dir, program, f"--set=semaphores={slots}", *options)


def embrace(build_dir: Path, slots: int) -> list[str]:
    program = build_dir / "tests/guest/semaphores/embrace"
    return [f"--add={program}", f"--set=semaphores={slots}"]


@pytest.mark.thorough
@both_ways
@pytest.mark.parametrize(
    "options",
    [
        [*with_stage("paged"), *stage_timing(1)],
        ["--cores=1", "--set=pe.core.endpoints=8"],
        [*with_stage("paged"), "--parallel"],
        [*with_stage("paged", banks=2), *stage_timing(1)],
    ],
    ids=["seeded", "one-core-of-8-endpoints", "parallel", "banks"],
)
def test_the_cases_pass(run, build_dir, slots, options):
    play(run, build_dir, slots, *options)


@pytest.mark.long
@both_ways
@pytest.mark.parametrize(("kind", "seed"), sweep(paged=12, spm=3))
def test_the_cases_pass_on_a_stage_under_many_seeds(run, build_dir, slots, kind, seed):
    play(run, build_dir, slots, *with_stage(kind), *stage_timing(seed))


@pytest.mark.long
@both_ways
@pytest.mark.parametrize(("kind", "seed"), sweep(paged=4, spm=1))
def test_the_cases_pass_on_one_core_under_many_seeds(run, build_dir, slots, kind, seed):
    play(run, build_dir, slots, *board_of(kind), "--cores=1", *stage_timing(seed))


@pytest.mark.thorough
def test_the_kernel_hears_nothing_of_the_unit_and_it_saves_tenfold(build_dir):
    semaphores = Semaphores(build_dir / "tests/bench")
    assert semaphores.costs["unit"]["kernel-calls"] == 0
    assert semaphores.costs["software"]["kernel-calls"] >= 4000
    assert min(semaphores.saving("up"), semaphores.saving("down")) >= 10


@pytest.mark.long
@both_ways
def test_a_timeout_explains_a_deadlock(run, build_dir, slots):
    result = run("./embrace", *embrace(build_dir, slots), "--timeout=10")
    report = re.sub(r" \(VPE \d+\)| at selector \d+", "", result.err)
    assert result.status == 124
    assert "* embrace waits for semaphore 2: rival can up it" in report
    assert "* rival waits for semaphore 1: embrace can up it" in report
    assert "latecomer waits for semaphore 1, behind rival: embrace or rival" in report
    assert "Deadlock: embrace -> rival -> embrace" in report


@pytest.mark.thorough
@both_ways
def test_gdb_shows_a_semaphore_and_its_line(debug, build_dir, slots):
    gdb = debug("./embrace", *embrace(build_dir, slots))
    gdb("set breakpoint pending on", 'tbreak puts if $_vpe("embrace")', "continue")
    place = "slot 0 of the unit" if slots else "software"
    caps = re.sub(r" \(VPE \d+\)", "", gdb("info caps latecomer"))
    line = "awaited by rival and latecomer"
    assert f"semaphore  number 1, in {place}, value 0 of 1, {line}, down" in re.sub(
        "  +", "  ", caps
    )
    assert (f"{place}, up+down" in gdb("info endpoints rival")) == bool(slots)
    assert re.search(r"rival \(VPE \d+\) waits for semaphore 1", gdb("info waits"))


@pytest.mark.thorough
def test_the_trace_and_lspe_show_the_unit(run, build_dir, tmp_path):
    line = "./embrace & sleep 0.1; lspe -s; kill $!; wait; sleep 0.1; lspe -s"
    options = ["--seed=0", "--trace=trace.txt", "--trace-kind=semaphore"]
    output = run(line, *embrace(build_dir, 64), *options).out
    assert re.findall(r"slots +(\d+) +(\d+)", output) == [("64", "2"), ("64", "0")]
    trace = (tmp_path / "trace.txt").read_text()
    events = re.findall(r"semaphore (\w+)\(\d+\): (\w+) slot=(\d)", trace)
    assert events[:4] == [
        ("embrace", "up", "1"),
        ("rival", "down", "1"),
        ("rival", "wait", "0"),
        ("latecomer", "wait", "0"),
    ]
    assert ("rival", "withdraw", "0") in events
