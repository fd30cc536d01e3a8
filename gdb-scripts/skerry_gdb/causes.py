# SPDX-License-Identifier: GPL-2.0-or-later
"""After a panic or an abort, selects the frame that has caused it."""

import itertools

import gdb

from . import machine

MOST_FRAMES = 64


def _cause_of_panic(frames: list[gdb.Frame]) -> int:
    reporters = [
        each.level()
        for each in frames
        if each.name() in ("panic", "require") or each.type() == gdb.SIGTRAMP_FRAME
    ]
    return max(reporters, default=-1) + 1


def _cause_of_abort(frames: list[gdb.Frame]) -> int:
    own = (f for f in frames if f.find_sal().symtab and not machine.is_library(f))
    return next((frame.level() for frame in own), 0)


def _show_cause(event: gdb.StopEvent) -> None:
    if not isinstance(event, gdb.SignalEvent) or event.stop_signal != "SIGABRT":
        return
    frames = list(itertools.islice(machine.frames(), MOST_FRAMES))
    is_panic = gdb.selected_inferior().pid == machine.KERNEL_PROCESS
    if level := _cause_of_panic(frames) if is_panic else _cause_of_abort(frames):
        gdb.execute(f"frame {min(level, len(frames) - 1)}")


gdb.events.stop.connect(_show_cause)
