# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs a command on a pseudo-terminal, and types at the shell's prompt there."""

import contextlib
import fcntl
import os
import re
import select
import subprocess
import termios
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from support.commands import TIME_LIMIT, Argument, kill_group
from support.processes import only_child_of

PROMPT = re.compile(rb"skerry:[^\r\n]*\$ ")
CTRL_A, CTRL_C, CTRL_D = "\x01", "\x03", "\x04"
QUIT_KEY = "\x1c"


class Terminal:
    """A command on a pseudo-terminal of 24 x 80, which controls its session."""

    def __init__(self, command: list[Argument], directory: Path) -> None:
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.slave, (24, 80))
        self.initial_modes = self.modes()
        self._unread = b""
        self._open = [self.master, self.slave]
        self.process = subprocess.Popen(
            command,
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            cwd=directory,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def modes(self) -> list[object]:
        return termios.tcgetattr(self.slave)

    def send(self, keys: str | bytes) -> None:
        """Type `keys`. The Enter key is a carriage return."""
        data = keys.encode() if isinstance(keys, str) else keys
        while data:
            data = data[os.write(self.master, data) :]

    def expect(self, wanted: str | re.Pattern[bytes] = PROMPT) -> str:
        """Wait for a literal text or a pattern; return what came before it."""
        if isinstance(wanted, str):
            wanted = re.compile(re.escape(wanted.encode()))
        deadline = time.monotonic() + TIME_LIMIT
        while not (match := wanted.search(self._unread)):
            ended = self.process.poll() is not None
            if not self._read() and (ended or time.monotonic() > deadline):
                pytest.fail(f"expected {wanted.pattern!r}, got {self._unread!r}")
        before = self._unread[: match.start()]
        self._unread = self._unread[match.end() :]
        return before.decode(errors="backslashreplace")

    def child(self) -> int:
        """The id of the command's one child, which for `run` is QEMU."""
        return only_child_of(self.process.pid)

    @contextlib.contextmanager
    def child_ending(self) -> Iterator[None]:
        """Assert that what is done inside makes the child end."""
        with open(os.pidfd_open(self.child())) as child:
            yield
            assert select.select([child], [], [], TIME_LIMIT)[0]

    def hang_up(self) -> None:
        """Close the terminal, as closing its window would."""
        while self._open:
            os.close(self._open.pop())

    def wait(self) -> int:
        """Wait for the exit status. Output stays there for `expect`."""
        deadline = time.monotonic() + TIME_LIMIT
        while self._open and self.process.poll() is None:
            assert time.monotonic() < deadline, f"still running: {self._unread!r}"
            self._read()
        return self.process.wait(TIME_LIMIT)

    def close(self) -> None:
        kill_group(self.process)
        self.hang_up()

    def _read(self) -> bool:
        if not select.select([self.master], [], [], 0.02)[0]:
            return False
        self._unread += os.read(self.master, 65536)
        return True


OpenTerminal = Callable[..., Terminal]


def enter(session: Terminal, keys: str) -> list[str]:
    """Type a line, and return the lines that appear before the next prompt."""
    session.send(keys + "\r")
    session.expect("\n")
    return [row.rpartition("\r")[2] for row in session.expect().split("\r\n")[:-1]]


def begin(session: Terminal, line: str, sign: str = "waiting") -> None:
    session.send(line + "\r")
    session.expect(f"{sign}\r\n")


def commands(session: Terminal) -> list[str]:
    """The names of what runs, from the shell on and without the `ps` itself."""
    names = [row.split()[4] for row in enter(session, "ps")]
    return names[names.index("shell") + 1 : -1]
