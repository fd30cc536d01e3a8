# SPDX-License-Identifier: GPL-2.0-or-later
"""Choosing a VPE: `vpe` and `$_vpe`."""

from collections.abc import Sequence

import gdb

from skerry.debugger.guest.system import System, Vpe
from skerry.debugger.probe import AccessError
from skerry.debugger.views.accelerators import describe_accelerator
from skerry.debugger.views.stack_cores import describe_stack_vpe
from skerry.debugger.waits.graph import describe_wait

from . import machine


def complete_vpe(text: str, word: str | None) -> list[str]:
    """Completes `text` to the name of a VPE, or to "kernel"."""
    try:
        names = [vpe.name for vpe in machine.system().vpes.values()]
    except (gdb.GdbError, AccessError):
        return []
    # GDB shows them as they are. Any other VPE has its id.
    names = [*filter(str.isprintable, names), machine.KERNEL]
    # It replaces only the last word, and a name may have a dash or a space.
    start = len(text) - len(word or "")
    return sorted({name[start:] for name in names if name.startswith(text)})


def show_accelerator(system: System, vpe: Vpe) -> None:
    """In place of a frame"""
    wait = describe_wait(system, vpe, machine.declarations().operation)
    describe = describe_stack_vpe if vpe.has_stack_core else describe_accelerator
    print(*describe(system, vpe), *wait, sep="\n")


class VpeCommand(gdb.Command):
    """Select a VPE, with its registers, its memory and its program's symbols.
    Usage: vpe [NAME | ID | kernel]
    It may be on a core or suspended. With no argument, say which is selected.
    It shows the program's registers, and the helper's only after a stop in the helper.
    An accelerator or a stack core is only described, and the selection stays."""

    def __init__(self) -> None:
        super().__init__("vpe", gdb.COMMAND_RUNNING)

    def complete(self, text: str, word: str | None) -> list[str]:
        return complete_vpe(text, word)

    def invoke(self, argument: str, from_tty: bool) -> None:
        system = machine.system()
        if not argument:
            vpe = machine.selected_vpe(system)
            print(f"[Current VPE is {vpe or 'none: this is the kernel'}]")
            return
        is_kernel = argument.strip() == machine.KERNEL
        vpe = None if is_kernel else machine.find_vpe(system, argument)
        if vpe and (vpe.is_accelerator or vpe.has_stack_core) and vpe.is_alive:
            show_accelerator(system, vpe)
            what = "x86 program" if vpe.has_stack_core else "program"
            print(f"[It runs no {what}, so the selection stays as it is]")
            return
        thread = machine.thread_of(vpe)
        gdb.execute(f"thread {thread.inferior.num}.{thread.num}")


def name_or_id(function: str, arguments: Sequence[gdb.Value]) -> str | int:
    kinds = [each.type.strip_typedefs().code for each in arguments]
    if kinds == [gdb.TYPE_CODE_INT]:
        return int(arguments[0])
    if kinds not in ([gdb.TYPE_CODE_ARRAY], [gdb.TYPE_CODE_PTR]):
        raise gdb.GdbError(f"{function} takes one name or id.")
    return arguments[0].string("utf-8", "replace")


class VpeFunction(gdb.Function):
    """Tell whether the selected VPE has that name or id.
    Usage: $_vpe("NAME") or $_vpe(ID)
    For example: break main if $_vpe("sort")"""

    def __init__(self) -> None:
        super().__init__("_vpe")

    def invoke(self, *arguments: gdb.Value) -> bool:
        wanted = name_or_id("$_vpe", arguments)
        thread = gdb.selected_thread()
        if thread is None or thread.ptid[0] == machine.KERNEL_PROCESS:
            return wanted == machine.KERNEL
        vpe = machine.system().vpes.get(thread.ptid[1])
        return vpe is not None and wanted in (vpe.id, vpe.name)


VpeCommand()
VpeFunction()
