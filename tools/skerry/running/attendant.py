# SPDX-License-Identifier: GPL-2.0-or-later
"""Attends to a running machine's probe, and lets GDB in.

Most runs need neither, so nothing of the debugger is imported before then. Nor is
the module `socket`, which takes ten times as long as the C module beneath it.
"""

import _socket
import contextlib
import gc
import os
import select
import subprocess
import threading
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from ..errors import explain
from ..messages import report, start_thread
from .launch import Launch

if TYPE_CHECKING:
    from ..debugger.backtraces.crashes import CrashReporter
    from ..debugger.remote.stub import Stub
    from ..debugger.target import Target

# NOTE_FAULT, NOTE_ABORT and NOTE_PANIC hold the machine.
NOTES = 0b1110

NUDGE_SECONDS = 0.25

# The socket's name in the run's private directory, before the launcher's id
SOCKET_FREE = "gdb-"
SOCKET_TAKEN = "gdb-taken-"


def _cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return explain(error)
    return str(error) or type(error).__name__


def readable(descriptors: list[int], seconds: float | None) -> list[int]:
    """Unlike `select`, it takes the high numbers of a process with many machines."""
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    milliseconds = None if seconds is None else min(seconds * 1000, 2**31 - 1)
    return [ready for ready, _ in poll.poll(milliseconds)]


class Attendant:
    """Start QEMU with `options` and `descriptor`, and then call `start`."""

    def __init__(self, launch: Launch, hold: bool = False) -> None:
        self._launch = launch
        self._probe, self._theirs = _socket.socketpair()
        self.descriptor = self._theirs.fileno()
        self.options = [
            *("-chardev", f"socket,id=probe,fd={self.descriptor}"),
            "-device",
            f"skerry-probe,chardev=probe,notes={NOTES},hold={'on' if hold else 'off'}",
        ]
        self._awaits_gdb = hold
        self.was_attached = False
        self.has_killed = False
        self._is_closing = False
        self._stub: Stub | None = None
        self._has_ended = threading.Event()
        self._failure: str | None = None
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

        # The directory's own name may be too long for a socket's address.
        self.directory = os.open(launch.scratch, os.O_PATH)
        self.address = self._address(SOCKET_FREE)
        self._listener = _socket.socket(_socket.AF_UNIX)
        self._listener.bind(self.address)
        os.chmod(self.address, 0o600)
        self._listener.listen()

    def _address(self, prefix: str) -> str:
        return f"/proc/self/fd/{self.directory}/{prefix}{os.getpid()}"

    def start(self, qemu: "subprocess.Popen[bytes]") -> None:
        self._qemu = qemu
        self._theirs.close()
        self._thread = start_thread(self._attend)

    def close(self) -> None:
        """Once QEMU has ended, or has failed to start."""
        self._theirs.close()
        self._is_closing = True
        if self._thread:
            self._thread.join()
        if "target" in vars(self):
            self.target.link.close()
        self._listener.close()
        self._probe.close()
        os.close(self.directory)

    @cached_property
    def target(self) -> "Target":
        from ..building import packages, requirements

        packages.make_importable(requirements.PYTHON_ELF)
        from ..debugger.probe import Link
        from ..debugger.target import Target

        # Unlike the launcher's start, each look at the machine leaves cycles behind.
        if self._launch.is_exclusive:
            gc.enable()
        link = Link(os.dup(self._probe.fileno()))
        return Target(link, self._launch)

    @cached_property
    def _crashes(self) -> "CrashReporter":
        from ..debugger.backtraces.crashes import CrashReporter

        return CrashReporter(self.target)

    def count_crashes_afresh(self) -> None:
        vars(self).pop("_crashes", None)

    def forget_programs(self) -> None:
        """The launch has more of them now."""
        if "target" in vars(self):
            vars(self.target).pop("catalogue", None)

    def waits(self) -> list[str]:
        """Lines that say who waits for whom; none if the machine is not running."""
        from ..debugger.probe import MachineEndedError

        if self._awaits_gdb and not self.was_attached:
            return []
        try:
            with self.held() as target:
                return target.waits()
        except MachineEndedError:
            cause = self._failure
        except Exception as error:
            cause = _cause_of(error)
        return [f"The kernel's records cannot be read: {cause}"] if cause else []

    @contextlib.contextmanager
    def held(self) -> Iterator["Target"]:
        """Hold the machine for a look. Raises MachineEndedError if it has ended."""
        with self._lock:
            self.target.link.ask("hold")
            try:
                yield self.target
            finally:
                self._serve(self._go_on)

    def see_gdb_off(self, patience: float) -> None:
        """Once QEMU has ended: let a GDB hear of that, before the launcher ends."""
        if self._stub:
            self._has_ended.wait(patience)

    def _attend(self) -> None:
        probe = self._probe.fileno()
        while not self._failure and (self._stub or not self._has_ended.is_set()):
            sources = [] if self._has_ended.is_set() else [probe]
            sources.append((self._stub or self._listener).fileno())
            ready = readable(sources, NUDGE_SECONDS if self._stub else None)
            with self._lock:
                if self._failure or self._is_closing:
                    break
                if not ready and self._stub:
                    self._stub.nudge()
                elif probe not in ready:
                    self._serve(self._hear_gdb)
                elif self._peek_at_probe() == b"":
                    self._machine_ended()
                else:
                    self._serve(self._go_on)
        self._turn_gdb_away()

    def _turn_gdb_away(self) -> None:
        """Neither one that is there nor one that comes is to wait for an answer."""
        self._listener.close()
        with self._lock:
            stub, self._stub = self._stub, None
        if stub:
            stub.has_machine = False
            stub.close()

    def _peek_at_probe(self) -> bytes | None:
        """Nothing at its end, and None if a look has taken what there was."""
        try:
            return self._probe.recv(1, _socket.MSG_PEEK | _socket.MSG_DONTWAIT)
        except BlockingIOError:
            return None
        except ConnectionError:
            return b""

    def _serve(self, work: Callable[[], None]) -> None:
        from ..debugger.probe import MachineEndedError

        try:
            work()
        except MachineEndedError:
            pass  # The probe's socket will tell of that too.
        except Exception as error:
            self._give_up(_cause_of(error))

    def _give_up(self, cause: str) -> None:
        """A probe whose link is cut lets the machine run, so no fault here hangs it."""
        self._failure = cause
        report([f"the run goes on without backtraces, waits or GDB: {cause}"])
        self._probe.shutdown(_socket.SHUT_RDWR)
        for prefix in (SOCKET_FREE, SOCKET_TAKEN):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._address(prefix))

    def _machine_ended(self) -> None:
        if stub := self._stub:
            self._serve(lambda: stub.machine_ended(self._qemu.wait()))
        self._has_ended.set()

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
                elif event["event"] == "snapshot":
                    self.target.saver.serve_guest()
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
        import socket

        with socket.socket(fileno=os.dup(self._listener.fileno())) as listener:
            connection, _ = listener.accept()
        target = self.target
        from ..debugger.remote.stub import Stub

        self.was_attached = True
        self._stub = Stub(target, connection, self._kill)
        os.rename(self.address, self._address(SOCKET_TAKEN))

    def _kill(self) -> None:
        self.has_killed = True
        self._qemu.kill()
