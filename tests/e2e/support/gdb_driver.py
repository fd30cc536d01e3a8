# SPDX-License-Identifier: GPL-2.0-or-later
"""Talks to the GDB of `./skerry debug`, one command at a time.

gdb = debug("./subject", "--seed", "1")   has the built programs that it names
gdb("break accrue")                          all that GDB and the guest then print
"""

import contextlib
import os
import re
import select
import signal
import subprocess
import time

import pytest

from support.commands import PROGRAM_SOURCES, TIME_LIMIT

PROGRAMS = ["subject", "subject-musl", "subject-glibc", "subject-pie", "twin", "family"]
PROGRAMS += ["heir", "heir-musl", "heir-native", "rival"]
SETTINGS = ["confirm off", "width 0", "height 0", "debuginfod enabled off"]

# Options for `debug`. `--long` also runs each on 1 and 2 cores (machines.py).
MACHINES = [
    pytest.param([], id="plain"),
    pytest.param(
        ["--set=kernel.slice=20us"], id="short-slices", marks=pytest.mark.long
    ),
    pytest.param(["--seed=3"], id="seed", marks=pytest.mark.long),
    pytest.param(["--board=spm"], id="scratchpads", marks=pytest.mark.long),
]


def line_of(word, file="subject.c"):
    """The place of the line that has this word as its comment."""
    lines = (PROGRAM_SOURCES / file).read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if f"/* {word} */" in line]
    return f"{file}:{number}"


def functions(backtrace):
    return re.findall(r"^#\d+ +(?:0x\w+ in )?(<[^>]*>|\S+)", backtrace, re.M)


class Dialogue:
    """A command whose standard streams are pipes."""

    def __init__(self, command, directory):
        self._unread = b""
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            cwd=directory,
            start_new_session=True,
        )

    def send(self, line):
        print(f">>> {line}")
        self.process.stdin.write(f"{line}\n".encode())

    def expect(self, pattern):
        """Wait for a regular expression, and return what came before it."""
        deadline, output = time.monotonic() + TIME_LIMIT, self.process.stdout
        while not (found := re.search(pattern.encode(), self._unread)):
            left = max(0, deadline - time.monotonic())
            data = select.select([output], [], [], left)[0] and output.read(65536)
            if not data:
                pytest.fail(f"expected {pattern!r}, got {self._unread!r}")
            self._unread += data
        text = self._unread[: found.start()].decode(errors="backslashreplace")
        self._unread = self._unread[found.end() :]
        print(text, end="")
        assert not re.search("Traceback|Python Exception|internal-error", text)
        return text

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def finish(self):
        """End its input. Returns the exit status, and the rest of the output."""
        rest = self.process.communicate(timeout=TIME_LIMIT)[0]
        return self.process.returncode, (self._unread + rest).decode()

    def close(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        with self.process:
            pass


class Gdb(Dialogue):
    def __init__(self, command, directory, separator=("--",)):
        options = [*separator, "-nx", *(f"-iex=set {each}" for each in SETTINGS)]
        super().__init__([*command, *options], directory)
        self.answer()

    def answer(self):
        return self.expect(r"\(gdb\) ")

    def __call__(self, *commands):
        """Returns the output of the last."""
        for command in commands:
            self.send(command)
            text = self.answer()
        return text

    def value(self, expression):
        return self(f"output {expression}")

    def stops_at(self, command, word):
        """Assert that a command ends in that line, and return its output."""
        text = self(command)
        assert f"/* {word} */" in text
        return text

    def vpe(self):
        return re.fullmatch(r"\[Current VPE is (.*)\]\n", self("vpe"))[1]

    def inferior_of(self, program):
        return re.search(rf"(\d+) .*/{program} *$", self("info inferiors"), re.M)[1]

    def hits(self, number):
        found = re.search(r"already hit (\d+)", self(f"info breakpoints {number}"))
        return int(found[1]) if found else 0

    def run_to_end(self):
        text = self("continue")
        assert "exited normally" in text
        return text


@pytest.fixture
def debug(launcher, programs, tmp_path):
    with contextlib.ExitStack() as stack:

        def start(line, *options):
            named = dict.fromkeys(re.findall(r"\./([\w-]+)", line))
            adds = [f"--add={programs / name}" for name in named if name in PROGRAMS]
            gdb = Gdb(launcher("debug", *adds, *options, "-c", line), tmp_path)
            stack.callback(gdb.close)
            return gdb

        yield start
