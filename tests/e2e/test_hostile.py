# SPDX-License-Identifier: GPL-2.0-or-later
"""A VPE does its worst with its core: the programs of tests/guest/hostile/."""

import json
import re

import pytest

from support.commands import without_backtraces
from support.guest import run_guest_tests
from support.stages import SMALL_DRAM, with_stage

pytestmark = [
    pytest.mark.thorough,
    pytest.mark.own_cores(reason="the attacker and its victims have a stage"),
]


on_both_kinds = pytest.mark.parametrize("kind", ["paged", "spm"])


@pytest.fixture
def besiege(run, build_dir):
    def command(kind, names, *options, dice=1, effort=1):
        run_guest_tests(
            run,
            build_dir,
            [f"hostile/{name}" for name in names],
            *(*with_stage(kind), *SMALL_DRAM, *options),
            variables=f"DICE={dice} EFFORT={effort}",
        )

    return command


@pytest.fixture
def vandal(run, build_dir):
    program = build_dir / "tests/guest/hostile/vandal"
    return lambda line, *options: run(line, "--add", f"{program}:vandal", *options)


@on_both_kinds
def test_no_way_out_and_no_command_harms_the_victims(besiege, kind):
    besiege(kind, ["escapes", "commands"], "--seed=1")


@on_both_kinds
def test_random_code_does_not_harm_the_victims(besiege, kind):
    # QEMU translates code outside memory anew for each instruction, so a slice
    # that is counted in instructions could take the host seconds.
    besiege(kind, ["code"], effort=2)


@on_both_kinds
def test_the_victims_are_safe_with_a_thread_for_each_core(besiege, kind):
    besiege(kind, ["escapes", "commands", "code"], "--parallel", dice=2)


@pytest.mark.long
@on_both_kinds
@pytest.mark.parametrize("dice", range(10, 14))
@pytest.mark.parametrize("mode", ["one-thread", "parallel"])
def test_a_campaign_of_random_code(besiege, kind, dice, mode):
    options = ["--parallel"] if mode == "parallel" else []
    besiege(kind, ["code"], *options, dice=dice, effort=15)


@pytest.mark.long
@on_both_kinds
@pytest.mark.parametrize("dice", range(10, 16))
def test_a_campaign_of_commands(besiege, kind, dice):
    option = f"--seed={dice}" if dice % 2 else "--parallel"
    besiege(kind, ["escapes", "commands"], option, dice=dice, effort=3)


@pytest.mark.parametrize("board", ["default", "spm"])
def test_a_core_that_stops_for_good_is_named_and_used_again(vandal, board):
    line = "./vandal halt; echo $?; ./vandal triple_fault; echo $?"
    result = vandal(line, "--board", board)
    assert (result.status, result.out) == (0, "1 cases\n137\n" * 2)
    assert re.fullmatch(
        r"vandal \(VPE \d+, PE \d+\): stuck: it halted its core with .*\n"
        r"vandal \(VPE \d+, PE \d+\): stuck: a triple fault shut its core down\n",
        result.err,
    )


def test_no_name_steers_the_terminal(vandal):
    name, shown = "a\n\x1b[2J\x7f\x9b€", "a??[2J???€"
    line = f"""
        mv vandal '{name}'
        sh -c 'until [ -e listed ]; do :; done' | ./a* halt_after_input > said &
        sh -c 'until [ -s said ]; do :; done'
        ps; lspe; touch listed; wait
    """
    result = vandal(line)
    assert result.out.count(shown) == 2
    assert result.err.startswith(f"{shown} (VPE ")
    assert (result.out + result.err).replace("\n", "").isprintable()


def test_feigned_notes_neither_stop_the_run_nor_spoil_its_trace(vandal, tmp_path):
    line = "./vandal feign_notes; mkdir afterwards"
    result = vandal(line, "--trace", "trace", "--stats", "stats")
    assert (result.status, result.out) == (0, "1 cases\nok feign_notes\n")
    assert without_backtraces(result.err, 1) == ""

    # The file server's protocol is still known, and no VPE has a new name.
    trace = (tmp_path / "trace").read_text()
    assert re.search(r"mkdir\(\d+\).*fs\(4\).*MAKE_DIRECTORY", trace)
    assert trace.replace("\n", "").isprintable()
    vpes = json.loads((tmp_path / "stats").read_text())["run"]["vpes"]
    assert len({vpe["id"] for vpe in vpes}) == len(vpes)


def test_the_statistics_hold_only_so_many_regions(vandal, tmp_path):
    result = vandal("./vandal many_regions", "--stats", "stats", "--board", "spm")
    assert result.status == 0
    assert result.err.splitlines() == [
        "skerry: --stats leaves out the regions after 1,024 names",
        "skerry: --stats leaves out the regions begun while 64 were open",
    ]
    regions = json.loads((tmp_path / "stats").read_text())["regions"]
    assert len(regions) == 1024
    assert sum(not region["ended"] for region in regions.values()) == 64


@pytest.mark.long
def test_the_statistics_hold_only_so_many_vpes(vandal, tmp_path):
    result = vandal("./vandal many_names", "--stats", "stats")
    assert result.status == 0
    assert result.err == (
        'skerry: --stats adds up the VPEs after 50,000 entries as "others"\n'
    )
    run = json.loads((tmp_path / "stats").read_text())["run"]
    assert len(run["vpes"]) == 50_001
    assert sum(vpe["syscalls"] for vpe in run["vpes"]) == run["total"]["syscalls"]
