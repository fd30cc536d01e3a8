# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the steps of the set-up: one at a time, and logged.

Progress goes to standard error. No step reads standard input or writes to standard
output, which are the guest's.
"""

import contextlib
import fcntl
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .errors import SkerryError
from .messages import say
from .paths import LOGS

TAIL_LINES = 25
SECONDS_BETWEEN_LINES = 15

Command = Sequence[str | Path]


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other Skerry processes out of whatever `path` guards."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            _wait_for_lock(file.fileno())
        yield


def _wait_for_lock(descriptor: int) -> None:
    # Runs that merely start at the same time say nothing.
    notice = threading.Timer(3, say, ["waiting for another build to finish"])
    notice.start()
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    finally:
        notice.cancel()
        notice.join()


class Stamp:
    """A file that says with which inputs a step last ran to its end."""

    def __init__(self, path: Path, *inputs: object) -> None:
        self._path = path
        self._text = ascii(inputs)

    def is_current(self) -> bool:
        return self._path.exists() and self._path.read_text() == self._text

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)

    def write(self) -> None:
        self._path.write_text(self._text)


class _Progress:
    """Shows Ninja's count: in place on a terminal, else a line now and then."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._last_line: float | None = None
        self._in_place = False

    def begin(self) -> None:
        if self._last_line is None:
            self._last_line = time.monotonic()
            say(self._title)

    def feed(self, line: bytes) -> None:
        if not (count := re.match(rb"\[\d+/\d+\]", line)):
            return
        self.begin()
        text = f"  {count[0].decode()}"
        if os.isatty(2):
            self._in_place = True
            print(text, end="\033[K\r", file=sys.stderr, flush=True)
        elif time.monotonic() - (self._last_line or 0) > SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            say(self._title + text)

    def end(self) -> None:
        if self._in_place:
            print(end="\033[K", file=sys.stderr, flush=True)


def _telling_lines(lines: list[bytes]) -> list[bytes]:
    """Prefer the output of Ninja's first failed job, which others may follow."""
    for at, line in enumerate(lines):
        if line.startswith(b"FAILED: "):
            output = lines[at + 2 :]  # after the command
            if output and not re.match(rb"ninja: |\[\d+/", output[0]):
                return output[:TAIL_LINES]
    return lines[-TAIL_LINES:]


def _failure(title: str, lines: list[bytes]) -> SkerryError:
    LOGS.mkdir(parents=True, exist_ok=True)
    log = LOGS / (re.sub(r"\W+", "-", title)[:40].strip("-") + ".log")
    log.write_bytes(b"".join(lines))
    tail = b"".join(b"    " + line for line in _telling_lines(lines))
    return SkerryError(
        f"{title} failed:\n{os.fsdecode(tail).rstrip()}\n"
        f"The whole log is {log}. Run the command again to go on from here."
    )


def run_step(
    title: str,
    command: Command,
    directory: Path | None = None,
    environment: Mapping[str, str] | None = None,
    *,
    quiet: bool = False,
    own_stderr: bool = False,
) -> None:
    """Run `command`, and raise an error that quotes its output if it fails.

    A `quiet` step is announced only if Ninja finds work. One with `own_stderr`
    shows progress of its own there.
    """
    progress = _Progress(title)
    if not quiet:
        progress.begin()
    lines = []
    with subprocess.Popen(
        command,
        cwd=directory,
        env={**os.environ, "NINJA_STATUS": "[%f/%t] ", **(environment or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=None if own_stderr else subprocess.STDOUT,
    ) as process:
        try:
            for line in process.stdout or ():
                lines.append(line)
                progress.feed(line)
        except BaseException:
            # The lock must outlast the step, so this waits for its end.
            with contextlib.suppress(PermissionError):
                process.terminate()
            process.communicate()
            raise
        finally:
            progress.end()
    if process.returncode != 0:
        raise _failure(title, lines)


def output_of(command: Command, directory: Path | None = None) -> str:
    """Ask a program something. One that fails has answered nothing."""
    answer = subprocess.run(
        command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True
    )
    return os.fsdecode(answer.stdout)
