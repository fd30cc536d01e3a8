# SPDX-License-Identifier: GPL-2.0-or-later
"""The commonest operations stay cheap, by counts that repeat under `--seed 0`."""

import json

import pytest

from support.commands import SKERRY, execute

TIMES = 200
MOST_GROWTH = 1.1

# Of all cores, for one operation. Whoever makes one cheaper lowers its figure.
COUNTERS = ("instructions", "trapped_accesses")
RECORDED = {
    "round trip": (275, 2),
    "read": (155, 1),
    "write": (1048, 4.2),
    "stat": (2655, 2),
    "fault": (3955, 8.6),
    "switch": (1400, 13),
}


def regions(programs, directory, *options):
    line = f"serve echo ./echo-server & with echo ./hot-paths {TIMES}"
    adds = [f"--add={programs / name}" for name in ("echo-server", "hot-paths")]
    command = [SKERRY, "run", "--seed=0", "--stats=stats.json", *adds, *options]
    execute([*command, "-c", line], directory).check()
    stats = json.loads((directory / "stats.json").read_bytes())
    return {name: region["total"] for name, region in stats["regions"].items()}


@pytest.fixture(scope="module")
def costs(build_dir, tmp_path_factory):
    places = build_dir / "tests/bench", tmp_path_factory.mktemp("costs")
    apart = regions(*places)
    assert apart["round trip"]["messages_sent"] == 2 * TIMES
    assert apart["read"]["bytes_read"] >= 8192 * TIMES
    assert apart["write"]["bytes_written"] >= 8192 * TIMES
    assert apart["fault"]["page_faults"] == TIMES
    assert not any(region["switches"] for region in apart.values())
    found = {
        name: [region[counter] / TIMES for counter in COUNTERS]
        for name, region in apart.items()
    }

    # On one core, a round trip is two switches dearer.
    shared = regions(*places, "--cores=1")["round trip"]
    assert shared["switches"] == 2 * TIMES
    found["switch"] = [
        (shared[counter] - apart["round trip"][counter]) / shared["switches"]
        for counter in COUNTERS
    ]
    return found


@pytest.mark.parametrize("counter", COUNTERS)
@pytest.mark.parametrize("operation", RECORDED)
def test_a_cost_has_not_grown_by_a_tenth(costs, operation, counter):
    column = COUNTERS.index(counter)
    assert 0 < costs[operation][column] <= MOST_GROWTH * RECORDED[operation][column]
