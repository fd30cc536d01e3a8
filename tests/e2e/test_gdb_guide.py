# SPDX-License-Identifier: GPL-2.0-or-later
"""The transcripts in docs/debugging.md are what its commands print.

SKERRY_UPDATE_DOCS=1 ./skerry test --long gdb_guide    writes them anew.
"""

import os
import re
import shlex
import time
from pathlib import Path

import pytest

from conftest import ROOT, SKERRY, TIME_LIMIT, execute
from gdb_driver import Gdb

PAGE = ROOT / "docs/debugging.md"
BLOCK = re.compile(r"(?<=```console\n).*?(?=```)", re.S)
TYPED = re.compile(r"^(\$ |\(gdb\) )(.*)\n((?:(?!\$ |\(gdb\) ).*\n)*)", re.M)
CTRL_C = "^C\n"

# What an edit elsewhere changes: addresses, lines, and the numbers of inferiors
VOLATILE = re.compile(
    r"0x[0-9a-f]+|(?<=_entries\+)\d+|(?<=\.[chS]:)\d+|^\d+ +|(?<=hread )\d+", re.M
)


def wait_until_idle(launcher):
    """QEMU is its first child. A machine that hangs takes no CPU time."""
    qemu = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()[0]
    deadline, quiet = time.monotonic() + TIME_LIMIT, 0
    while quiet < 10:
        assert time.monotonic() < deadline
        states = [
            file.read_text().rpartition(") ")[2][0]
            for file in Path(f"/proc/{qemu}/task").glob("*/stat")
        ]
        quiet = quiet + 1 if set(states) == {"S"} else 0
        time.sleep(0.02)


class Reader:
    """Types what a transcript has after its prompts."""

    def __init__(self, directory):
        self.directory, self.gdb = directory, None
        (directory / "docs").symlink_to(ROOT / "docs")

    def shell(self, line):
        program, *words = shlex.split(line)
        assert program == "./skerry"
        if words[0] != "debug":
            return execute([SKERRY, *words], self.directory).check()
        self.gdb = Gdb([SKERRY, *words], self.directory)
        return ""

    def interrupt(self, line, last_line):
        self.gdb.send(line)
        output = self.gdb.expect(f"(?<={re.escape(last_line)}\n)")
        wait_until_idle(self.gdb.process.pid)
        self.gdb.press_ctrl_c()
        return output + CTRL_C + self.gdb.answer()

    def type(self, typed):
        prompt, line, shown = typed.groups()
        if prompt == "$ ":
            output = self.shell(line)
        elif CTRL_C in shown:
            output = self.interrupt(line, shown.partition(CTRL_C)[0].splitlines()[-1])
        else:
            output = self.gdb(line)
        output = re.sub("warning: Source file is more recent.*\n", "", output)
        return f"{prompt}{line}\n{output.expandtabs()}"


@pytest.mark.long
@pytest.mark.parametrize("title", ["A crash", "A deadlock", "A system call"])
def test_a_transcript_is_what_happens(title, tmp_path):
    page = PAGE.read_text(encoding="utf-8")
    section = re.search(rf"^## {title}\n.*?^## ", page, re.S | re.M)[0]
    reader = Reader(tmp_path)
    try:
        fresh = BLOCK.sub(lambda block: TYPED.sub(reader.type, block[0]), section)
        assert reader.gdb.finish()[0] == 0
    finally:
        if reader.gdb:
            reader.gdb.close()

    if os.environ.get("SKERRY_UPDATE_DOCS") == "1":
        PAGE.write_text(page.replace(section, fresh), encoding="utf-8")
    else:
        assert VOLATILE.sub("", fresh) == VOLATILE.sub("", section)
