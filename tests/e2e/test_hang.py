# SPDX-License-Identifier: GPL-2.0-or-later
"""A timeout and the key Ctrl-\\ say who waits for whom."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.commands import Launcher, Run, Skerry
from support.gdb_batch import batch_of
from support.terminal import CTRL_C, PROMPT, QUIT_KEY, OpenTerminal, Terminal

HANG = "tail -f /dev/null | cat"
PIPE_WAIT = re.compile(rb"cat \(VPE \d+\) waits for data in pipe \d+, which tail")


def ask_until_it_hangs(session: Terminal) -> None:
    """The commands may not have got that far at first."""
    for _ in range(1000):
        session.send(QUIT_KEY)
        session.expect("skerry: who waits for whom:\r\n")
        if PIPE_WAIT.search(session.expect("Idle servers").encode()):
            return
    pytest.fail("the wait for the pipe never shows")


def test_the_key_tells_the_waits_and_changes_nothing(terminal: OpenTerminal) -> None:
    session = terminal("run")
    session.expect()
    session.send(f"echo o''n; {HANG}\r")
    session.expect("on\r")
    ask_until_it_hangs(session)
    session.send(CTRL_C)
    session.expect()
    session.send(f"echo a{QUIT_KEY}b | wc -c\r")
    session.expect("3\r\n")
    session.send("exit 7\r")
    assert session.wait() == 7
    assert session.modes() == session.initial_modes


@pytest.mark.long
@pytest.mark.parametrize("end", ["", "> out", "< /dev/null", "--seed 1"])
def test_the_key_works_wherever_the_streams_go(
    launcher: Launcher, tmp_path: Path, end: str
) -> None:
    command = launcher("run", "-c", f"echo on >&2; {HANG}")
    session = Terminal(["sh", "-c", f'exec "$@" {end}', "sh", *command], tmp_path)
    try:
        session.expect("on\r")
        ask_until_it_hangs(session)
        session.process.terminate()
        assert session.wait() == 143
    finally:
        session.close()


@pytest.mark.long
def test_the_key_spares_the_script_that_started_the_run(
    launcher: Launcher, tmp_path: Path
) -> None:
    session = Terminal(["sh", "-c", '"$@"; exit 9', "sh", *launcher("run")], tmp_path)
    try:
        session.expect()
        session.send(QUIT_KEY)
        session.expect("who waits for whom")
        session.send("exit\r")
        assert session.wait() == 9
    finally:
        session.close()


@pytest.mark.long
def test_sigquit_asks_too(launcher: Launcher) -> None:
    command = launcher("run", "-c", "echo on; cat")
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        assert process.stdout
        assert process.stderr
        assert process.stdout.readline() == b"on\n"
        process.send_signal(signal.SIGQUIT)
        assert process.stderr.readline() == b"skerry: who waits for whom:\n"
        assert (process.communicate(b"on again")[0], process.wait()) == (b"on again", 0)


@pytest.mark.long
def test_a_timeout_tells_the_waits(run: Run) -> None:
    result = run(HANG, "--timeout", "5")
    assert (result.status, result.out) == (124, "")
    assert result.err.startswith("skerry: timed out after 5 s\n")
    assert PIPE_WAIT.search(result.stderr)


@pytest.mark.long
def test_a_timeout_tells_of_named_pipes(run: Run) -> None:
    result = run("mkfifo p q; cat p & echo x > q", "--timeout", "5")
    for verb in "read", "write":
        assert f"waits for any program to open a named pipe and {verb} it" in result.err


@pytest.mark.long
@pytest.mark.parametrize("options", [[], ["--host"]])
def test_a_timeout_under_gdb_tells_them_and_no_more(
    skerry: Skerry, options: list[str]
) -> None:
    result = skerry(
        "debug", *options, "--timeout", "10", "-c", HANG, *batch_of("continue")
    )
    assert result.status == 124
    # GDB may miss the source of the host's C library, in which QEMU has stopped.
    assert re.match(r"(\d+\t.*\n)?skerry: timed out after 10 s\n", result.err)
    assert PIPE_WAIT.search(result.stderr)


@pytest.mark.long
@pytest.mark.parametrize("options", [[], ["--host"]])
@pytest.mark.parametrize("command", ["continue", "print 1"])
def test_gdb_at_a_terminal_leaves_quietly(
    terminal: OpenTerminal, options: list[str], command: str
) -> None:
    session = terminal("debug", *options, "--", "-nx")
    session.expect("(gdb) ")
    session.send(f"{command}\r")
    session.expect(PROMPT if command == "continue" else "= 1")
    session.process.terminate()
    assert session.wait() == 143
    assert session.modes() == session.initial_modes
    os.write(session.slave, b"the end")
    shown = session.expect("the end")
    assert not re.search("Traceback|Fatal|Cannot|internal problem|skerry: ", shown), (
        shown
    )


@pytest.mark.long
@pytest.mark.own_cores(reason="--attach takes no options")
def test_a_kernel_that_hangs_is_seen_too(
    terminal: OpenTerminal, skerry: Skerry
) -> None:
    session = terminal("run", "--timeout", "15")
    session.expect()
    script = ["vpe kernel", "set $pc = platform_halt", "detach"]
    pid = str(session.process.pid)
    skerry("debug", "--attach", pid, *batch_of(*script)).check()

    session.send("true | ls\r")
    # Nothing in the guest can take these any more.
    session.send("x" * 10000 + QUIT_KEY)
    session.expect("who waits for whom")
    session.expect("timed out after 15 s")
    assert "kernel" in session.expect("did not power off")
    assert session.wait() == 124
