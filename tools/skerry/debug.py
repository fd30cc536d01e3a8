# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry debug`: the machine under GDB, stopped before its first instruction.

GDB and the guest share the user's terminal. The guest gets a pseudo-terminal of
its own, whose output is copied from here; gdb-scripts/console.py passes keys to
it while the machine runs.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import termios
import threading

from . import launch, packages, requirements
from .errors import EXIT_FAILURE, EXIT_TIMEOUT
from .machine import GRACE, ChildSetup, Machine, terminal_restored
from .options import Parser, add_machine_options
from .paths import ROOT
from .steps import say

BATCH_OPTIONS = {"-batch", "--batch", "-batch-silent", "--batch-silent"}


def _copy_output(master: int) -> None:
    # Reading fails once QEMU has closed the other side.
    with contextlib.suppress(OSError):
        while data := os.read(master, 65536):
            while data:
                data = data[os.write(1, data) :]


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
            self._copier = threading.Thread(target=_copy_output, args=[self.master])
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
        preexec_fn=ChildSetup(),
    )


def _debug(prepared: launch.Launch, timeout: float | None, arguments: list[str]) -> int:
    # The scratch directory is private. This name for it is short enough for a
    # socket, and has nothing in it that GDB would read as a host or a command.
    directory = os.open(prepared.scratch, os.O_PATH)
    address = f"/proc/{os.getpid()}/fd/{directory}/gdb"
    console = _Console(not BATCH_OPTIONS.isdisjoint(arguments))

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        chardev = f"socket,id=gdb,fd={listener.fileno()},server=on,wait=off"
        machine = Machine(
            prepared,
            timeout,
            ["-S", "-chardev", chardev, "-gdb", "chardev:gdb"],
            [listener.fileno()],
            console.stdin,
            console.stdout,
            own_session=True,  # Ctrl-C is for GDB
        )
    gdb = _start_gdb(prepared, address, console.master, arguments)
    console.start()

    cut_short = machine.watch(gdb, ignore_interrupt=True)
    if cut_short is not None:
        gdb.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            gdb.wait(GRACE)
        gdb.kill()
    status = cut_short or gdb.wait()
    if not machine.power_off():
        say(f"the guest did not power off within {GRACE} s, and was killed")
    console.drain()

    if cut_short == EXIT_TIMEOUT:
        machine.report_timeout()
    if machine.guest_status() is not None:
        return prepared.finish(status if status >= 0 else EXIT_FAILURE)
    if machine.process.returncode > 0:
        say(machine.describe_end())
        return EXIT_FAILURE
    return status if status >= 0 else EXIT_FAILURE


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
