# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry bench`: its arithmetic, its probes and its programs. No time is asserted."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pytest

from skerry.bench import bare, beside_linux, counts, kinds, probes, scale
from skerry.bench import command as bench
from skerry.bench.counters import counter_costs
from skerry.checking import workloads
from skerry.errors import SkerryError


def replay(*samples: float) -> Callable[[], float]:
    return iter(samples).__next__


def test_the_systems_take_turns() -> None:
    turns: list[str] = []

    def sample(system: str) -> float:
        turns.append(system)
        return 1

    kinds.measure(kinds.Row("", "ms", lambda: sample("s"), lambda: sample("l"), 1))
    assert "".join(turns) == "sl" * 5


def test_medians_decide_and_the_best_is_the_cheapest() -> None:
    per_mib = 2**-20
    rows = [
        kinds.Row("a", "ms", replay(9, 1, 2, 3, 2), replay(15, 15, 1, 15, 99), 8),
        kinds.Row(
            "b",
            "MiB/s",
            replay(*(per_mib / speed for speed in (100, 400, 400, 400, 800))),
            lambda: per_mib / 100,
            factor=3,
        ),
        kinds.Row("c", "%", lambda: 0, lambda: 0.02, under=1),
        kinds.Row("d", "%", lambda: 0.01, lambda: 0.02, under=1),
    ]
    lines = kinds.table([kinds.measure(row) for row in rows]).splitlines()

    assert [" ".join(line.split()) for line in lines[1:]] == [
        "a 2000 (1000) ms 15000 (1000) ms 7.5x 8x MISSED",
        "b 400 (800) MiB/s 100 (100) MiB/s 4.0x 3x met",
        "c 0.00 (0.00) % 2.00 (2.00) % - < 1 % met",
        "d 1.00 (1.00) % 2.00 (2.00) % 2.0x < 1 % MISSED",
    ]


def test_a_row_may_meet_its_target_by_a_share_of_its_limit() -> None:
    def row(name, limit):
        return kinds.Row(name, "ms", lambda: 4, lambda: 8, factor=6, limit=limit)

    rows = [
        row("a", kinds.Limit("copy", lambda: 2, share=0.5)),
        row("b", kinds.Limit("copy", lambda: 1.9, share=0.5)),
        row("c", kinds.Limit("bare", lambda: 4)),
    ]
    lines = kinds.table([*map(kinds.measure, rows)]).splitlines()
    assert [" ".join(line.split()[8:]) for line in lines[1:]] == [
        "6x or 50% of the limit met copy: 2000 (2000) ms",
        "6x or 50% of the limit MISSED copy: 1900 (1900) ms",
        "6x MISSED bare: 4000 (4000) ms",
    ]


def test_a_run_that_fails_gives_no_figure() -> None:
    with pytest.raises(SkerryError, match="ended with status 3"):
        probes.lifetime(["sh", "-c", "exit 3"])
    with pytest.raises(SkerryError, match="ended too early\nKernel panic"):
        probes.lifetime(["echo", "Kernel panic"], b"powering off")
    with pytest.raises(SkerryError, match="ended too early"):
        probes.seconds_per_unit(["echo", "start"])


