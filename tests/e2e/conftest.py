# SPDX-License-Identifier: GPL-2.0-or-later
"""Fixtures that use `./skerry` as a user would, always with a time limit.

Commands start in the test's `tmp_path`, so relative host paths lie there.

    skerry("fs", "ls", "a.disk")              any command
    run("cat", "--seed", "1", stdin=b"x")     one shell line, with options
    terminal("run", "--disk", "a.disk")       any command, on a pseudo-terminal
    build_dir                                 Meson's build directory
    launcher("run", "-c", "true")             a command line, to start by hand

A test that uses one of them runs on each of its machines (machines.py).
"""

import contextlib
import fcntl
import os
import re
import select
import signal
import subprocess
import termios
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from machines import TIME_LIMIT, Machine, is_long, is_thorough, machines_for

pytest_plugins = "gdb_driver"

ROOT = Path(__file__).resolve().parents[2]
SKERRY = ROOT / "skerry"
PROMPT = re.compile(rb"skerry:[^\r\n]*\$ ")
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


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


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
        pid = self.process.pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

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
        _kill_group(self.process)
        self.hang_up()

    def _read(self) -> bool:
        if not select.select([self.master], [], [], 0.02)[0]:
            return False
        self._unread += os.read(self.master, 65536)
        return True


Skerry = Callable[..., Result]
Run = Callable[..., Result]
OpenTerminal = Callable[..., Terminal]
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
            _kill_group(process)
    return Result(process.returncode, stdout, stderr)


@pytest.fixture(scope="session")
def build_dir() -> Path:
    return Path(os.environ.get("SKERRY_BUILD", ROOT / "build/meson"))


@pytest.fixture
def launcher(machine: Machine, tmp_path: Path) -> Launcher:
    return lambda *arguments: [SKERRY, *machine.apply(arguments, tmp_path)]


@pytest.fixture
def skerry(launcher: Launcher, machine: Machine, tmp_path: Path) -> Skerry:
    def command(*arguments: Argument, stdin: bytes = b"") -> Result:
        return execute(launcher(*machine.with_seed(arguments)), tmp_path, stdin)

    return command


@pytest.fixture
def run(skerry: Skerry) -> Run:
    def command(line: str, *options: Argument, stdin: bytes = b"") -> Result:
        return skerry("run", *options, "-c", line, stdin=stdin)

    return command


@pytest.fixture
def terminal(launcher: Launcher, tmp_path: Path) -> Iterator[OpenTerminal]:
    with contextlib.ExitStack() as stack:

        def command(*arguments: Argument) -> Terminal:
            opened = Terminal(launcher(*arguments), tmp_path)
            stack.callback(opened.close)
            return opened

        yield command


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--cores", type=int, help="as for `./skerry test`")
    parser.addoption("--set", action="append", default=[], help="likewise")
    parser.addoption("--seed", type=int, help="likewise")
    parser.addoption("--parallel", action="store_true", help="likewise")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "machine" in metafunc.fixturenames:
        metafunc.parametrize("machine", machines_for(metafunc.definition), ids=str)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if os.environ.pop("SKERRY_SLOW_FILE", None) == "true":
        for item in items:
            if not {"thorough", "long"} & {mark.name for mark in item.iter_markers()}:
                raise pytest.UsageError(
                    f"{item.name} is quick: take its file out of Meson's slow_tests"
                )
    for mark, is_wanted in [("thorough", is_thorough()), ("long", is_long())]:
        if not is_wanted:
            items[:] = [item for item in items if not item.get_closest_marker(mark)]


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    # A file may hold only sweeps. `./skerry test` fails if nothing at all ran.
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = pytest.ExitCode.OK
