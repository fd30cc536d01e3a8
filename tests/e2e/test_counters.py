# SPDX-License-Identifier: GPL-2.0-or-later
"""Performance counters: the library, `time`, and their agreement with --stats."""

import json
import re
from pathlib import Path

import pytest

from support.commands import Run
from support.guest import run_guest_tests

REPORT = re.compile(
    r"instructions (?P<program>\d+) program, (?P<helper>\d+) helper\n"
    r"messages (?P<messages_sent>\d+) sent, (?P<messages_received>\d+) received\n"
    r"bytes (?P<bytes_sent>\d+) sent, (?P<bytes_received>\d+) received, "
    r"(?P<bytes_read>\d+) read, (?P<bytes_written>\d+) written\n"
    r"real \d+\.\d{6}s\n"
)


def reports(text: str) -> list[dict[str, int]]:
    assert not REPORT.sub("", text)
    return [
        {name: int(count) for name, count in found.groupdict().items()}
        for found in REPORT.finditer(text)
    ]


def summing(turns: int) -> str:
    return f"awk 'BEGIN {{ for (i = 0; i < {turns}; i++) sum += i }}'"


def test_all_cases_pass(run: Run, build_dir: Path) -> None:
    run_guest_tests(run, build_dir, "counters")


@pytest.mark.thorough
@pytest.mark.parametrize(
    "options",
    [
        "--parallel",
        "--seed 0 --board spm",
        "--seed 1 --cores 1",
        "--cores 1 --set pe.core.banks=2",
        "--seed 2 --cores 2 --set kernel.slice=20us",
    ],
)
def test_all_cases_pass_on_any_machine(run: Run, build_dir: Path, options: str) -> None:
    run_guest_tests(run, build_dir, "counters", *options.split())


@pytest.mark.thorough
@pytest.mark.needs_groups(reason="it uses an accelerator")
@pytest.mark.parametrize("cores", ["1", "31"])
def test_time_agrees_with_the_statistics(run: Run, tmp_path: Path, cores: str) -> None:
    line = "time sh -c 'seq 3000 | sort; true' | /accel/rot13 | wc -l"
    result = run(line, "--seed", "5", "--cores", cores, "--stats", "s.json")
    (timed,) = reports(result.err)

    vpes = json.loads((tmp_path / "s.json").read_text())["run"]["vpes"]
    shell = next(vpe["id"] for vpe in vpes if vpe["name"] == "shell")
    theirs = [vpe for vpe in vpes if vpe["id"] > shell]
    assert len({vpe["id"] for vpe in theirs}) == 5  # two of them are forked
    instructions = timed.pop("program") + timed.pop("helper")
    assert timed == {name: sum(vpe[name] for vpe in theirs) for name in timed}

    # The helper's work before a program's start is in the statistics alone.
    assert 0.95 < instructions / sum(vpe["instructions"] for vpe in theirs) < 1


@pytest.mark.thorough
@pytest.mark.needs_groups(reason="it uses the stack core")
def test_a_stack_core_counts_both_its_modes(run: Run, tmp_path: Path) -> None:
    line = "seq 300 | /stack/upper > a & seq 500 > b; time /stack/upper < b > c; wait"
    (timed,) = reports(run(line, "--seed", "1", "--stats", "s.json").err)

    vpes = json.loads((tmp_path / "s.json").read_text())["run"]["vpes"]
    upper = [vpe for vpe in vpes if vpe["name"] == "upper"][-1]
    assert timed["program"] > 0 < timed["helper"]
    assert timed["program"] + timed["helper"] == upper["instructions"]


@pytest.mark.thorough
def test_instructions_are_those_of_the_seeded_clock(
    run: Run, build_dir: Path, tmp_path: Path
) -> None:
    program = f"{build_dir / 'tests/guest/counted-regions'}:regions"
    options = ["--seed", "3", "--cores", "1", "--stats", "s.json", "--add", program]
    lines = run("./regions", *options).check().splitlines()
    regions = json.loads((tmp_path / "s.json").read_text())["regions"]

    def surplus(name: str, counted: str) -> int:
        (vpe,) = (each for each in regions[name]["vpes"] if each["name"] == "regions")
        return int(counted) - int(vpe["instructions"])

    # The counters also see the marks of a region, which cost the same each time.
    found = {name: surplus(name, counted) for name, counted in map(str.split, lines)}
    assert found["idle"] == found["busy"]


@pytest.mark.thorough
def test_time_leaves_out_what_it_did_not_start(run: Run) -> None:
    line = f"""time {summing(2000)}
        {summing(20000)} &
        time wait
        time shell -c "time {summing(2000)}"
    """
    alone, waiting, inner, outer = (each["program"] for each in reports(run(line).err))
    assert 0 < waiting < alone / 10
    assert inner == pytest.approx(alone, rel=0.01)
    assert inner < outer < 2 * inner


def test_without_counters_time_prints_the_time_alone(run: Run) -> None:
    result = run("time lspe -c; time echo", "--set", "counters=false")
    assert (result.status, result.out) == (0, "performance counters: off\n\n")
    assert re.fullmatch(r"(real \d+\.\d{6}s\n){2}", result.err)


@pytest.mark.thorough
def test_gdb_shows_them(debug, build_dir: Path) -> None:
    program = f"{build_dir / 'tests/guest/counters'}:counters"
    gdb = debug("./counters", "--add", program)
    gdb("break a_read_costs_nothing_that_shows", "continue")
    gdb("break counters_stop", "continue")
    shown = gdb("info counters")
    assert "OWN (running)" in shown
    assert re.search(r"\ninstructions +2000\d{3} +-\n", shown)
    assert re.search(r"\nmessages_sent +\d+ +[1-9]", shown)
