# SPDX-License-Identifier: GPL-2.0-or-later
"""Leads GDB out of functions that have no call frame information, such as musl's."""

import enum
import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import gdb
import gdb.unwinder

from skerry.debugger.backtraces.frames import IN_CONTEXT, WORD, Shape

from . import machine

if TYPE_CHECKING:
    from skerry.debugger.backtraces.elf_code import Code


class FrameId(NamedTuple):
    sp: gdb.Value
    pc: gdb.Value


@cache
def _code(process: int) -> "Code | None":
    files = machine.files()
    if not (program := files["programs"].get(str(process))):
        return None
    # It takes a while to load pyelftools, and many sessions never get here.
    if files["packages"] not in sys.path:
        sys.path.append(files["packages"])
    from skerry.debugger.backtraces.elf_code import Code

    return Code(Path(program["path"]), program["bias"])


class Mark(enum.Enum):
    END_OF_THREAD = enum.auto()
    END_OF_HANDLER = enum.auto()


@cache
def _layout(process: int, pc: int, is_newest: bool) -> tuple[int, Shape] | Mark | None:
    """The function's start and the frame's shape, unless GDB can tell them itself."""
    code = None if gdb.find_pc_line(pc).symtab else _code(process)
    if code is None or pc not in code:
        return None
    # A call that never returns may be the last instruction of its function.
    address = pc - (not is_newest and code.follows_call(pc))
    if code.has_frame_information(address):
        return None
    if code.ends_thread(pc):
        return Mark.END_OF_THREAD
    return Mark.END_OF_HANDLER if code.ends_handler(pc) else code.shape_at(address)


def _name_of(frame: gdb.PendingFrame, pc: int) -> str:
    space = gdb.selected_inferior().progspace
    return str(gdb.format_address(pc, space, frame.architecture()))


def _stored(place: gdb.Value, like: gdb.Value) -> gdb.Value:
    value = place.cast(like.type.pointer()).dereference()
    value.fetch_lazy()
    return value


class InstructionUnwinder(gdb.unwinder.Unwinder):
    """It may send no packet: that would make GDB drop the frame it is building."""

    def __init__(self) -> None:
        super().__init__("skerry")

    def __call__(self, pending_frame: gdb.PendingFrame) -> gdb.UnwindInfo | None:
        frame = pending_frame
        pc = frame.read_register("rip")
        found: tuple[int, Shape] | Mark | None = Mark.END_OF_THREAD
        if "<_start+" not in _name_of(frame, int(pc)):
            found = _layout(gdb.selected_inferior().pid, int(pc), frame.level() == 0)
        if not found:
            return None
        if found is Mark.END_OF_THREAD:
            # Nothing has called it. GDB would take its arguments for frames.
            return frame.create_unwind_info(FrameId(frame.read_register("rsp"), pc))
        try:
            if found is Mark.END_OF_HANDLER:
                return self._unwind_signal(frame, pc)
            start, shape = found
            return self._unwind(frame, gdb.Value(start).cast(pc.type), shape)
        except gdb.error:  # the stack is not there, which GDB will say itself
            return None

    def _unwind_signal(self, frame: gdb.PendingFrame, pc: gdb.Value) -> gdb.UnwindInfo:
        stack = frame.read_register("rsp")
        caller = frame.create_unwind_info(FrameId(stack, pc))
        for register in frame.architecture().registers("general"):
            value = frame.read_register(register)
            if register.name in IN_CONTEXT:
                value = _stored(stack + IN_CONTEXT[register.name], value)
            if not value.is_optimized_out:
                caller.add_saved_register(register, value)
        return caller

    def _unwind(
        self, frame: gdb.PendingFrame, start: gdb.Value, shape: Shape
    ) -> gdb.UnwindInfo:
        base, distance = ("rsp", shape.rsp) if shape.rsp else ("rbp", shape.rbp)
        pointer = frame.read_register(base)
        cfa = gdb.Value(int(pointer) + (distance or 0)).cast(pointer.type)
        caller = frame.create_unwind_info(FrameId(cfa, start))
        caller.add_saved_register("rsp", cfa)
        saved = dict(shape.saved, rip=WORD)
        # A caller cannot use the others, but `return` and `finish` ask for them.
        for register in frame.architecture().registers("general"):
            value = frame.read_register(register)
            if register.name in saved:
                value = _stored(cfa - saved[register.name], value)
            if register.name != "rsp" and not value.is_optimized_out:
                caller.add_saved_register(register, value)
        return caller


def register() -> None:
    """Once GDB is connected."""
    machine.files()  # which then need no packet
    gdb.unwinder.register_unwinder(None, InstructionUnwinder())