def test_idle_time_counts_the_commands_children(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    monkeypatch.setattr(probes, "SETTLING_SECONDS", 0)
    monkeypatch.setattr(probes, "IDLE_SECONDS", 0.01)
    spin = "print('ready', flush=True)\nwhile True: pass"
    command = ["sh", "-c", '"$0" -c "$1"; exit', sys.executable, spin]

    # A loaded host may not run the child in one interval, but will in some.
    assert any(probes.idle_share(command, b"ready") > 0.1 for _ in range(200))


@pytest.mark.long
def test_the_programs_run_on_skerry(build_dir: Path) -> None:
    programs = build_dir / "tests/bench"
    for command in (
        beside_linux.round_trips(programs, 1),
        probes.skerry_run("./transfer 1 read", programs / "transfer"),
        probes.skerry_run("./touch-pages 1", programs / "touch-pages"),
        probes.skerry_run(
            "./fork-exec 1 small-program",
            programs / "fork-exec",
            programs / "small-program",
        ),
        probes.skerry_run(
            "./start-process 1 small-program",
            programs / "start-process",
            programs / "small-program",
        ),
    ):
        assert probes.seconds_per_unit(command) > 0


def test_bare_cores_echo_a_word(build_dir: Path) -> None:
    assert bare.bare_round_trip(build_dir / "tests/bench", 1) > 0


def test_a_sparse_mapping_costs_the_host_what_is_touched(build_dir: Path) -> None:
    command = probes.skerry_run(
        "./map-sparsely", build_dir / "tests/bench/map-sparsely"
    )
    assert 9 < probes.memory_growth(command) / 2**20 < 14


def test_slices_of_1_ms_cost_at_most_3_percent(build_dir: Path) -> None:
    in_turn, at_once = counts.share_core(build_dir / "tests/bench", 1_500_000)
    slices = in_turn.instructions // 1_000_000
    assert slices >= 20
    assert at_once.switches - in_turn.switches >= 0.8 * slices
    assert at_once.instructions <= 1.03 * in_turn.instructions


def test_the_kernel_hears_nothing_of_vpes_with_their_own_cores(build_dir: Path) -> None:
    count = partial(counts.kernel_calls, build_dir / "tests/bench")
    assert count(round_trips=500) == 0
    # The count does see those that share a core.
    assert count(round_trips=50, cores=1) >= 50


def test_a_count_meets_its_target_up_to_the_limit() -> None:
    items = [kinds.Count("a", "%", replay(value), 3) for value in (3, 3.01)]
    lines = kinds.count_table([*map(kinds.count, items)]).splitlines()
    assert [" ".join(line.split()) for line in lines[1:]] == [
        "a 3 % <= 3 % met",
        "a 3.01 % <= 3 % MISSED",
    ]


def test_a_count_may_have_a_floor() -> None:
    items = [kinds.Count("a", "times", replay(n), least=30) for n in (30, 29.9)]
    lines = kinds.count_table([*map(kinds.count, items)]).splitlines()
    assert [" ".join(line.split()) for line in lines[1:]] == [
        "a 30 times >= 30 times met",
        "a 29.9 times >= 30 times MISSED",
    ]


def test_a_pair_takes_turns_and_meets_a_factor_or_a_margin() -> None:
    in_turns = replay(1, 2, 1, 2, 9, 2, 1, 1, 1, 3)
    mib = 2**20
    pairs = [
        kinds.Pair("a", "ms", in_turns, in_turns, "r", factor=2),
        kinds.Pair("b", "ms", lambda: 2, lambda: 3, "r", factor=2),
        kinds.Pair("c", "MiB", replay(5 * mib), replay(4 * mib), "r", margin=2),
        kinds.Pair("d", "MiB", replay(8 * mib), replay(4 * mib), "r", margin=2),
    ]
    lines = kinds.pair_table([*map(kinds.compare, pairs)]).splitlines()
    assert [" ".join(line.split()) for line in lines[1:]] == [
        "a 1000 (1000) ms r: 2000 (1000) ms 2.0x 2x met",
        "b 2000 (2000) ms r: 3000 (3000) ms 1.50x 2x MISSED",
        "c 5.00 (5.00) MiB r: 4.00 (4.00) MiB 0.80x < 2 MiB more met",
        "d 8.00 (8.00) MiB r: 4.00 (4.00) MiB 0.50x < 2 MiB more MISSED",
    ]


def test_rows_are_chosen_by_name(
    monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setattr(bench, "kernel_calls", lambda _: 7)
    assert bench.main(["calls", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["baseline"], report["rows"]) == (None, [])
    assert [(each["name"], each["value"]) for each in report["counts"]] == [
        ("kernel calls", 7)
    ]
    with pytest.raises(SkerryError, match='no row matches "x y"; there are start to'):
        bench.main(["calls", "x y"])


@pytest.mark.long
def test_every_row_is_measured_on_both_systems(
    monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setattr(kinds, "RUNS", 1)
    assert bench.main(["--json"]) == 0

    report = json.loads(capsys.readouterr().out)
    rows = report["rows"]
    assert [row["name"] for row in rows] == [
        "start to exit",
        "round trip",
        "null call",
        "ping-pong",
        *("read", "write", "copy", "pipe"),
        "first touch",
        "small program",
        "large program",
        "fork exec",
        "stat",
        "sha256sum",
        "prompt memory",
        "sparse mapping",
        "idle prompt",
        "shared core",
        *(f"workload {workload.name}" for workload in workloads.WORKLOADS),
    ]
    assert [(each["name"], each["met"]) for each in report["counts"]] == [
        ("time slices", True),
        ("kernel calls", True),
        ("bank saving", True),
        ("accel saving", True),
        *((each.name, True) for each in counter_costs(Path())),
        *((each.name, True) for each in scale.GROWTHS),
        ("semaphore up", True),
        ("semaphore down", True),
    ]
    assert [each["name"] for each in report["pairs"]] == [
        *("200 PEs prompt", "200 PEs memory", "200 PEs message", "parallel"),
        "accel sha256",
        "accel memory",
    ]
    assert report["pairs"][-1]["met"]
    assert len(report["chains"]) == 2 * 9 * 3
    assert len(report["banks"]) == 4 * 10
    assert [each["unit"] for each in report["stack_core"]] == [*["cycles"] * 5, "ns"]
    software, unit = (report["semaphores"][way] for way in ("software", "unit"))
    assert software.keys() == unit.keys() >= {"create", "up", "down"}
    for row in rows:
        assert len(row["skerry"]["samples"]) == len(row["linux"]["samples"]) == 1
