# SPDX-License-Identifier: GPL-2.0-or-later
"""The native library and the process server, from inside, and the examples."""

from pathlib import Path

import pytest

from conftest import Run
from guest import run_guest_tests

PROGRAMS = ["capabilities", "gates", "loader", "processes", "services", "vpes"]

FEWEST_ENDPOINTS = ["--set", "pe.core.endpoints=8"]
FEWEST_HEADERS = ["--set", "pe.core.headers=64"]


def test_all_cases_pass(run: Run, build_dir: Path) -> None:
    run_guest_tests(run, build_dir, PROGRAMS)


def test_messages_survive_delays_and_few_endpoints(run: Run, build_dir: Path) -> None:
    options = ["--seed", "1", *FEWEST_ENDPOINTS]
    run_guest_tests(run, build_dir, ["gates", "services"], *options)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(20))
def test_all_cases_pass_under_many_seeds(run: Run, build_dir: Path, seed: int) -> None:
    small = FEWEST_ENDPOINTS if seed % 2 else []
    run_guest_tests(run, build_dir, PROGRAMS, "--seed", str(seed), *small)


def test_the_examples_run_on_the_smallest_dtu(run: Run) -> None:
    line = """
        cd /examples
        ./producer-consumer
        ./pipe-to-child
        serve counter ./counter-server &
        with counter ./counter-client 1 2
        with counter ./counter-client 10
        ./counter-client 1
    """
    result = run(line, *FEWEST_ENDPOINTS, *FEWEST_HEADERS)

    blocks = [range(start, start + 1000) for start in range(0, 4000, 1000)]
    assert result.out.splitlines() == [
        *(f"the numbers {b[0]} to {b[-1]} add up to {sum(b)}" for b in blocks),
        "the child read: Hello through a pipe",
        "1 from this client, 1 in all",
        "3 from this client, 3 in all",
        "10 from this client, 13 in all",
    ]
    assert result.err == (
        "counter-client: counter: no service of this name was granted\n"
    )
    assert result.status == 1
