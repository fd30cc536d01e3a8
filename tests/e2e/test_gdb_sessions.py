# SPDX-License-Identifier: GPL-2.0-or-later
"""The ways into GDB and out: attaching, Ctrl-C, the console, and an editor's GDB/MI."""

import contextlib
import re
import signal
import stat
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest

from support.commands import SKERRY, TIME_LIMIT
from support.dialogue import Dialogue
from support.gdb_batch import batch_of
from support.gdb_driver import Gdb, functions, line_of

pytestmark = pytest.mark.long


@pytest.fixture
def private(monkeypatch):
    """The machines of other tests are not to be found."""
    with tempfile.TemporaryDirectory() as directory:
        monkeypatch.setenv("TMPDIR", directory)
        yield Path(directory)


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stack:

        def command(kind, words):
            started = kind(words, tmp_path)
            stack.callback(started.close)
            return started

        yield command


def test_gdb_joins_a_run_that_hangs_and_leaves_it_running(
    start, launcher, programs, private
):
    def attach(*words):
        return [SKERRY, "debug", "--attach", *map(str, words)]

    def refusal(*words):
        status, text = start(Dialogue, attach(*words)).finish()
        assert status == 125
        return text

    assert "no machine of yours is running" in refusal()
    line = "./subject spin; echo released"
    hanging = start(
        Dialogue, launcher("run", "--add", programs / "subject", "-c", line)
    )
    hanging.expect("spinning")
    (socket,) = private.glob("skerry-*/gdb-*")
    assert socket.is_socket()
    assert stat.S_IMODE(socket.stat().st_mode) == 0o600
    assert stat.S_IMODE(socket.parent.stat().st_mode) == 0o700

    gdb = start(Gdb, attach())
    gdb.stops_at("vpe subject", "SPIN")
    assert "has a GDB already" in refusal()
    gdb("break")
    gdb.stops_at("continue", "SPIN")
    assert gdb.finish()[0] == 0

    other = start(Dialogue, launcher("run", "-c", "echo waiting; cat"))
    other.expect("waiting")
    listed = re.findall(r"^  (\d+)  skerry run ", refusal(), re.M)
    assert set(listed) == {str(each.process.pid) for each in (hanging, other)}
    assert "1 is none of these" in refusal(1)

    gdb = start(Gdb, attach(other.process.pid))
    gdb("break sys_exit", "detach")
    other.send("still there")
    other.expect("still there")
    assert other.finish()[0] == gdb.finish()[0] == 0

    # Nor does a GDB that is killed leave the machine held.
    gdb = start(Gdb, attach())
    gdb("vpe subject", "set var limit = 0", "break exit")
    gdb.close()
    assert hanging.finish() == (0, "\nreleased\n")


def test_attach_lists_the_machine_of_a_python_program(start, private, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(SKERRY).parent / "tools"))
    script = "import skerry; skerry.call('echo waiting; cat')"
    program = start(Dialogue, [sys.executable, "-Bc", script])
    program.expect("waiting")
    status, text = start(Dialogue, [SKERRY, "debug", "--attach", "1"]).finish()
    assert status == 125
    assert f"  {program.process.pid}  {sys.executable} -Bc {script}\n" in text
    assert program.finish()[0] == 0


def test_gdb_waits_for_a_launcher_that_is_slow_to_answer(start, launcher, private):
    machine = start(Dialogue, launcher("run", "-c", "echo waiting; cat"))
    machine.expect("waiting")
    machine.process.send_signal(signal.SIGSTOP)
    threading.Timer(5, machine.process.send_signal, [signal.SIGCONT]).start()
    gdb = start(Gdb, [SKERRY, "debug", "--attach"])
    assert "cat" in gdb("info vpes")
    assert gdb.finish()[0] == machine.finish()[0] == 0


def test_no_ctrl_c_is_lost_while_the_machine_resumes(debug):
    gdb = debug("sleep 1000")
    for _ in range(100):
        gdb.send("continue")
        gdb.expect("Continuing.")
        gdb.press_ctrl_c()
        assert "SIGINT" in gdb.answer()


def test_ctrl_c_stops_in_the_program_that_computes_or_else_in_the_kernel(debug):
    gdb = debug("./subject spin; echo idle; sleep 1000")
    gdb.send("continue")
    gdb.expect("spinning")
    # It may not have got back from its write yet.
    for _ in range(50):
        gdb.press_ctrl_c()
        assert "SIGINT" in gdb.answer()
        if functions(gdb("backtrace")) == ["main"] and "SPIN" in gdb("frame"):
            break
        gdb.send("continue")
        gdb.expect("Continuing.")
        time.sleep(0.05)  # or it is stopped again before it has run
    gdb.stops_at("frame", "SPIN")

    gdb("vpe subject", "set var limit = 0")
    gdb.send("continue")
    gdb.expect("idle")
    gdb.press_ctrl_c()
    assert "SIGINT" in gdb.answer()
    assert gdb.finish()[0] == 0


