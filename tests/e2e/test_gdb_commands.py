# SPDX-License-Identifier: GPL-2.0-or-later
"""Skerry's commands that select and run: `vpe`, `break-syscall` and `step-message`."""

import re
import time

import pytest

from support.gdb_driver import functions, line_of
from support.sweeps import long

COMMANDS = ["vpe", "break-syscall", "step-message"]
FUNCTIONS = ["_vpe", "_caller", "_holds"]


def step_past_page_faults(gdb, vpe):
    """Which pages a clone has yet to copy depends on how it was linked."""
    while " to pager (VPE" in gdb(f"vpe {vpe}", "step-message"):
        pass


@pytest.mark.parametrize("board", ["default", long("spm")])
def test_a_call_is_followed_to_the_kernel_to_a_clone_and_back(debug, board):
    gdb = debug("./family", "--board", board)
    for name in [*COMMANDS, *(f"function {each}" for each in FUNCTIONS)]:
        assert "Usage: " in gdb(f"help {name}")
    assert 'no system call "nothing"' in gdb("break-syscall nothing")
    assert 'no VPE "nobody"' in gdb("vpe nobody")

    gdb("break-syscall create_send_gate family")
    assert re.search(r"\[family \(VPE \d+\) calls create_send_gate\]", gdb("continue"))
    assert gdb.value('$_vpe("kernel") + $_caller("family") + $_caller(1)') == "2"
    assert "a reply from the kernel to family" in gdb("delete", "step-message")
    assert functions(gdb("backtrace")) == ["run", "main"]
    assert "a message from family" in gdb("step-message")
    assert functions(gdb("frame")) == ["sys_create_vpe"]

    gdb(f"tbreak {line_of('ASK', 'family.c')}", "continue")
    assert gdb.vpe().startswith('the "clone" (')
    assert gdb.value(r'$_vpe("the \"clone\"") && !$_vpe("family")') == "1"
    assert gdb.value("generation") == "2"
    gdb("vpe family")
    assert (gdb.value("generation"), functions(gdb("backtrace"))[-1]) == ("1", "main")

    # Its first message has the kernel activate the gate.
    step_past_page_faults(gdb, 'the "clone"')
    assert functions(gdb("frame")) == ["sys_activate"]
    step_past_page_faults(gdb, 'the "clone"')
    assert functions(gdb("frame")) == ["answer_child"]
    assert gdb.value("*(int *)message.data") == "6"
    assert "a reply from family" in gdb("step-message")
    assert (functions(gdb("frame")), gdb.value("answer")) == (["child"], "42")
    assert "the answer is 42" in gdb.run_to_end()
    assert "not running" in gdb("vpe family")


@pytest.mark.long
def test_a_request_is_followed_into_a_server_and_back(debug):
    client = "with counter /examples/counter-client 7 8"
    gdb = debug(f"serve counter /examples/counter-server & {client}; kill %1")
    gdb("tbreak counter-server.c:handle_message", "continue")
    assert gdb.vpe().startswith("counter-server ")
    gdb('tbreak strtol if $_vpe("counter-client")', "continue")
    assert "to counter-server" in gdb("step-message")
    assert functions(gdb("backtrace"))[0] == "handle_message"
    assert gdb.value("*(long *)message->data") == "8"
    gdb("step-message")
    assert gdb.value("reply.total") == "15"

    # A breakpoint on the way ends it, and leaves nothing behind.
    assert "Breakpoint 3 has been hit" in gdb("tbreak printf", "step-message")
    assert "15 in all" in gdb.run_to_end()


@pytest.mark.long
def test_every_system_call_can_be_stopped_on_with_its_caller(debug):
    gdb = debug("./family; ps; lspe; ls | wc -l")
    names = [line.split()[1] for line in gdb("complete break-syscall ").splitlines()]
    assert {"noop", "create_vpe", "exit"} <= set(names)
    for name in names:
        assert re.match(r"Breakpoint \d+ at", gdb(f"break-syscall {name}"))
    seen = []
    while "exited normally" not in (output := gdb("continue")):
        seen.append(re.search(r"\[.+ \(VPE \d+\) calls (\w+)\]", output)[1])
        gdb(f"disable {names.index(seen[-1]) + 1}")
    assert len(set(seen)) == len(seen) > 20


@pytest.mark.long
def test_a_stop_on_a_system_call_is_an_ordinary_breakpoint(debug):
    gdb = debug("./subject-musl; ./subject-glibc; ./family")
    gdb("break-syscall linux:exit_group subject-glibc", "break-syscall exit")
    gdb("condition 2 arguments->code == 42", "continue")
    assert gdb.vpe().startswith("subject-glibc ")
    assert 'the "clone" (VPE' in gdb("continue")
    gdb.run_to_end()


@pytest.mark.long
def test_a_time_limit_does_not_expire_while_the_machine_is_stopped(debug):
    gdb = debug("./family")
    gdb("tbreak answer_child", "continue", "tbreak child", "continue")
    time.sleep(2.5)
    gdb("vpe family")
    assert "answer_child" in functions(gdb("backtrace"))
    assert "the answer is 42" in gdb.run_to_end()
