# SPDX-License-Identifier: GPL-2.0-or-later
"""GDB on programs that fork, exec, and have threads and signal handlers."""

import re

import pytest

from support.gdb_driver import functions, line_of

pytestmark = pytest.mark.long

BUILDS = ["heir", "heir-musl", "heir-native"]
ROUNDS = 20


def place(word):
    return line_of(word, "heir.c")


def in_program(gdb, name, *commands):
    return gdb(f"inferior {gdb.inferior_of(name)}", *commands)


def own_functions(backtrace):
    # GDB finds no name for what a handler of musl's returns to.
    assert backtrace.count("??") <= bool(re.search("count_alarm|on_signal", backtrace))
    assert "Backtrace stopped" not in backtrace
    lines = [line for line in backtrace.splitlines() if "heir.c:" in line]
    return functions("\n".join(lines))


@pytest.mark.parametrize("program", BUILDS)
def test_a_forked_child_hits_its_programs_breakpoint(debug, program):
    gdb = debug(f"./{program} fork")
    gdb(f"break {place('INHERIT')}")
    assert "inherit (amount=10)" in gdb("continue")
    child = gdb.vpe()
    # Neither of the two has touched these pages since the fork.
    stack = ["inherit", "split", "fork_once", "main"]
    assert own_functions(gdb("backtrace")) == stack
    gdb("frame 2")
    assert (gdb.value("will"), gdb.value("heirloom[0]")) == ("42", "42")
    assert "inherit (amount=100)" in gdb("continue")
    assert gdb.vpe() != child
    assert (gdb.value("estate"), gdb.value("heirloom[0]")) == ("5", "42")
    assert "child 0, estate 105\n" in gdb.run_to_end()


@pytest.mark.parametrize("program", BUILDS)
def test_steps_and_a_watchpoint_stay_with_the_parent(debug, program):
    gdb = debug(f"./{program} fork; " * 2)
    gdb(f"break {place('FORK')}", "continue", "watch estate")
    parent = gdb.vpe()
    gdb.stops_at("next", "FORKED")
    assert (gdb.vpe(), gdb.value("child > 0")) == (parent, "1")
    assert "Old value = 5\nNew value = 105\n" in gdb("continue")
    gdb("delete 2", "continue")
    parent = gdb.vpe()
    assert re.search(r"Value returned is \$\d+ = [1-9]", gdb("finish"))
    assert gdb.vpe() == parent
    gdb.run_to_end()


def test_breakpoints_follow_a_vpe_from_program_to_program(debug):
    gdb = debug("sh -c 'exec ./heir exec ./rival exec ./heir exec ./heir print'")
    in_program(gdb, "heir", "break *inherit")
    in_program(gdb, "rival", "break *execute")
    addresses = [in_program(gdb, name, "output &inherit") for name in ("heir", "rival")]
    assert addresses[0] == addresses[1]
    seen = []
    for _ in range(4):
        number = re.search(r"hit Breakpoint (\d)", gdb("continue"))[1]
        seen.append((number, gdb.vpe(), gdb.value("estate")))
        assert own_functions(gdb("backtrace"))[-1] == "main"
        name = gdb.vpe().split()[0]
        assert re.search(rf"^\* +9 +{name} ", gdb("info vpes"), re.M)
        gdb("vpe kernel", "vpe 9")
        assert gdb.value("estate") == seen[-1][2]
    heir = ("1", "heir (VPE 9)", "5")
    assert seen == [heir, ("2", "rival (VPE 9)", "1000"), heir, heir]
    assert "estate 6\n" in gdb.run_to_end()


def test_a_breakpoint_is_hit_in_whatever_sh_starts(debug):
    gdb = debug("sh -c 'for n in 1 2; do ./rival print; ./heir print | cat; done'")
    in_program(gdb, "heir", "break *inherit")
    # Each stop settles which program the VPEs of that moment run.
    gdb("break-syscall execve")
    names = []
    while "exited normally" not in (text := gdb("continue")):
        if "hit Breakpoint 1" in text:
            names.append(gdb.vpe().split()[0])
    assert names == ["heir", "heir"]


@pytest.mark.parametrize("program", BUILDS)
def test_steps_over_execve(debug, program):
    start = f"./{program} exec"
    gdb = debug(f"{start} ./none; {start} ./rival print; {start} ./rival print")
    gdb(f"break {place('EXEC')}", "break print_estate", "continue")
    gdb.stops_at("next", "FAILED")
    for command in ("next", "finish"):
        gdb.stops_at("continue", "EXEC")
        assert "print_estate ()" in gdb(command)
        assert gdb.vpe().startswith("rival")
        assert "Value returned is $" in gdb("step", "finish")
    gdb.run_to_end()


