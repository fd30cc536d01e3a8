# SPDX-License-Identifier: GPL-2.0-or-later
"""The native library and the process server, from inside, and the examples."""

import re
import shlex
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import pytest

import test_confine
from support.commands import Run, Skerry, execute
from support.guest import run_each_case_alone, run_guest_tests
from support.stages import SMALL_DRAM, with_stage
from support.sweeps import long, stage_timing
from test_machine import FEW_FRAMES
from test_pager import LITTLE_DRAM

PROGRAMS = ["capabilities", "gates", "loader", "processes", "services", "vpes"]
SCHEDULING = ["await", "schedule"]

FEWEST_ENDPOINTS = ["--set", "pe.core.endpoints=8"]
# The pager takes one, and the cases about gates count on four.
FOUR_FREE_ENDPOINTS = {
    "spm": FEWEST_ENDPOINTS,
    "default": ["--set", "pe.core.endpoints=9"],
}
FEWEST_HEADERS = ["--set", "pe.core.headers=64"]
LEAST_MEMORY = ["--set", "pe.core.memory=8MiB"]


@pytest.mark.parametrize("board", ["default", long("spm")])
def test_all_cases_pass(run: Run, build_dir: Path, board: str) -> None:
    run_guest_tests(run, build_dir, PROGRAMS, "--board", board)


STAGE = [*with_stage("paged"), *stage_timing(0)]

# The programs of the harness, each with a machine like that of its own test. The
# tests of `death`, `mixed` and `vandal` run their cases alone already.
MACHINES: dict[str, list[str]] = {
    **{name: [] for name in [*PROGRAMS, *SCHEDULING, "counters", "files", "handlers"]},
    **{name: [] for name in ["mappings", "offload/offloading", "paged_vpes"]},
    "paging": LITTLE_DRAM,
    "paging-limits": LITTLE_DRAM,
    "crowd": ["--cores=4"],
    "inversion": ["--cores=1", "--seed=1"],
    "isolation": ["--board=spm"],
    "protection": FEW_FRAMES,
    "semaphores/semaphores": [*STAGE, "--set=semaphores=64"],
    **{
        f"switching/{name}": STAGE
        for name in ["contexts", "sharing", "placement", "gangs"]
    },
    "switching/banks": [*with_stage("paged", banks=2), *stage_timing(0)],
    "switching/latency": ["--cores=1", "--seed=0", "--set=kernel.slice=10us"],
    "switching/shares": [*with_stage("paged"), "--seed=0"],
    **{
        f"hostile/{name}": [*with_stage("paged"), *SMALL_DRAM]
        for name in ["escapes", "commands", "code"]
    },
}
NEEDS: dict[str, dict[str, Any]] = {
    "files": {"services": "files,pipes"},
    "paging": {"services": "files"},
    "paging-limits": {"services": "files"},
    "inversion": {"stdin": b"".join(b"%07d\n" % number for number in range(20000))},
}


@pytest.mark.long
@pytest.mark.own_cores(reason="each program has a machine of its own")
@pytest.mark.parametrize("name", MACHINES)
def test_each_case_passes_alone(run: Run, build_dir: Path, name: str) -> None:
    run_each_case_alone(run, build_dir, name, *MACHINES[name], **NEEDS.get(name, {}))


home = test_confine.home


@pytest.mark.long
@pytest.mark.own_cores(reason="the order of cases has nothing to do with the cores")
def test_each_confined_case_passes_alone(run: Run, home: Path) -> None:
    cases = run("./escape --list", "--add", "home:/home").check().split()
    assert cases
    for case in cases:
        line = f"confine -r data {test_confine.QUOTA} ./escape {case}"
        result, _ = test_confine.try_to_escape(run, line)
        assert result.out == f"1 cases\nok {case}\n"


@pytest.mark.thorough
def test_a_named_case_follows_the_warm_up(run: Run, build_dir: Path) -> None:
    case = "a_script_runs_its_interpreter"
    line = f"./loader {case}; ./loader {case} a_typo"
    result = run(line, "--add", build_dir / "tests/guest/loader")
    assert result.out.splitlines() == [
        "2 cases",
        "ok a_program_gets_its_arguments_and_environment",
        f"ok {case}",
    ]
    assert (result.status, result.err) == (1, "./loader: a_typo: no such case\n")


