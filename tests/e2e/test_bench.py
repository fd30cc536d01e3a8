# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry bench`: its arithmetic, its probes and its programs. No time is asserted."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

from skerry import bench, bench_probes
from skerry.errors import SkerryError


def replay(*samples: float) -> Callable[[], float]:
    return iter(samples).__next__


def test_the_systems_take_turns() -> None:
    turns: list[str] = []

    def sample(system: str) -> float:
        turns.append(system)
        return 1

    bench.measure(bench.Row("", "ms", lambda: sample("s"), lambda: sample("l"), 1))
    assert "".join(turns) == "sl" * 5


def test_medians_decide_and_the_best_is_the_cheapest() -> None:
    per_mib = 2**-20
    rows = [
        bench.Row("a", "ms", replay(9, 1, 2, 3, 2), replay(15, 15, 1, 15, 99), 8),
        bench.Row(
            "b",
            "MiB/s",
            replay(*(per_mib / speed for speed in (100, 400, 400, 400, 800))),
            lambda: per_mib / 100,
            factor=3,
        ),
        bench.Row("c", "%", lambda: 0, lambda: 0.02, limit=1),
        bench.Row("d", "%", lambda: 0.01, lambda: 0.02, limit=1),
    ]
    lines = bench.table([bench.measure(row) for row in rows]).splitlines()

    assert [" ".join(line.split()) for line in lines[1:]] == [
        "a 2000 (1000) ms 15000 (1000) ms 7.5x 8x MISSED",
        "b 400 (800) MiB/s 100 (100) MiB/s 4.0x 3x met",
        "c 0.00 (0.00) % 2.00 (2.00) % - < 1 % met",
        "d 1.00 (1.00) % 2.00 (2.00) % 2.0x < 1 % MISSED",
    ]


def test_a_run_that_fails_gives_no_figure() -> None:
    with pytest.raises(SkerryError, match="ended with status 3"):
        bench_probes.lifetime(["sh", "-c", "exit 3"])
    with pytest.raises(SkerryError, match="ended too early\nKernel panic"):
        bench_probes.lifetime(["echo", "Kernel panic"], b"powering off")
    with pytest.raises(SkerryError, match="ended too early"):
        bench_probes.seconds_per_unit(["echo", "start"])


def test_idle_time_counts_the_commands_children(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    monkeypatch.setattr(bench_probes, "SETTLING_SECONDS", 0)
    monkeypatch.setattr(bench_probes, "IDLE_SECONDS", 0.01)
    spin = "print('ready', flush=True)\nwhile True: pass"
    command = ["sh", "-c", '"$0" -c "$1"; exit', sys.executable, spin]

    # A loaded host may not run the child in one interval, but will in some.
    assert any(bench_probes.idle_share(command, b"ready") > 0.1 for _ in range(200))


def test_the_programs_run_on_skerry(build_dir: Path) -> None:
    programs = build_dir / "tests/bench"
    for command in (
        bench.round_trips(programs, 1),
        bench.skerry_run("./read-file 1", programs / "read-file"),
        bench.skerry_run("./touch-pages 1", programs / "touch-pages"),
        bench.skerry_run(
            "./start-process 1 small-program",
            programs / "start-process",
            programs / "small-program",
        ),
    ):
        assert bench_probes.seconds_per_unit(command) > 0


def test_a_sparse_mapping_costs_the_host_what_is_touched(build_dir: Path) -> None:
    command = bench.skerry_run("./map-sparsely", build_dir / "tests/bench/map-sparsely")
    assert 9 < bench_probes.memory_growth(command) / 2**20 < 14


@pytest.mark.long
def test_every_row_is_measured_on_both_systems(
    monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setattr(bench, "RUNS", 1)
    monkeypatch.setattr(bench, "RUNS_FOR_A_LIMIT", 1)
    assert bench.main(["--json"]) == 0

    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [row["name"] for row in rows] == [
        "start to exit",
        "round trip",
        "read",
        "first touch",
        "small program",
        "large program",
        "sparse mapping",
        "idle prompt",
    ]
    for row in rows:
        assert len(row["skerry"]["samples"]) == len(row["linux"]["samples"]) == 1
