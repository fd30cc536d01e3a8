# SPDX-License-Identifier: GPL-2.0-or-later
"""What `skerry debug --host` has GDB run first. It debugs QEMU, not the guest."""

import os
import signal
import sys
from pathlib import Path

import gdb

# QEMU's kick of a core, its coroutines, closed pipes, and the launcher's signals
PASSED_SIGNALS = "SIGUSR1 SIGUSR2 SIGPIPE SIGHUP SIGQUIT SIGCONT"

SCRIPTS = Path(__file__).resolve().parent
sys.path.insert(0, str(SCRIPTS))
sys.dont_write_bytecode = True


class Run(gdb.Command):
    """Let QEMU begin, which waits before its first instruction.
    Usage: run

    It can run only once, since its files belong to this `skerry debug`."""

    def __init__(self) -> None:
        super().__init__("run", gdb.COMMAND_RUNNING)
        self._resumes: list[object] = []
        gdb.events.cont.connect(self._resumes.append)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError("QEMU's arguments come from those of `skerry debug`.")
        if self._resumes:
            raise gdb.GdbError("QEMU runs only once. Start `skerry debug` again.")
        gdb.execute("continue", from_tty)


def attach(qemu: int) -> None:
    gdb.execute("set print thread-events off")
    gdb.execute(f"handle {PASSED_SIGNALS} nostop noprint pass", to_string=True)
    gdb.execute("handle SIGSTOP nostop noprint nopass", to_string=True)
    gdb.execute(f"attach {qemu}", to_string=True)
    # Now that GDB holds it, the stop in which it has waited for GDB can end.
    os.kill(qemu, signal.SIGCONT)
    Run()