@pytest.mark.also_on_cores(1)
def test_waits_and_priorities(run: Run, build_dir: Path) -> None:
    run_guest_tests(run, build_dir, SCHEDULING)


@pytest.mark.thorough
@pytest.mark.parametrize("options", ["--seed=0", "--parallel"])
def test_a_program_that_only_waits_has_its_handlers_run(
    run: Run, build_dir: Path, options: str
) -> None:
    run_guest_tests(run, build_dir, "handlers", options)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(8))
def test_waits_and_priorities_under_seeds(run: Run, build_dir: Path, seed: int) -> None:
    board = "spm" if seed % 4 == 3 else "default"
    short = ["--set", "kernel.slice=20us"] if seed % 2 else []
    options = ["--seed", str(seed), "--board", board, *short]
    run_guest_tests(run, build_dir, SCHEDULING, *options)


@pytest.mark.needs_groups(reason="it uses both kinds of core")
def test_children_on_paged_cores(run: Run, build_dir: Path) -> None:
    run_guest_tests(run, build_dir, "paged_vpes")


@pytest.mark.needs_groups(reason="it uses both kinds of core")
def test_a_scratchpad_has_children_on_paged_cores(run: Run) -> None:
    line = "@spm /examples/pipe-to-child; @spm shell -c '@paged echo $0 | @spm cat' a"
    assert run(line).check() == "the child read: Hello through a pipe\na\n"


def test_commands_are_flat_without_a_pager(run: Run, tmp_path: Path) -> None:
    (tmp_path / "m.toml").write_text(
        'extends = "default"\nprogram.pager.enabled = false'
    )
    line = "lspe -r; @paged echo a | @paged cat > /dev/null; lspe -r"
    lines = run(f"{line}; {line}", "--manifest", "m.toml").check().splitlines()
    assert lines[8:12] == lines[12:]


@pytest.mark.parametrize("board", ["default", "spm"])
def test_messages_survive_delays_and_few_endpoints(
    run: Run, build_dir: Path, board: str
) -> None:
    options = ["--seed", "1", "--board", board, *FOUR_FREE_ENDPOINTS[board]]
    run_guest_tests(run, build_dir, ["gates", "services"], *options)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(20))
def test_all_cases_pass_under_many_seeds(run: Run, build_dir: Path, seed: int) -> None:
    board = "spm" if seed % 4 >= 2 else "default"
    small = FOUR_FREE_ENDPOINTS[board] if seed % 2 else []
    options = ["--seed", str(seed), "--board", board, *small]
    run_guest_tests(run, build_dir, PROGRAMS, *options)


@pytest.mark.parametrize("board", ["default", "spm"])
def test_the_examples_run_on_the_smallest_pes(run: Run, board: str) -> None:
    line = """
        cd /examples
        ./producer-consumer
        ./pipe-to-child
        serve counter ./counter-server &
        with counter ./counter-client 1 2
        with counter ./counter-client 10
        ./counter-client 1
    """
    result = run(
        line, "--board", board, *FEWEST_ENDPOINTS, *FEWEST_HEADERS, *LEAST_MEMORY
    )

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


@pytest.mark.own_cores(
    reason="it counts the commands of all PEs, and a switch takes more"
)
def test_a_round_trip_costs_each_side_one_command(
    skerry: Skerry, tmp_path: Path
) -> None:
    manifest = tmp_path / "m.toml"

    def commands(round_trips: int) -> Counter[str]:
        manifest.write_text(f"""main = "counter-client"
            [program.counter-server]
            serves = "counter"
            [program.counter-client]
            uses = ["counter"]
            arguments = {["0"] * round_trips}
        """)
        options = ["--manifest", manifest, "--seed", "0", "--print-command"]
        command = shlex.split(skerry("run", *options).check())
        trace = execute([*command, "-trace", "dtu_completed"], tmp_path).err
        module = next(word for word in command if "name=manifest," in word)
        shutil.rmtree(Path(module.partition("file=")[2].replace(",,", ",")).parent)
        # How far the server gets between the last one and the power-off varies.
        before, last, _ = trace.rpartition("element 3, set 0: CALL on endpoint 4:")
        return Counter(re.findall(r"set 0: (\w+)", before + last))

    assert commands(12) - commands(2) == {"CALL": 10, "REPLY_SLEEP": 10}
