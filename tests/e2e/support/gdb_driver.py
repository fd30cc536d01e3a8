# SPDX-License-Identifier: GPL-2.0-or-later
"""Talks to the GDB of `./skerry debug`, one command at a time.

gdb = debug("./subject", "--seed", "1")   has those of PROGRAMS that it names
gdb("break accrue")                       all that GDB and the guest then print
"""

import re

import pytest

from support.commands import PROGRAM_SOURCES
from support.dialogue import Dialogue
from support.sweeps import long

PROGRAMS = ["subject", "subject-musl", "subject-glibc", "subject-pie", "twin", "family"]
PROGRAMS += ["heir", "heir-musl", "heir-native", "rival"]
SETTINGS = ["confirm off", "width 0", "height 0", "debuginfod enabled off"]

# Options for `debug`. `--long` also runs each on 1 and 2 cores (machines.py).
MACHINES = [
    pytest.param([], id="plain"),
    long(["--set=kernel.slice=20us"], id="short-slices"),
    long(["--seed=3"], id="seed"),
    long(["--board=spm"], id="scratchpads"),
]


def line_of(word, file="subject.c"):
    """The place of the line that has this word as its comment."""
    lines = (PROGRAM_SOURCES / file).read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if f"/* {word} */" in line]
    return f"{file}:{number}"


def functions(backtrace):
    return re.findall(r"^#\d+ +(?:0x\w+ in )?(<[^>]*>|\S+)", backtrace, re.M)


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
