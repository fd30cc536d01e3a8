# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry debug`: the machine under GDB, stopped before its first instruction.

GDB and the guest share the user's terminal. The guest gets a pseudo-terminal of
its own, whose output is copied from here; gdb-scripts/console.py passes keys to
it while the machine runs.
"""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import termios
import threading
from pathlib import Path

from . import launch, packages, requirements
from .errors import EXIT_FAILURE
from .machine import GRACE, ChildSetup, Machine, terminal_restored
from .options import Parser, add_machine_options
from .paths import ROOT
from .steps import say

BATCH_OPTIONS = {"-batch", "--batch", "-batch-silent", "--batch-silent"}


def _copy(source: int, target: int) -> None:
    """Copy until either side has gone."""
    with contextlib.suppress(OSError):
        while data := os.read(source, 65536):
            while data:
                data = data[os.write(target, data) :]


class _Relay:
    """Connects GDB to QEMU's stub.

    QEMU announces the machine's end and leaves at once. Connected directly, GDB
    would fail whenever its acknowledgement came too late.
    """

    def __init__(self, scratch: Path) -> None:
        # The directory is private. This name for it is short enough for a
        # socket, and has nothing that GDB would read as a host or a command.
        self.address = f"/proc/{os.getpid()}/fd/{os.open(scratch, os.O_PATH)}/gdb"
        self.was_used = False
        self._stub, self.qemu_end = socket.socketpair()
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self.address)
        self._listener.listen()

    def start(self) -> None:
        self.qemu_end.close()
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        with self._listener:
            self._gdb, _ = self._listener.accept()
        self.was_used = True
        ends = [self._gdb.fileno(), self._stub.fileno()]
        threading.Thread(target=_copy, args=ends, daemon=True).start()
        _copy(*reversed(ends))
        with contextlib.suppress(OSError):
            self._gdb.shutdown(socket.SHUT_WR)


class _Console:
    """The standard streams that QEMU gets."""

    def __init__(self, is_batch: bool) -> None:
        self.master: int | None = None
        self.stdout: int | None = None
        self.stdin: int | None = None if is_batch else subprocess.DEVNULL
        self._copier: threading.Thread | None = None
        if os.isatty(0) and os.isatty(1):
            self.master, slave = os.openpty()
            termios.tcsetwinsize(slave, termios.tcgetwinsize(1))
            self.stdin = self.stdout = slave

    def start(self) -> None:
        if self.master is not None and self.stdout is not None:
            os.close(self.stdout)
            self._copier = threading.Thread(target=_copy, args=[self.master, 1])
            self._copier.start()

    def drain(self) -> None:
        if self._copier:
            self._copier.join()


def _start_gdb(
    prepared: launch.Launch, address: str, master: int | None, arguments: list[str]
) -> "subprocess.Popen[bytes]":
    command = [
        "gdb",
        "-quiet",
        f"-se={prepared.products.path('kernel')}",
        # Without a connection, GDB would turn to the host's processes.
        "-iex=set auto-connect-native-target off",
        f"-ex=target remote {address}",
    ]
    if master is not None:
        script = ROOT / "gdb-scripts/console.py"
        command += [f"-x={script}", f"-ex=python GuestConsole({master})"]
    return subprocess.Popen(
        [*command, *arguments],
        pass_fds=[] if master is None else [master],
        preexec_fn=ChildSetup(signal.SIGTERM),
    )


def _end_gdb(gdb: "subprocess.Popen[bytes]") -> None:
    # Given the chance, GDB detaches, and the guest can answer the power button.
    gdb.terminate()
    try:
        gdb.wait(GRACE)
    except subprocess.TimeoutExpired:
        gdb.kill()
        gdb.wait()


def _debug(prepared: launch.Launch, timeout: float | None, arguments: list[str]) -> int:
    console = _Console(not BATCH_OPTIONS.isdisjoint(arguments))
    relay = _Relay(prepared.scratch)
    stub = relay.qemu_end.fileno()
    machine = Machine(
        prepared,
        timeout,
        ["-S", "-chardev", f"socket,id=gdb,fd={stub}", "-gdb", "chardev:gdb"],
        [stub],
        console.stdin,
        console.stdout,
        own_session=True,  # Ctrl-C is for GDB
    )
    gdb = _start_gdb(prepared, relay.address, console.master, arguments)
    relay.start()
    console.start()

    cut_short = machine.watch(gdb, ignore_interrupt=True)
    if cut_short is not None:
        _end_gdb(gdb)
    if not relay.was_used:
        machine.process.kill()
    answered = machine.power_off()
    console.drain()

    machine.report(cut_short, answered)
    status = cut_short or (gdb.returncode if gdb.returncode >= 0 else EXIT_FAILURE)
    if machine.guest_status() is not None:
        return prepared.finish(status)
    # GDB's `kill` ends QEMU with 0.
    if answered and relay.was_used and machine.process.returncode and not cut_short:
        say(machine.describe_end())
        return EXIT_FAILURE
    return status


def main(arguments: list[str]) -> int:
    parser = Parser(
        "skerry debug",
        "Start the machine under GDB, with the kernel's symbols.",
        "%(prog)s [OPTION]... [-- GDB's options]",
    )
    add_machine_options(parser)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:end])
    if options.print_command:
        launch.print_command(
            options, "-S", "-gdb", "unix:gdb.socket,server=on,wait=off"
        )
        return 0
    if not shutil.which("gdb"):
        packages.install_debian(requirements.DEBIAN_DEBUG)
    with launch.prepared(options) as prepared, terminal_restored():
        return _debug(prepared, options.timeout, arguments[end + 1 :])
