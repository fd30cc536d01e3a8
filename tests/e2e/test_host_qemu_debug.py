# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry debug --host`: QEMU itself under GDB."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from support.commands import ROOT, Argument, Result, Skerry
from support.gdb_batch import batch_of
from support.terminal import CTRL_C, QUIT_KEY, OpenTerminal

pytestmark = pytest.mark.own_cores(reason="QEMU is the same program on any board")

NEWER_SOURCE = b"warning: Source file is more recent than executable.\n"


def batch(skerry: Skerry, script: list[str], *options: Argument) -> Result:
    result = skerry(
        "debug", "--host", *options, *batch_of(*script), stdin=b"for the guest\n"
    )
    # A QEMU from elsewhere (SKERRY_QEMU) may be older than its source.
    return replace(result, stderr=result.stderr.replace(NEWER_SOURCE, b""))


def test_a_script_stops_in_the_dtu_and_runs_on(skerry: Skerry, tmp_path: Path) -> None:
    script = ["break dtu_ring", "run", "delete", "continue"]
    result = batch(skerry, script, "--seed", "0", "-c", "tee note", "--get", "note")
    out = result.check()
    stop = r"Breakpoint 1, dtu_ring \(dtu=0x.*dtu/doorbell\.c:(\d+)\n\1\t(.+)"
    ((_, line),) = re.findall(stop, out)
    assert line in (ROOT / "qemu-hw/dtu/doorbell.c").read_text()
    assert "for the guest\n" in out
    assert "received signal" not in out
    assert (tmp_path / "note").read_text() == "for the guest\n"


@pytest.mark.long
@pytest.mark.parametrize("script", [[], ["break port_realize", "run"]])
def test_leaving_early_finishes_the_run(
    skerry: Skerry, tmp_path: Path, script: list[str]
) -> None:
    (tmp_path / "note").write_text("kept")
    options = ("-c", "sleep 1000", "--add", "note", "--get", "note:copy")
    out = batch(skerry, script, *options).check()
    assert ("Breakpoint 1, port_realize" in out) == bool(script)
    assert (tmp_path / "copy").read_text() == "kept"


@pytest.mark.long
def test_qemu_runs_once_and_can_be_killed(skerry: Skerry) -> None:
    result = batch(skerry, ["tbreak main", "r", "run", "kill"], "-c", "echo ran")
    assert (result.status, "ran\n" in result.out) == (0, False)
    assert "QEMU runs only once" in result.err
    assert "skerry:" not in result.err


@pytest.mark.long
def test_gdb_and_the_guest_share_a_terminal(
    terminal: OpenTerminal, skerry: Skerry
) -> None:
    session = terminal("debug", "--host", "--disk", "a.disk", "--", "-nx")
    session.expect("(gdb) ")
    session.send("run\r")
    session.expect()
    session.send("echo typed > note; echo o''k\r")
    session.expect("ok\r")
    session.send(QUIT_KEY)
    session.expect("Idle servers")

    session.send(CTRL_C)
    session.expect("(gdb) ")
    session.send("print 6 * 7\r")
    session.expect("= 42")
    session.send("set confirm off\rquit\r")
    assert session.wait() == 0
    assert session.modes() == session.initial_modes
    assert skerry("run", "--disk", "a.disk", "-c", "cat note").check() == "typed\n"
