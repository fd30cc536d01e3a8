# SPDX-License-Identifier: GPL-2.0-or-later
"""Breakpoints among VPEs that share cores, migrate and wait for the pager."""

import re

import pytest

from support.gdb_driver import MACHINES, functions, line_of

pytestmark = pytest.mark.long


@pytest.mark.parametrize("options", MACHINES)
def test_no_hit_is_lost_or_doubled_among_the_vpes_of_a_program(debug, options):
    copies, rounds = 4, 12
    work = f"work {rounds} 200000"
    line = f"./twin {work} & " + f"./subject {work} & " * copies + "wait"
    gdb = debug(line, *options)
    gdb("inferior " + gdb.inferior_of("subject"))
    gdb('dprintf *faulting, "hit %d %d\\n", $_gthread, round')
    hits = {}
    for thread, number in re.findall(r"hit (\d+) (\d+)", gdb.run_to_end()):
        hits.setdefault(thread, []).append(int(number))
    assert list(hits.values()) == [list(range(rounds))] * copies


@pytest.mark.parametrize("options", MACHINES)
def test_steps_pass_breakpoints_on_instructions_that_wait_for_the_pager(debug, options):
    gdb = debug("./subject work 64 2000 & ./subject work 64 2000; wait", *options)
    gdb("tbreak touch", "continue")
    own = gdb.value("$_gthread")
    gdb('dprintf *faulting, "hit %d %d\\n", $_gthread, round')
    output = gdb("next")
    assert functions(gdb("backtrace")) == ["touch", "work", "main"]
    output += gdb.stops_at("next", "PAUSE")
    for number in range(1, 4):
        output += gdb.stops_at(f"advance {line_of('TOUCH')}", "TOUCH")
        assert (gdb.value("$_gthread"), gdb.value("round")) == (own, str(number))
        output += gdb.stops_at("next", "PAUSE")

    # From a stop on the very instruction
    for command in ("stepi", "next", "finish", "continue"):
        gdb(f"break *faulting if $_gthread == {own}")
        output += gdb("continue")
        before = gdb.value("round")
        output += gdb(command)
        assert gdb.value("$_gthread") == own
        assert gdb.value(f"(int)fresh_pages[{before}][0]") == "1"
        assert gdb.hits("$bpnum") == 1 + (command == "continue")
        gdb("delete $bpnum")

    hits = {}
    for thread, number in re.findall(r"hit (\d+) (\d+)", output + gdb.run_to_end()):
        hits.setdefault(thread, []).append(int(number))
    assert list(hits.values()) == [list(range(64))] * 2


@pytest.mark.own_cores(reason="three VPEs have to share two cores")
@pytest.mark.parametrize("board", ["default", "spm"])
def test_points_follow_a_vpe_that_migrates_and_a_suspended_one_can_be_read(
    debug, board
):
    # Each of these drives it from one core to the other.
    pushers = "".join(
        f"@pe={n} @priority=20 ./subject-musl work 9 30000; " for n in "12"
    )
    twin = "@priority=8 ./twin work 64 900000"
    line = f"{twin} & ./subject work 60 300000 & {pushers * 20}wait"
    gdb = debug(
        line, "--board", board, "--cores=2", "--seed=1", "--set=kernel.slice=1ms"
    )
    gdb("tbreak work if rounds == 60", "continue", "next", "watch round")
    gdb('break touch if $_vpe("subject")')
    inferiors = [gdb.inferior_of(name) for name in ("subject", "twin")]
    places, suspended = set(), 0
    for number in range(1, 60):
        assert f"touch (round={number - 1})" in gdb("continue")
        assert f"New value = {number}\n" in gdb("continue")
        threads = gdb("info threads " + " ".join(f"{n}.*" for n in inferiors))
        places |= set(re.findall(r'"subject" \(VPE \d+, PE (\d+)', threads))
        if found := re.search(r'"twin" \(VPE (\d+), suspended\).* work ', threads):
            gdb(f"vpe {found[1]}")
            assert functions(gdb("backtrace")) == ["work", "main"]
            assert (gdb.value("pause"), gdb.value("counter")) == ("900000", "1000")
            suspended += 1
        if len(places) == 2 and suspended:
            return
    pytest.fail(f"on the PEs {places}, and {suspended} times a suspended twin")


@pytest.mark.parametrize("seed", ["0", "5"])
def test_a_seeded_run_is_the_same_under_gdb(debug, run, programs, seed):
    line = "./subject work 9 99999 & ./subject; wait; ps; date +%s; echo end"
    plain = run(line, "--seed", seed, "--add", programs / "subject")
    gdb = debug(line, "--seed", seed)
    gdb("break touch", "ignore 1 99", "break sys_create_vpe", "ignore 2 99")
    output = gdb("tbreak accrue", "continue")
    gdb("next", "step", "watch counter", "continue", "delete 4")
    output += gdb.run_to_end()
    assert gdb.hits(1) == 9
    assert plain.check().endswith("end\n")
    assert plain.out in output


def test_a_step_goes_on_through_stops_in_the_pager_that_it_needs(debug):
    gdb = debug("./subject work 64 0")
    gdb("inferior " + gdb.inferior_of("subject"), "break *faulting", "continue")
    start = gdb.value("/x $pc")
    gdb('break sys_map if !$_caller("pager")')
    for number in range(1, 20):
        gdb("next", "next")
        gdb("continue")
        assert (gdb.value("round"), gdb.hits(1)) == (str(number), number + 1)

    # Now such a stop is the user's.
    gdb("condition 2")
    while "sys_map" not in gdb("continue"):
        number += 1
        assert number < 64, "no page has to wait for the pager"
    gdb("delete 2", "vpe subject")
    assert functions(gdb("backtrace")) == ["touch", "work", "main"]
    assert int(gdb.value("/x $pc"), 16) == int(start, 16) + 1
    assert "Could not write register" in gdb("set var $rax = 1")
    assert f"touch (round={number + 1})" in gdb("continue")

    gdb("set scheduler-locking on", "break sys_map")
    for later in range(number + 1, number + 20):
        assert f"touch (round={later + 1})" in gdb("stepi", "continue")
    gdb("set scheduler-locking off", "delete 3", "ignore 1 99")
    gdb.run_to_end()
    assert gdb.hits(1) == 64


@pytest.mark.own_cores(reason="it needs switches")
def test_a_breakpoint_in_the_switch_itself_and_a_call_in_a_suspended_vpe(debug):
    gdb = debug("./twin spin & ./subject spin", "--cores=1")
    gdb("tbreak main if argc == 2 && counter == 5", "continue")
    for _ in range(20):
        gdb('tbreak rctmux_vacate if $_vpe("subject")', "continue")
        frames = functions(gdb("backtrace"))
        if frames[-2:] == ["<signal handler called>", "main"]:
            break
    assert (frames[0], frames[-2]) == ("rctmux_vacate", "<signal handler called>")
    assert "rctmux_poll" in gdb("finish", "backtrace")

    gdb('tbreak rctmux_vacate if $_vpe("twin")', "continue")
    assert re.search(r"(?m)^\* .*suspended", gdb("vpe subject", "info threads"))
    gdb("set $result = twice(4)")  # The twin runs meanwhile, and may print.
    assert gdb.value("$result") == "8"
    gdb("set var limit = 0")
    gdb.run_to_end()
