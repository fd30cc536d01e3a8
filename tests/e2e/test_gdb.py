# SPDX-License-Identifier: GPL-2.0-or-later
"""Ordinary GDB on the whole machine: symbols, breakpoints, steps, frames and faults.

A session is dear, so each test follows one story through many commands.
"""

import re
import shutil
import subprocess

import pytest

from support.gdb_driver import MACHINES, functions, line_of


@pytest.mark.parametrize("options", MACHINES)
def test_a_program_is_debugged_while_its_twin_runs_at_the_same_addresses(
    debug, options
):
    gdb = debug("./twin spin & ./twin; ./subject; ./twin; kill %1", *options)
    gdb("inferior " + gdb.inferior_of("subject"))
    address = gdb.value("&accrue")
    gdb("inferior " + gdb.inferior_of("twin"))
    assert gdb.value("&accrue") == address

    gdb("inferior " + gdb.inferior_of("subject"), "break *accrue", "inferior 1")
    gdb("condition 1 counter > 8")
    assert "counted 1025" in gdb("continue")
    assert gdb.vpe().startswith("subject ")
    gdb.stops_at("next", "DOUBLE")
    assert (gdb.value("n"), gdb.value("counter")) == ("2", "9")
    assert "twice (n=2)" in gdb("delete", "step")
    assert "Value returned is $1 = 4" in gdb("finish")
    gdb.stops_at("next", "INCREMENT")
    assert gdb.value("twice(21)") == "42"

    gdb("watch doubled")
    assert "Old value = 4\nNew value = 5" in gdb.stops_at("continue", "COUNT")
    assert "deleted because the program has left the block" in gdb("continue")
    gdb("rwatch limit")
    assert "Value = 5" in gdb("continue")
    gdb("delete", "awatch counter")
    assert "Value = 14" in gdb.stops_at("continue", "COUNT")
    assert "Old value = 14\nNew value = 21" in gdb.stops_at("continue", "RETURN")
    gdb("delete", "watch counter if counter > 25", "set var limit = 6")
    assert "New value = 30" in gdb("continue")
    assert functions(gdb("backtrace")) == ["accrue", "count", "main"]

    gdb("delete", f"break {line_of('RETURN')}")
    gdb('commands\nsilent\nprintf "n is %d\\n", n\ncontinue\nend')
    output = gdb.run_to_end()
    assert re.findall(r"n is \d+|counted \d+", output) == [
        *("n is 5", "counted 41"),
        *(f"n is {n}" for n in range(5)),
        "counted 1025",
    ]


@pytest.mark.long
def test_breakpoints_and_backtraces_in_every_layer(debug):
    gdb = debug("./subject-musl; ./subject work 40 0; ./subject abort; ./subject store")
    gdb("tbreak kernel_main", "continue")
    assert gdb.vpe() == "none: this is the kernel"

    gdb("tbreak compare", "continue")
    frames = functions(gdb("backtrace"))
    assert (frames[0], frames[-3:]) == ("compare", ["qsort_r", "count", "main"])
    gdb.stops_at(f"frame {len(frames) - 2}", "SORT")
    assert gdb.value("numbers") == "{3, 1, 2}"
    gdb("down", "finish")
    assert gdb.value("numbers") == "{1, 2, 3}"

    gdb("tbreak printf_core", "continue")
    assert functions(gdb("backtrace"))[1:] == ["vfprintf", "printf", "count", "main"]
    gdb("break-syscall writev subject-musl", "continue", "delete")
    frames = functions(gdb("backtrace"))
    assert frames[:2] == ["linux_writev", "<signal handler called>"]
    assert frames[-4:] == ["vfprintf", "printf", "count", "main"]
    assert "counted 30" in gdb(f"frame {len(frames) - 4}", "finish")
    gdb.stops_at("next", "FLUSH")

    # The shell waits for its child, on a core or off it.
    gdb("vpe shell")
    frames = functions(gdb("backtrace"))
    assert "jobs_wait" in frames
    assert frames[-1] in ("main", "_start")

    gdb("tbreak touch", "continue", 'tbreak vma_ask_pager if $_vpe("subject")')
    gdb("continue")
    frames = functions(gdb("backtrace"))
    assert (frames[0], frames[-3:]) == ("vma_ask_pager", ["touch", "work", "main"])

    assert "SIGABRT" in gdb.stops_at("continue", "ABORT")
    assert functions(gdb("backtrace"))[-2:] == ["abort", "main"]
    output = gdb.stops_at("continue", "STORE")
    assert "SIGSEGV" in output
    assert "page fault at address 0x10" in output
    assert (functions(gdb("backtrace")), gdb.value("argc")) == (["main"], "2")
    assert "exited with code 0213" in gdb("continue")
    assert gdb.finish()[0] == 0


