# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs one GDB on a script of stops and commands, and keeps each answer."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.commands import SKERRY, execute

# An error would end a script, and is wanted in the output like any other answer.
SCRIPT_START = """python
def show(stop, command):
    try:
        text = gdb.execute(command, to_string=True)
    except gdb.error as error:
        text = f"error: {error}\\n"
    with open("answers", "a", encoding="utf-8") as file:
        file.write(f"\\f{stop}\\t{command}\\t{text}")
end
"""


@dataclass
class Session:
    options: list
    directory: Path
    output: str
    answers: dict

    def __call__(self, command, stop="tbreak settled"):
        """The answer, with no ids after the names: they depend on the machine."""
        return re.sub(r" \(VPE \d+\)", "", self.answers[stop, command])

    def rows(self, command, stop="tbreak settled"):
        heading, *lines = self(command, stop).splitlines()
        columns = list(re.finditer(r"\S+ *", heading))
        ends = [column.start() for column in columns[1:]] + [None]
        return [
            {
                column[0].strip(): line[column.start() : end].strip()
                for column, end in zip(columns, ends, strict=True)
            }
            for line in lines
        ]

    def waits(self, name):
        found = re.search(
            rf"^[ *] {re.escape(name)} (.*(?:\n {{6}}.*)*)", self("info waits"), re.M
        )
        assert found, self("info waits")
        return re.sub(r"\n +", " | ", found[1])

    def need(self, kind):
        if self.rows("info pes")[1]["KIND"] != kind:
            pytest.skip(f"it is about cores of the kind {kind}")


def batch_of(*commands):
    """The last arguments of a `skerry debug` whose GDB runs these and leaves."""
    words = [word for command in commands for word in ("-ex", command)]
    return ["--", "-nx", "-batch", *words]


def write_script(directory, stops, end="continue"):
    lines = [SCRIPT_START]
    for stop, commands in stops.items():
        lines += [stop, "continue"] if stop.startswith("tbreak") else []
        lines += [f"python show({stop!r}, {command!r})" for command in commands]
    (directory / "script").write_text("\n".join([*lines, end]))
    return [*batch_of(), "-x", "script"]


def read_answers(directory):
    parts = (directory / "answers").read_text().split("\f")[1:]
    return {(s, c): text for s, c, text in (part.split("\t", 2) for part in parts)}


def run_gdb(directory, options, stops, end="continue"):
    gdb_options = write_script(directory, stops, end)
    result = execute([SKERRY, "debug", *options, *gdb_options], directory)
    assert result.status == 0, result.out + result.err
    return Session(options, directory, result.out, read_answers(directory))
