# SPDX-License-Identifier: GPL-2.0-or-later
"""The checks and the bounds on which the experiments of thesis 8.3 and 8.4 rest."""

from pathlib import Path

import pytest

from skerry.bench.paper import applications, scalability
from skerry.bench.paper.applications import Layout, Load, Point
from skerry.bench.paper.data import Data
from skerry.bench.paper.lab import Lab
from support.commands import Run


def load_of(point: Point, **instructions: int) -> Load:
    """Each server has a PE, and the instances share out theirs."""
    vpes = [{"name": name, "instructions": n} for name, n in instructions.items()]
    services = [vpe for vpe in vpes if vpe["name"] not in applications.STAGES]
    return Load(
        point, {"vpes": vpes, "pes": [{"group": "core", **v} for v in services]}
    )


def test_the_busiest_server_bounds_the_efficiency() -> None:
    alone = load_of(Point("find", 1), first=50, fs=40, kernel=10)
    two = load_of(Point("find", 2), first=100, fs=80, kernel=20)
    eight = load_of(Point("find", 8, 2), first=400, fs=120, fs1=200, kernel=80)

    assert (alone.path, two.best_efficiency(alone), two.most_time) == (100, 100, 150)
    assert (eight.file_server, eight.best_efficiency(alone)) == (200, 50)


@pytest.mark.parametrize(
    ("least", "most", "agrees"), [(88, 100, True), (28, 100, None), (28, 86, False)]
)
def test_bounds_decide_only_if_the_figure_is_outside_them(least, most, agrees) -> None:
    point = {"workload": "leveldb", "applications": 32, "servers": 8}
    data = Data([{**point, "at_least": least, "at_most": most}])
    (trend,) = (t for t in scalability.EXPERIMENT.trends if "87%" in t.thesis)
    assert trend.check(data).agrees is agrees


def test_the_programs_of_a_pipeline_overlap() -> None:
    assert load_of(Point("cat|wc", 4), first=20, second=100, pipe=8).path == 54


@pytest.mark.thorough
def test_each_file_server_gets_its_share_of_the_instances(build_dir: Path) -> None:
    (load,) = applications.measure(Lab(build_dir), Layout(8, 4), [Point("find", 4, 2)])
    messages = {vpe["name"]: vpe["messages_received"] for vpe in load.region["vpes"]}
    assert min(messages["fs"], messages["fs1"]) >= 2 * 24 * 40


@pytest.mark.thorough
@pytest.mark.needs_groups(reason="it names a group")
@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("/bin/echo wrong", "must be the reference's"),
        ("/bin/echo too long", "must have the reference's size"),
        ("/bin/false", "the workload"),
    ],
)
def test_a_wrong_instance_gives_no_figure(run: Run, build_dir: Path, command, cause):
    line = "mkdir -p work/reference; echo right >work/reference/output; "
    line += f"with files ./together region 1 core files {command}"
    result = run(line, "--add", build_dir / "tests/bench/paper/together")
    assert result.status == 1
    assert cause in result.err
