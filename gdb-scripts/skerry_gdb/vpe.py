# SPDX-License-Identifier: GPL-2.0-or-later
"""Choosing a VPE: `vpe`, `$_vpe`, and the frame to show after a panic."""

import gdb

from . import machine


def names(word: str | None) -> list[str]:
    """Completes the name of a VPE."""
    found = {vpe.name for vpe in machine.system().vpes.values()}
    return sorted(name for name in found if name.startswith(word or ""))


class VpeCommand(gdb.Command):
    """Select a VPE, with its registers, its memory and its program's symbols.
    Usage: vpe [NAME | ID | kernel]
    It may be on a core or suspended. With no argument, say which is selected."""

    def __init__(self) -> None:
        super().__init__("vpe", gdb.COMMAND_RUNNING)

    def complete(self, text: str, word: str | None) -> list[str]:
        return names(word) + ["kernel"] * "kernel".startswith(word or "")

    def invoke(self, argument: str, from_tty: bool) -> None:
        system = machine.system()
        if not argument:
            vpe = machine.selected_vpe(system)
            print(f"[Current VPE is {vpe or 'none: this is the kernel'}]")
            return
        is_kernel = argument.strip() == "kernel"
        thread = machine.thread_of(
            None if is_kernel else machine.find_vpe(system, argument)
        )
        gdb.execute(f"thread {thread.inferior.num}.{thread.num}")


class VpeFunction(gdb.Function):
    """Tell whether the selected VPE has that name or id.
    Usage: $_vpe("NAME") or $_vpe(ID)
    For example: break main if $_vpe("sort")"""

    def __init__(self) -> None:
        super().__init__("_vpe")

    def invoke(self, *arguments: gdb.Value) -> bool:
        if len(arguments) != 1:
            raise gdb.GdbError("$_vpe takes one name or id.")
        vpe = machine.selected_vpe(machine.system())
        if arguments[0].type.strip_typedefs().code == gdb.TYPE_CODE_INT:
            return vpe is not None and vpe.id == int(arguments[0])
        return (vpe.name if vpe else "kernel") == arguments[0].string("utf-8")


def _show_cause_of_panic(event: gdb.StopEvent) -> None:
    if not isinstance(event, gdb.SignalEvent) or event.stop_signal != "SIGABRT":
        return
    if gdb.selected_inferior().pid != machine.KERNEL_PROCESS:
        return
    frame: gdb.Frame | None = gdb.newest_frame()
    level = 0
    while frame:
        if frame.name() in ("panic", "require") or frame.type() == gdb.SIGTRAMP_FRAME:
            level = frame.level() + 1
        frame = frame.older()
    gdb.execute(f"frame {level}")


VpeCommand()
VpeFunction()
gdb.events.stop.connect(_show_cause_of_panic)
