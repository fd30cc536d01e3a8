# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry debug --host`: QEMU itself under GDB.

GDB attaches to a QEMU that is the launcher's child, as in any run. So the console,
the power button and the disks work as ever, and quitting GDB does not kill it.
"""

import ctypes
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from ..errors import SkerryError
from ..paths import ROOT, qemu_dir
from ..running.children import ChildSetup
from ..running.emulator import GRACE

PR_SET_PTRACER = 0x59616D61
PTRACE_TRACEME = 0
PTRACE_DETACH = 17


def _ptrace(request: int, process: int = 0, data: int = 0) -> None:
    ctypes.CDLL(None).ptrace(*map(ctypes.c_long, (request, process, 0, data)))


class TracedSetup(ChildSetup):
    """The child stops before its first instruction, and lets its siblings trace it."""

    def __call__(self) -> None:
        super().__call__()
        self._prctl(PR_SET_PTRACER, ctypes.c_ulong(self._parent))
        _ptrace(PTRACE_TRACEME)


def leave_stopped(qemu: "subprocess.Popen[bytes]") -> None:
    """Give up a child of TracedSetup, so that GDB can take it."""
    status = Path(f"/proc/{qemu.pid}/status").read_text()
    if not re.search(rf"^TracerPid:\s+{os.getpid()}$", status, re.MULTILINE):
        qemu.kill()
        raise SkerryError("--host: this host does not let us trace a process")
    os.waitid(os.P_PID, qemu.pid, os.WSTOPPED)
    _ptrace(PTRACE_DETACH, qemu.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, qemu.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


def _own_sources() -> list[str]:
    """Show GDB our part of QEMU, even of one whose tree is elsewhere (SKERRY_QEMU)."""
    from ..building.qemu_build import OVERLAY  # slow to import

    return [
        f"-iex=set substitute-path ../src/{link} "
        + re.sub(r"""[\s\\'"]""", r"\\\g<0>", str(ROOT / target))
        for link, target in OVERLAY.items()
        if (ROOT / target).is_dir()
    ]


def gdb_command(qemu: "subprocess.Popen[bytes]") -> list[str]:
    # The names of the sources are relative to where QEMU was compiled.
    objects = qemu_dir() / "obj"
    return [
        "gdb",
        "-quiet",
        *([f"-directory={objects}"] if objects.is_dir() else []),
        *_own_sources(),
        f"-x={ROOT / 'gdb-scripts/host.py'}",
        "-ex=python import skerry_gdb.console, skerry_gdb.dismissal",
        f"-ex=python attach({qemu.pid})",
    ]


def await_power_button(qemu: "subprocess.Popen[bytes]") -> None:
    """GDB may have left before QEMU was far enough to have one."""
    qemu.send_signal(signal.SIGCONT)
    deadline = time.monotonic() + GRACE
    while qemu.poll() is None and time.monotonic() < deadline:
        status = Path(f"/proc/{qemu.pid}/status").read_text()
        # SIGQUIT is caught along with the button's signals, and not before.
        caught = int(status.partition("SigCgt:")[2].split()[0], 16)
        if caught >> signal.SIGQUIT - 1 & 1:
            return
        time.sleep(0.01)