@pytest.mark.parametrize(("successor", "hits"), [("rival", 0), ("heir", 1)])
def test_a_watchpoint_ends_with_its_program(debug, successor, hits):
    gdb = debug(f"./heir exec ./{successor} print")
    gdb(f"tbreak {place('EXEC')} if $_vpe(9)", "continue", "delete", "watch estate")
    gdb("watch -location *(long *)$rbp")  # which the next program's stack overwrites
    for _ in range(hits):
        assert "New value = 6\n" in gdb("continue")
    assert "value" not in gdb.run_to_end()


@pytest.mark.parametrize("options", [[], ["--seed=2"]], ids=["plain", "seed"])
@pytest.mark.parametrize("program", BUILDS)
def test_steps_keep_to_their_thread_among_signals_and_ticks(debug, program, options):
    gdb = debug(f"./{program} disturbed", *options)
    gdb(f"tbreak {place('FIRST')}", "continue")
    own = gdb.value("$rbp")
    for number in range(6):
        for word in ("SQUARE", "SLEEP", "LAST"):
            gdb.stops_at("next", word)
            assert (gdb.value("$rbp"), gdb.value("round")) == (own, str(number))
        assert f" = {number + number * number + 1}\n" in gdb("finish")
        gdb(f"tbreak {place('FIRST')} if $rbp == {own}", "continue")
    gdb.run_to_end()


@pytest.mark.parametrize("program", BUILDS)
def test_no_hit_is_lost_or_doubled_among_threads(debug, program):
    gdb = debug(f"./{program} disturbed")
    for word in ("FIRST", "SQUARE", "SLEEP"):
        gdb(f'dprintf {place(word)}, "hit {word}%lx %d\\n", $rbp, round')
    hits = {}
    for where, number in re.findall(r"hit (\w+) (\d+)", gdb.run_to_end()):
        hits.setdefault(where, []).append(int(number))
    assert list(hits.values()) == [list(range(ROUNDS))] * 6


@pytest.mark.parametrize("program", BUILDS)
def test_a_backtrace_leads_from_every_instruction_of_an_upcall(debug, program):
    gdb = debug(f"./{program} alarm", "--seed=1")
    gdb("tbreak await_alarm", "continue", "tbreak *posix_upcall_entry", "continue")
    stack = ["await_alarm", "main"]
    while "posix_upcall_entry" in gdb("frame"):
        assert own_functions(gdb("backtrace")) == stack
        gdb("stepi")
    assert own_functions(gdb("backtrace")) == stack

    gdb(f"tbreak {place('ALARM')}", "continue")
    assert own_functions(gdb("backtrace")) == ["count_alarm", *stack]
    gdb("tbreak *posix_return", "continue")
    while "posix_return" in gdb("frame"):
        assert own_functions(gdb("backtrace")) == stack
        gdb("stepi")


@pytest.mark.parametrize("program", BUILDS)
def test_only_a_fault_that_is_not_handled_stops(debug, program):
    scenes = ["survive", "crash-child", "crash-handler", "crash-thread"]
    gdb = debug("".join(f"./{program} {scene}; " for scene in scenes) + "true")
    assert "survived\n" in gdb.stops_at("continue", "CRASH")
    assert own_functions(gdb("backtrace")) == ["crash", "crash_in_child", "main"]
    gdb.stops_at("continue", "CRASH")
    stack = ["crash", "crash_on_signal", "crash_in_handler", "main"]
    assert own_functions(gdb("backtrace")) == stack
    gdb.stops_at("continue", "CRASH")
    assert own_functions(gdb("backtrace")) == ["crash"]
    assert re.search("clone", functions(gdb("backtrace"))[-1])


@pytest.mark.parametrize("program", BUILDS)
def test_threads_are_listed_with_their_waits_and_places(debug, program):
    gdb = debug(f"./{program} deadlock & sleep 1; ./{program} print", "--seed=1")
    gdb("break print_estate", "continue")
    assert gdb("info pthreads").startswith(f'* Thread 11 "{program}" has the turn')
    listed = gdb("info pthreads 9")
    heading = rf'^[ *] Thread \d+ "{program}" waits in futex for the futex at (\w+)$'
    assert len(set(re.findall(heading, listed, re.M))) == 2
    assert len(re.findall(rf"in lock_both at \S*{place('SECOND')}$", listed, re.M)) == 2
    assert "guess" not in listed
    assert f"Deadlock: {program} (VPE 9) -> {program} (VPE 9)" in gdb("info waits")
    assert "has no threads" in gdb("info pthreads kernel")
    assert "no POSIX layer" in gdb("info pthreads host-port")
