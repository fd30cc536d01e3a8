# SPDX-License-Identifier: GPL-2.0-or-later
"""Saving the machine: `snapshot`."""

import os

import gdb

from . import machine

# GDB gives up on an answer after two seconds, and a full memory takes longer.
PATIENCE_SECONDS = 3600


class SnapshotCommand(gdb.Command):
    """Save the whole machine, as it is at this stop, into a file.
    Usage: snapshot FILE
    `skerry run --resume FILE' and `skerry debug --resume FILE' go on from here.
    In a directory, the files are numbered. Breakpoints are not saved."""

    def __init__(self) -> None:
        super().__init__("snapshot", gdb.COMMAND_FILES, gdb.COMPLETE_FILENAME)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        words = gdb.string_to_argv(argument)
        if len(words) != 1 or not words[0]:
            raise gdb.GdbError("Usage: snapshot FILE (in quotes, if it has a space)")
        file = os.path.join(os.getcwd(), os.path.expanduser(words[0]))
        with gdb.with_parameter("remotetimeout", PATIENCE_SECONDS):
            reply = machine.ask({"do": "snapshot", "file": file})
        if "error" in reply:
            raise gdb.GdbError(f"No snapshot: {reply['error']}.")
        print(f"Saved {reply['file']}.")


SnapshotCommand()