@pytest.mark.long
@pytest.mark.own_cores(reason="the test above has faults on few cores")
@pytest.mark.parametrize("program", ["subject", "subject-musl", "subject-glibc"])
@pytest.mark.parametrize("board", ["default", "spm"])
def test_each_fault_stops_at_its_line(debug, program, board):
    modes = ["store", "divide", "trap", "abort", "strlen"]
    gdb = debug("; ".join(f"./{program} {mode}" for mode in modes), "--board", board)
    for mode, signal in zip(modes, ["SEGV", "FPE", "ILL", "ABRT", "SEGV"], strict=True):
        output = gdb("continue")
        assert f"received signal SIG{signal}" in output
        assert (f"/* {mode.upper()} */" in output) == (mode != "strlen")
        gdb.stops_at("up 99", mode.upper())
        assert f'"{mode}"' in gdb.value("mode")


@pytest.mark.long
def test_a_panic_stops_at_its_cause(debug):
    gdb = debug("true")
    gdb("tbreak sys_create_vpe", "continue", "set var call = 0")
    output = gdb("continue")
    assert "kernel panic: " in output
    assert "SIGABRT" in output
    frames = functions(gdb("backtrace"))
    (selected,) = functions(gdb("frame"))
    assert frames[0] != selected == frames[frames.index("<signal handler called>") + 1]
    assert "call_serve" in frames

    gdb = debug("true")
    gdb("tbreak vpe_find_channel", "continue", "vpe init", "set var $pc = 0")
    assert "SIGSEGV" in gdb("continue")
    assert "kernel panic: init has ended" in gdb("continue")
    frames = functions(gdb("backtrace"))
    assert functions(gdb("frame")) == [frames[frames.index("panic") + 1]]
    assert 'panic("init has ended' in gdb("frame")


@pytest.mark.long
@pytest.mark.own_cores(reason="symbols have nothing to do with them")
@pytest.mark.parametrize("program", ["subject", "subject-glibc", "subject-pie"])
def test_symbols_come_with_a_program_whatever_it_is_called(
    debug, programs, tmp_path, program
):
    odd = tmp_path / 'it\'s "ün" $odd~ \\ dir' / "a \"prögram\" 'too'"
    odd.parent.mkdir()
    shutil.copy(programs / program, odd)
    line = "./a*; mv a* moved; ./moved; cp moved /tmp/copy; /tmp/copy"
    gdb = debug(line, "--add", odd)
    gdb(f"break {line_of('COUNT')} if n == 3")
    for name in (odd.name, "moved", "copy"):
        gdb.stops_at("continue", "COUNT")
        assert gdb.vpe().startswith(f"{name} (")
        assert (gdb.value("counter"), gdb.value("doubled")) == ("14", "7")
        assert functions(gdb("backtrace")) == ["accrue", "count", "main"]
        assert "Switching to thread" in gdb("vpe kernel", f"vpe {name}")
    gdb("tbreak compare", "continue")
    assert functions(gdb("backtrace"))[-2:] == ["count", "main"]
    gdb.run_to_end()


@pytest.mark.long
def test_a_stripped_program_is_debugged_by_address(debug, programs, tmp_path):
    symbols = subprocess.check_output(["nm", programs / "subject-musl"], text=True)
    accrue, counter = (
        "0x" + re.search(rf"0*(\w+) . {name}$", symbols, re.M)[1]
        for name in ("accrue", "counter")
    )
    subprocess.check_call(["strip", programs / "subject-musl", "-o", tmp_path / "bare"])
    gdb = debug("./subject-musl; ./bare", "--add", "bare")
    gdb("inferior " + gdb.inferior_of("bare"), f"break *{accrue} if $rdi == 2")
    assert f"{accrue[2:]} in ?? ()" in gdb("continue")
    assert gdb.vpe().startswith("bare ")
    assert "push" in gdb("x/i $pc")
    gdb("stepi", f"watch *(int *){counter}")
    assert gdb.value("/x $pc") == hex(int(accrue, 16) + 1)
    assert "Old value = 9\nNew value = 14" in gdb("continue")
