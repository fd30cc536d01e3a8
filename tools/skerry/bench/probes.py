# SPDX-License-Identifier: GPL-2.0-or-later
"""The ways to measure a command. All times are those of the host's clocks."""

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
from pathlib import Path

from ..errors import SkerryError
from ..paths import ROOT
from ..steps import Command

TIME_LIMIT = 120
# A run that is not timed may share the host with any number of others.
UNTIMED_LIMIT = 1800
SETTLING_SECONDS = 0.5
IDLE_SECONDS = 1


SKERRY_SHELL: Command = [ROOT / "skerry", "run"]
SKERRY_PROMPT = rb"skerry:.*\$ "


def skerry_run(line: str, *programs: Path) -> Command:
    adds = [f"--add={program}" for program in programs]
    return [*SKERRY_SHELL, *adds, "-c", line]


class _Run:
    """A command in a session of its own, and its output as it comes."""

    def __init__(self, command: Command, process: subprocess.Popen[bytes], reader: int):
        self.process = process
        self._command = command
        self._reader = reader
        self._output = b""
        self._seen = 0
        self.allow(TIME_LIMIT)

    def failure(self, cause: str) -> SkerryError:
        return SkerryError(
            f"{shlex.join(map(str, self._command))}: {cause}\n"
            + os.fsdecode(self._output[-2000:]).rstrip()
        )

    def allow(self, seconds: int) -> None:
        """Fail if what is awaited next takes longer, from now on."""
        self._limit = seconds
        self._deadline = time.monotonic() + seconds

    def _read(self) -> bool:
        left = max(0, self._deadline - time.monotonic())
        if not select.select([self._reader], [], [], left)[0]:
            raise self.failure(f"is not done after {self._limit} s")
        try:
            data = os.read(self._reader, 65536)
        except OSError:  # how a pseudo-terminal ends
            return False
        self._output += data
        return bool(data)

    def expect(self, pattern: bytes) -> re.Match[bytes]:
        """Wait for a pattern in what follows the last match."""
        self.allow(TIME_LIMIT)
        while not (match := re.compile(pattern).search(self._output, self._seen)):
            if not self._read():
                raise self.failure("ended too early")
        self._seen = match.end()
        return match

    def enter(self, line: str) -> None:
        """Type a line on the command's terminal."""
        os.write(self._reader, line.encode() + b"\r")

    def finish(self) -> bytes:
        """Wait for a successful end, and return all the output."""
        while self._read():
            pass
        if self.process.wait() != 0:
            raise self.failure(f"ended with status {self.process.returncode}")
        return self._output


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


def output(command: Command) -> bytes:
    """Of a command that is not timed."""
    with _started(command) as run:
        run.allow(UNTIMED_LIMIT)
        return run.finish()


def lifetime(command: Command, last_words: bytes = b"") -> float:
    """Seconds from the start to the exit."""
    begin = time.perf_counter()
    with _started(command) as run:
        run.expect(last_words)
        run.finish()
        return time.perf_counter() - begin


def _time_work(run: _Run, result: bytes = b"") -> float:
    run.expect(rb"(?m)^start\r*\n")
    begin = time.perf_counter()
    run.expect(re.escape(result))
    units = int(run.expect(rb"(?m)^stop (\d+)\r*\n")[1])
    return (time.perf_counter() - begin) / units


def seconds_per_unit(command: Command, result: bytes = b"") -> float:
    """Time a program between its two lines, and have it print `result` there."""
    with _started(command) as run:
        seconds = _time_work(run, result)
        run.finish()
    return seconds


def _processes(session: int) -> Iterator[int]:
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(pid) == session:
                yield pid


def _cpu_clocks(session: int) -> list[int]:
    """A clock for each process of a session, which counts all its threads."""
    clocks = []
    clock = ctypes.c_int()
    libc = ctypes.CDLL(None)
    for pid in _processes(session):
        if libc.clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
            raise SkerryError(f"cannot read the CPU time of process {pid}")
        clocks.append(clock.value)
    return clocks


class Shell:
    """A system that waits at its shell's prompt, and so boots only once."""

    def __init__(self, run: _Run, prompt: bytes) -> None:
        self._run = run
        self._prompt = prompt
        run.expect(prompt)

    def seconds_per_unit(self, line: str, result: bytes = b"") -> float:
        """Time a program of tests/bench/. If that fails, the system ends."""
        self._run.enter(f"{line} || exit")
        seconds = _time_work(self._run, result)
        self._run.expect(self._prompt)
        return seconds

    def answer(self, line: str) -> bytes:
        """The echo and the output of a line. If that fails, the system ends."""
        self._run.enter(f"{line} || exit")
        return self._run.expect(rb"(?s)(.*?\n.*?)" + self._prompt)[1]

    def idle_share(self) -> float:
        """The share of a host core that the system takes at its prompt."""
        process = self._run.process
        time.sleep(SETTLING_SECONDS)
        clocks = _cpu_clocks(process.pid)
        before = sum(map(time.clock_gettime, clocks))
        begin = time.perf_counter()
        time.sleep(IDLE_SECONDS)
        if process.poll() is not None:
            raise SkerryError("a system ended at its prompt")
        used = sum(map(time.clock_gettime, clocks)) - before
        return used / (time.perf_counter() - begin)


@contextlib.contextmanager
def shell(command: Command, prompt: bytes) -> Iterator[Shell]:
    with _started(command, on_terminal=True) as run:
        yield Shell(run, prompt)


def idle_share(command: Command, prompt: bytes) -> float:
    with shell(command, prompt) as system:
        return system.idle_share()


def _resident_bytes(session: int) -> int:
    """Unlike /proc/PID/statm, smaps_rollup counts exactly."""
    maps = (Path(f"/proc/{pid}/smaps_rollup") for pid in _processes(session))
    text = "".join(map(Path.read_text, maps))
    return 1024 * sum(map(int, re.findall(r"(?m)^Rss: +(\d+) kB", text)))


def prompt_memory(command: Command, prompt: bytes) -> float:
    """The bytes that a command's processes hold once it shows its prompt."""
    with _started(command, on_terminal=True) as run:
        run.expect(prompt)
        time.sleep(SETTLING_SECONDS)
        return _resident_bytes(run.process.pid)


def prompt_time(command: Command, prompt: bytes) -> float:
    begin = time.perf_counter()
    with _started(command, on_terminal=True) as run:
        run.expect(prompt)
        return time.perf_counter() - begin


def memory_growth(command: Command) -> float:
    """The bytes that the host gives a command between a program's last two pauses."""
    with _started(command, on_terminal=True) as run:
        run.expect(rb"ready\r*\n")
        run.enter("")
        run.expect(rb"start\r*\n")
        before = _resident_bytes(run.process.pid)
        run.enter("")
        run.expect(rb"stop\r*\n")
        growth = _resident_bytes(run.process.pid) - before
        run.enter("")
        run.finish()
    return growth


def peak_memory(command: Command, result: bytes) -> float:
    """The most bytes that the launcher's child, QEMU, has held.

    The command must print `result` and then "stop", and wait for a line.
    """
    with _started(command, on_terminal=True) as run:
        printed = run.expect(rb"(?s)(.*)stop\r*\n")[1]
        if result not in printed:
            raise run.failure(f"did not print {result.decode()}")
        (qemu,) = set(_processes(run.process.pid)) - {run.process.pid}
        status = Path(f"/proc/{qemu}/status").read_text()
        run.enter("")
        run.finish()
    return 1024 * int(re.findall(r"(?m)^VmHWM:\s+(\d+) kB", status)[0])
