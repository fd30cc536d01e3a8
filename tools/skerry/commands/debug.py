# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry debug`: the machine under GDB, stopped before its first instruction.

GDB and the guest share the user's terminal. The guest gets a pseudo-terminal of
its own, whose output is copied from here; gdb-scripts/skerry_gdb/console.py passes
keys to it while the machine runs.
"""

import contextlib
import os
import re
import signal
import subprocess
import termios
import threading
from typing import NoReturn

from ..building import packages, requirements
from ..errors import EXIT_FAILURE, SkerryError
from ..messages import say
from ..options import (
    Parser,
    add_machine_options,
    machine_options,
    split_at_dashes,
    whole_number,
)
from ..paths import ROOT
from ..running import launch
from ..running.children import ChildSetup
from ..running.emulator import GRACE, Emulator, terminal_restored
from . import attach, debug_host

BATCH_OPTIONS = {"-batch", "--batch", "-batch-silent", "--batch-silent"}
INTERPRETER_OPTION = re.compile(r"--?(i|interpreter|ui)(=.*)?")

MAX_PROCESS_ID = 2**31 - 1


def _copy(source: int, target: int) -> None:
    """Copy until either side has gone."""
    with contextlib.suppress(OSError):
        while data := os.read(source, 65536):
            while data:
                data = data[os.write(target, data) :]


class _Console:
    """The standard streams that QEMU gets."""

    def __init__(self, arguments: list[str]) -> None:
        self.is_batch = not BATCH_OPTIONS.isdisjoint(arguments)
        # An editor takes all on GDB's standard output for GDB's own.
        has_editor = any(map(INTERPRETER_OPTION.fullmatch, arguments))
        self.master: int | None = None
        self.stdout: int | None = 2 if has_editor else None
        self.stdin: int | None = None if self.is_batch else subprocess.DEVNULL
        self._copier: threading.Thread | None = None
        if os.isatty(0) and os.isatty(1) and not has_editor:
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


def _gdb_command(address: str) -> list[str]:
    return [
        "gdb",
        "-quiet",
        f"-x={ROOT / 'gdb-scripts/start.py'}",
        f"-ex=python import skerry_gdb; skerry_gdb.connect.connect({address!r})",
    ]


class _Gdb:
    """A running GDB. `command` has it import the package skerry_gdb."""

    def __init__(
        self,
        command: list[str],
        arguments: list[str],
        console: _Console,
        *descriptors: int,
    ) -> None:
        pipe, self._dismissal = os.pipe()
        descriptors += (pipe,)
        dismissal = f"skerry_gdb.dismissal.Dismissal({pipe}, {console.is_batch})"
        command = [*command, f"-ex=python {dismissal}"]
        if (master := console.master) is not None:
            command.append(f"-ex=python skerry_gdb.console.GuestConsole({master})")
            descriptors += (master,)
        self.process = subprocess.Popen(
            [*command, *arguments],
            pass_fds=descriptors,
            preexec_fn=ChildSetup(signal.SIGTERM),
        )
        os.close(pipe)
        console.start()

    def end(self) -> None:
        """Given the chance, it detaches, and the guest can answer the power button."""
        os.close(self._dismissal)
        try:
            self.process.wait(GRACE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    @property
    def status(self) -> int:
        return self.process.returncode if self.process.returncode >= 0 else EXIT_FAILURE


def _attach(launcher: int | None, arguments: list[str]) -> NoReturn:
    socket = attach.find_socket(launcher)
    directory = os.open(socket.parent, os.O_PATH)
    os.set_inheritable(directory, True)
    command = _gdb_command(f"/proc/self/fd/{directory}/{socket.name}")
    os.execvp(command[0], [*command, *arguments])


def _finish(
    prepared: launch.Launch,
    machine: Emulator,
    console: _Console,
    gdb: _Gdb,
    cut_short: int | None,
    was_ended: bool,
) -> int:
    """Once GDB has gone. `was_ended` says that QEMU was killed on purpose."""
    answered = machine.power_off()
    console.drain()

    machine.report(cut_short, answered)
    status = cut_short or gdb.status
    if machine.guest_status() is not None:
        return prepared.finish(status)
    if answered and not was_ended and machine.process.returncode and not cut_short:
        say(machine.describe_end())
        return EXIT_FAILURE
    return status


def _debug(prepared: launch.Launch, arguments: list[str]) -> int:
    console = _Console(arguments)
    machine = Emulator(
        prepared,
        prepared.options["timeout"],
        hold=True,
        stdin=console.stdin,
        stdout=console.stdout,
        own_session=True,  # Ctrl-C is for GDB
    )
    command = _gdb_command(machine.attendant.address)
    gdb = _Gdb(command, arguments, console, machine.attendant.directory)
    cut_short = machine.watch(gdb.process, ignore_interrupt=True)
    machine.note_waits(cut_short)
    gdb.end()
    if not machine.attendant.was_attached:
        machine.process.kill()
    was_ended = machine.attendant.has_killed or not machine.attendant.was_attached
    return _finish(prepared, machine, console, gdb, cut_short, was_ended)


def _debug_host(prepared: launch.Launch, arguments: list[str]) -> int:
    console = _Console(arguments)
    machine = Emulator(
        prepared,
        prepared.options["timeout"],
        stdin=console.stdin,
        stdout=console.stdout,
        own_session=True,
        setup=debug_host.TracedSetup(signal.SIGQUIT),
    )
    debug_host.leave_stopped(machine.process)
    gdb = _Gdb(debug_host.gdb_command(machine.process), arguments, console)
    cut_short = machine.watch(gdb.process, ignore_interrupt=True)
    gdb.end()
    debug_host.await_power_button(machine.process)
    machine.note_waits(cut_short)
    was_killed = machine.process.poll() == -signal.SIGKILL
    return _finish(prepared, machine, console, gdb, cut_short, was_killed)


def parser() -> Parser:
    parser = Parser(
        "skerry debug",
        "Start the machine under GDB, with the symbols of all that runs in it.",
        "%(prog)s [OPTION]... [-- GDB's options]",
    )
    add_machine_options(parser)
    parser.add_argument(
        "--attach",
        metavar="PID",
        nargs="?",
        const=0,
        type=whole_number(1, MAX_PROCESS_ID),
        help="join a machine that `skerry run` has started, and leave it running",
    )
    parser.add_argument(
        "--host", action="store_true", help="debug QEMU itself, and not the guest"
    )
    return parser


def main(arguments: list[str]) -> int:
    own, for_gdb = split_at_dashes(arguments)
    if any(word.partition("=")[0] == "--seeds" for word in own):
        raise SkerryError("--seeds is for `run`; debug the seed that fails with --seed")
    parsed = parser().parse_args(own)
    options = machine_options(parsed)
    if parsed.attach is not None:
        defaults = vars(parser().parse_args([])) | {"attach": parsed.attach}
        if vars(parsed) != defaults:
            raise SkerryError(
                "--attach: the machine runs already, and takes no options"
            )
    if parsed.print_command:
        stub = ["-S", "-gdb", "unix:gdb.socket,server=on,wait=off"]
        launch.print_command(parsed.line, options, *([] if parsed.host else stub))
        return 0
    for program in ("gdb", "objdump"):
        packages.require_program(program, requirements.DEBIAN_DEBUG)
    if parsed.attach is not None:
        _attach(parsed.attach or None, for_gdb)
    with launch.prepared(parsed.line, options) as prepared, terminal_restored():
        debug = _debug_host if parsed.host else _debug
        return debug(prepared, for_gdb)