def test_a_line_reads_the_terminal_between_two_stops(terminal, programs):
    line = "./subject; echo ready; head -1 | tr a-z A-Z; ./subject"
    session = terminal("debug", "--add", programs / "subject", "-c", line, "--", "-nx")
    for command in ("set confirm off", "set height 0", "break count", "continue"):
        session.expect("(gdb) ")
        session.send(f"{command}\r")
    session.expect("(gdb) ")
    session.send("continue\r")
    session.expect("ready")
    session.send("typed\r")
    session.expect("TYPED")
    session.expect("Breakpoint 1")
    session.expect("(gdb) ")
    session.send("continue\r")
    session.expect("exited normally")
    session.expect("(gdb) ")
    session.send("quit\r")
    assert session.wait() == 0
    assert session.modes() == session.initial_modes


class Editor(Dialogue):
    def __call__(self, command):
        """Returns the result, or the record of the stop if the machine runs."""
        self.send(f"7{command}")
        self.expect(r"(?m)^7\^")
        result = self.expect("\n")
        if result == "running":
            self.expect(r"(?m)^\*stopped,")
            result = self.expect("\n")
        return result


# What Emacs 28 says first (gdb-mi.el)
GREETING = [
    *("-gdb-set height 0", "-enable-pretty-printing", "-file-list-exec-source-file"),
    *("-gdb-show prompt", "-stack-info-frame", "-thread-info", "-break-list"),
]


def test_an_editor_debugs_a_program_through_gdb_mi(start, launcher, programs):
    command = launcher("debug", "--add", programs / "subject", "-c", "./subject")
    editor = start(Editor, [*command, "--", "-nx", "-i=mi"])
    for request in GREETING:
        assert editor(request).startswith("done")

    def console(text):
        return editor(f'-interpreter-exec console "{text}"')

    assert console(f"break {line_of('DOUBLE')} if n == 1") == "done"
    stop = editor("-exec-continue")
    assert 'reason="breakpoint-hit"' in stop
    assert 'func="accrue",args=[{name="n",value="1"}]' in stop
    assert Path(re.search(r'fullname="([^"]*)"', stop)[1]).is_file()
    thread = re.search(r'thread-id="(\d+)"', stop)[1]
    assert f'current-thread-id="{thread}"' in editor("-thread-info")
    frames = editor(f"-stack-list-frames --thread {thread}")
    assert re.findall(r'func="(\w+)"', frames) == ["accrue", "count", "main"]
    assert "end-stepping-range" in editor(f"-exec-next --thread {thread}")
    assert 'value="2"' in editor("-stack-list-locals --simple-values")
    assert 'value="6"' in editor("-var-create counter * counter")
    assert 'return-value="9"' in editor("-exec-finish")
    assert 'value="9"' in editor("-var-update --all-values *")

    # Other editors give the condition with the place, wherever GDB stands.
    assert console("vpe kernel") == "done"
    assert editor('-break-insert --force-condition -c "n == 3" accrue').startswith(
        "done"
    )
    assert editor(r'-break-insert -c "$_holds(\"n == 4\")" twice').startswith("done")
    assert 'func="accrue",args=[{name="n",value="3"}]' in editor("-exec-continue")
    assert 'func="twice",args=[{name="n",value="4"}]' in editor("-exec-continue")
    assert "exited-normally" in editor("-exec-continue")
    assert editor("-gdb-exit") == "exit"
    assert editor.finish()[0] == 0


def is_asleep(gdb):
    """Whether `sleep` has begun its wait, and all other work is done."""
    is_busy = re.search("running|ready", gdb("info pes") + gdb("info vpes"))
    return not is_busy and re.search(r"sleep .* waits for a timer", gdb("info waits"))


def test_ctrl_c_ends_a_step_that_cannot_be_taken(debug):
    gdb = debug("./subject; sleep 1000")
    deadline = time.monotonic() + TIME_LIMIT
    while not is_asleep(gdb):
        assert time.monotonic() < deadline
        gdb.send("continue")
        gdb.expect("Continuing.")
        time.sleep(0.1)  # or it is stopped again before it has run
        gdb.press_ctrl_c()
        gdb.answer()
    # Nothing is going to wake this one.
    gdb("vpe pipe", "set scheduler-locking on", "set debug remote 1")
    gdb.send("stepi")
    gdb.expect("vCont;s")
    gdb.press_ctrl_c()
    assert '"pipe" received signal SIGINT' in gdb.answer()
    assert gdb.finish()[0] == 0


def test_the_time_limit_of_a_run_ends_a_gdb_that_is_waiting(skerry, programs):
    options = ["--timeout=10", "--add", programs / "subject", "-c", "./subject spin"]
    result = skerry("debug", *options, *batch_of("continue"))
    assert result.status == 124
    assert not re.search("Traceback|Python|Cannot execute", result.err)
