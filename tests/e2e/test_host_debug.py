# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry debug`: breakpoints and backtraces in the kernel, and the console."""

import re
from pathlib import Path

from support.commands import Skerry
from support.terminal import CTRL_C, OpenTerminal


def test_a_script_stops_in_the_kernel_and_runs_on(
    skerry: Skerry, tmp_path: Path
) -> None:
    script = [
        "print/x $pc == (long)kernel_entry - 0xffffffff80000000",
        "print $_inferior",
        "break sys_create_vpe",
        "continue",
        "backtrace",
        "delete",
        "continue",
    ]
    (tmp_path / "a script").write_text("\n".join(script))
    result = skerry(
        *("debug", "-c", "cat > note", "--get", "note"),
        *("--", "-nx", "-batch", "-x", "a script"),
        stdin=b"for the guest\n",
    )
    assert result.status == 0, result.err
    assert "$1 = 0x1\n$2 = 1\n" in result.out
    frames = re.findall(r"^#\d+ +(?:0x\w+ in )?(\w+) \(.*kernel/", result.out, re.M)
    assert (frames[0], frames[-2:]) == (
        "sys_create_vpe",
        ["kernel_main", "kernel_entry"],
    )
    assert (tmp_path / "note").read_text() == "for the guest\n"


def test_gdb_and_the_guest_share_a_terminal(
    terminal: OpenTerminal, tmp_path: Path
) -> None:
    session = terminal("debug", "--get", "note", "--", "-nx")
    session.expect("(gdb) ")
    session.send("continue\r")
    session.expect()
    session.send("echo typed > note; echo o''k\r")
    session.expect("ok\r")

    session.send(CTRL_C)
    session.expect("(gdb) ")
    session.send("print 6 * 7\r")
    session.expect("= 42")
    session.send("set confirm off\rquit\r")
    assert session.wait() == 0
    assert session.modes() == session.initial_modes
    assert (tmp_path / "note").read_text() == "typed\n"
