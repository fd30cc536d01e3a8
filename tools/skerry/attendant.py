# SPDX-License-Identifier: GPL-2.0-or-later
"""Attends to a running machine's probe, and lets GDB in.

Most runs need neither, so nothing of the debugger is imported before then.
"""

import contextlib
import os
import select
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from . import packages, requirements
from .launch import Launch
from .steps import report

if TYPE_CHECKING:
    from .debugger.crashes import CrashReporter
    from .debugger.stub import Stub
    from .debugger.target import Target

# NOTE_FAULT, NOTE_ABORT and NOTE_PANIC hold the machine.
NOTES = 0b1110

# The socket's name in the run's private directory, before the launcher's id
SOCKET_FREE = "gdb-"
SOCKET_TAKEN = "gdb-taken-"


class Attendant:
    """Start QEMU with `options` and `descriptor`, and then call `start`."""

    def __init__(self, launch: Launch, hold: bool = False) -> None:
        self._launch = launch
        self._ours, self._theirs = socket.socketpair()
        self._probe = self._ours.detach()
        self.descriptor = self._theirs.fileno()
        self.options = [
            *("-chardev", f"socket,id=probe,fd={self.descriptor}"),
            "-device",
            f"skerry-probe,chardev=probe,notes={NOTES},hold={'on' if hold else 'off'}",
        ]
        self._awaits_gdb = hold
        self.was_attached = False
        self.has_killed = False
        self._stub: Stub | None = None
        self._has_ended = False
        self._lock = threading.Lock()

        # The directory's own name may be too long for a socket's address.
        self.directory = os.open(launch.scratch, os.O_PATH)
        self.address = self._address(SOCKET_FREE)
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self.address)
        os.chmod(self.address, 0o600)
        self._listener.listen()

    def _address(self, prefix: str) -> str:
        return f"/proc/self/fd/{self.directory}/{prefix}{os.getpid()}"

    def start(self, qemu: "subprocess.Popen[bytes]") -> None:
        self._qemu = qemu
        self._theirs.close()
        threading.Thread(target=self._attend, daemon=True).start()

    @cached_property
    def target(self) -> "Target":
        packages.make_importable(requirements.PYTHON_ELF)
        from .debugger.probe import Link
        from .debugger.target import Target

        return Target(
            Link(self._probe), self._launch.products, self._launch.executables
        )

    @cached_property
    def _crashes(self) -> "CrashReporter":
        from .debugger.crashes import CrashReporter

        return CrashReporter(self.target)

    def waits(self) -> list[str]:
        """Lines that say who waits for whom; none if the machine is not running."""
        from .debugger.probe import AccessError, MachineEndedError

        if self._awaits_gdb and not self.was_attached:
            return []
        try:
            with self.held() as target:
                return target.waits()
        except AccessError as error:
            return [f"The kernel's records cannot be read: {error}"]
        except MachineEndedError:
            return []

    @contextlib.contextmanager
    def held(self) -> Iterator["Target"]:
        """Hold the machine for a look. Raises MachineEndedError if it has ended."""
        with self._lock:
            self.target.link.ask("hold")
            try:
                yield self.target
            finally:
                self._go_on()

    def _attend(self) -> None:
        while not self._has_ended or self._stub:
            sources = [] if self._has_ended else [self._probe]
            sources.append((self._stub or self._listener).fileno())
            ready = select.select(sources, [], [])[0]
            with self._lock:
                if self._probe not in ready:
                    self._serve(self._hear_gdb)
                elif self._peek_at_probe() == b"":
                    self._machine_ended()
                else:
                    self._serve(self._go_on)

    def _peek_at_probe(self) -> bytes | None:
        """Nothing at its end, and None if a look has taken what there was."""
        with socket.socket(fileno=os.dup(self._probe)) as probe:
            try:
                return probe.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
            except BlockingIOError:
                return None
            except ConnectionError:
                return b""

    def _serve(self, work: Callable[[], None]) -> None:
        from .debugger.probe import MachineEndedError

        # The probe's socket will tell of that too.
        with contextlib.suppress(MachineEndedError):
            work()

    def _machine_ended(self) -> None:
        self._has_ended = True
        if self._stub:
            self._stub.machine_ended(self._qemu.wait())

    def _go_on(self) -> None:
        """Deal with the probe's events, and let the machine run unless GDB holds it."""
        link = self.target.link
        link.ask("hold")
        if self._stub and self._stub.has_machine:
            self._stub.go_on()
            return
        while True:
            while link.events:
                if (event := link.events.popleft())["event"] == "note":
                    report(self._crashes.describe(event))
            link.ask("go")
            # The next event can come with that answer, and then nothing wakes us.
            if not link.events:
                return

    def _hear_gdb(self) -> None:
        if self._stub is None:
            self._admit_gdb()
            return
        stub, had_machine = self._stub, self._stub.has_machine
        try:
            stub.serve()
        except EOFError:
            self._stub = None
            with contextlib.suppress(FileNotFoundError):
                os.rename(self._address(SOCKET_TAKEN), self.address)
            stub.close()
        if (had_machine and not stub.has_machine) or self.target.link.events:
            self._go_on()

    def _admit_gdb(self) -> None:
        connection, _ = self._listener.accept()
        target = self.target
        from .debugger.stub import Stub

        self.was_attached = True
        self._stub = Stub(target, connection, self._kill)
        os.rename(self.address, self._address(SOCKET_TAKEN))

    def _kill(self) -> None:
        self.has_killed = True
        self._qemu.kill()
