# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs commands on the host, always with a time limit."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from skerry.paths import BUSYBOX

ROOT = Path(__file__).resolve().parents[3]
SKERRY = ROOT / "skerry"
PROGRAM_SOURCES = ROOT / "tests/e2e/programs"

# Reached only by a hang, however loaded the host is.
TIME_LIMIT = 120

BACKTRACE = re.compile(r"skerry: backtrace of (.*):\n((?:  .*\n)+)")

Argument = str | Path


@dataclass(frozen=True)
class Result:
    """How a command ended. `out` and `err` are its streams as text."""

    status: int
    stdout: bytes
    stderr: bytes

    @property
    def out(self) -> str:
        return self.stdout.decode(errors="backslashreplace")

    @property
    def err(self) -> str:
        return self.stderr.decode(errors="backslashreplace")

    def check(self) -> str:
        """Assert success with nothing on stderr, and return the output."""
        assert (self.status, self.err) == (0, ""), self.out
        return self.out


def without_backtraces(text: str, count: int) -> str:
    """Assert that there are so many, and return the rest."""
    rest, found = BACKTRACE.subn("", text)
    assert found == count, text
    return rest


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIME_LIMIT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def kill_group(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


# The fixtures of these names
Skerry = Callable[..., Result]
Run = Callable[..., Result]
Launcher = Callable[..., list[Argument]]


def execute(
    command: list[Argument],
    directory: Path,
    stdin: bytes = b"",
    time_limit: float = TIME_LIMIT,
) -> Result:
    """Run any host command to its end."""
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=directory,
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(stdin, time_limit)
        finally:
            kill_group(process)
    return Result(process.returncode, stdout, stderr)


def on_host(line: str, directory: Path) -> str:
    """What a line prints in BusyBox's shell, which prefers BusyBox's own tools."""
    line = f"umask 022; export TZ=UTC; {line}"
    return execute([BUSYBOX, "sh", "-c", line], directory).check()
