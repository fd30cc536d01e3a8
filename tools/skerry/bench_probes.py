# SPDX-License-Identifier: GPL-2.0-or-later
"""The ways to measure a command. All of them use the host's clocks."""

import contextlib
import ctypes
import os
import re
import select
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator

from .errors import SkerryError
from .steps import Command

TIME_LIMIT = 120
SETTLING_SECONDS = 0.5
IDLE_SECONDS = 2


class _Run:
    """A command in a session of its own, and its output as it comes."""

    def __init__(self, command: Command, process: subprocess.Popen[bytes], reader: int):
        self.process = process
        self._command = command
        self._reader = reader
        self._output = b""
        self._deadline = time.monotonic() + TIME_LIMIT

    def _failure(self, cause: str) -> SkerryError:
        return SkerryError(
            f"{shlex.join(map(str, self._command))}: {cause}\n"
            + os.fsdecode(self._output[-2000:]).rstrip()
        )

    def _read(self) -> bool:
        left = max(0, self._deadline - time.monotonic())
        if not select.select([self._reader], [], [], left)[0]:
            raise self._failure(f"is not done after {TIME_LIMIT} s")
        try:
            data = os.read(self._reader, 65536)
        except OSError:  # how a pseudo-terminal ends
            return False
        self._output += data
        return bool(data)

    def expect(self, pattern: bytes) -> re.Match[bytes]:
        while not (match := re.search(pattern, self._output)):
            if not self._read():
                raise self._failure("ended too early")
        return match

    def finish(self) -> None:
        while self._read():
            pass
        if self.process.wait() != 0:
            raise self._failure(f"ended with status {self.process.returncode}")


@contextlib.contextmanager
def _started(command: Command, *, on_terminal: bool = False) -> Iterator[_Run]:
    reader, writer = os.openpty() if on_terminal else os.pipe()
    process = subprocess.Popen(
        ["setsid", "--ctty", *command] if on_terminal else command,
        stdin=writer if on_terminal else subprocess.DEVNULL,
        stdout=writer,
        stderr=writer,
        start_new_session=not on_terminal,
    )
    os.close(writer)
    try:
        yield _Run(command, process, reader)
    finally:
        if process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            process.wait()
        os.close(reader)


def lifetime(command: Command, last_words: bytes = b"") -> float:
    """Seconds from the start to the exit."""
    begin = time.perf_counter()
    with _started(command) as run:
        run.expect(last_words)
        run.finish()
        return time.perf_counter() - begin


def seconds_per_unit(command: Command) -> float:
    """Time a program of tests/bench/ between its two lines."""
    with _started(command) as run:
        run.expect(rb"(?m)^start\r?\n")
        begin = time.perf_counter()
        units = int(run.expect(rb"(?m)^stop (\d+)\r?\n")[1])
        seconds = time.perf_counter() - begin
        run.finish()
    return seconds / units


def _cpu_clocks(session: int) -> list[int]:
    """A clock for each process of a session, which counts all its threads."""
    clocks = []
    clock = ctypes.c_int()
    libc = ctypes.CDLL(None)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(pid) == session:
                if libc.clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
                    raise SkerryError(f"cannot read the CPU time of process {pid}")
                clocks.append(clock.value)
    return clocks


def idle_share(command: Command, prompt: bytes) -> float:
    """The share of a host core that a command takes while it shows a prompt."""
    with _started(command, on_terminal=True) as run:
        run.expect(prompt)
        time.sleep(SETTLING_SECONDS)
        clocks = _cpu_clocks(run.process.pid)
        before = sum(map(time.clock_gettime, clocks))
        begin = time.perf_counter()
        time.sleep(IDLE_SECONDS)
        if run.process.poll() is not None:
            raise SkerryError(f"{command[0]} ended at its prompt")
        used = sum(map(time.clock_gettime, clocks)) - before
        return used / (time.perf_counter() - begin)
