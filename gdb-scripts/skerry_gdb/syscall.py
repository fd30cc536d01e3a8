# SPDX-License-Identifier: GPL-2.0-or-later
"""`break-syscall`: a stop on a system call, by its name."""

import contextlib

import gdb

from skerry.debugger.guest.system import Vpe

from . import machine
from .vpe import complete_vpe, name_or_id


def kernel_calls() -> dict[int, str]:
    opcodes = machine.system().layouts.enumerators("SyscallOpcode")
    return {n: name.removeprefix("SYSCALL_").lower() for n, name in opcodes.items()}


def _caller() -> Vpe | None:
    """Of the system call that the kernel is serving."""
    for frame in machine.frames():
        # A handler that has no use for it may not have kept it.
        with contextlib.suppress(gdb.error, ValueError):
            number = int(frame.read_var("call")["caller"]["info"]["id"])
            return machine.system().vpes.get(number)
    return None


class CallerFunction(gdb.Function):
    """Tell whether the kernel is serving a system call of the VPE with that name or id.
    Usage: $_caller("NAME") or $_caller(ID)"""

    def __init__(self) -> None:
        super().__init__("_caller")

    def invoke(self, *arguments: gdb.Value) -> bool:
        wanted = name_or_id("$_caller", arguments)
        caller = _caller()
        return caller is not None and wanted in (caller.id, caller.name)


def _announce_caller(event: gdb.StopEvent) -> None:
    for point in getattr(event, "breakpoints", ()):
        if isinstance(point, KernelCall) and (caller := _caller()):
            print(f"[{caller} calls {point.call}]")
            return


class KernelCall(gdb.Breakpoint):
    def __init__(self, call: str) -> None:
        super().__init__(f"sys_{call}")
        self.call = call


def _is_linux_call(name: str) -> bool:
    symbol = f"linux_{name}"
    return name.isidentifier() and any(
        objfile.lookup_global_symbol(symbol)
        for space in gdb.progspaces()
        for objfile in space.objfiles()
    )


class BreakSyscall(gdb.Command):
    """Stop when a system call is made.
    Usage: break-syscall NAME [VPE]
    NAME is one of the kernel's, like create_vpe, and the stop is in its handler; from
    there `vpe' leads to the caller. Or it is one of Linux's, like openat, and the stop
    is in the caller's POSIX layer. Write linux:exit for one whose name both have.
    With a VPE's name or id, only its calls stop. This makes an ordinary breakpoint."""

    def __init__(self) -> None:
        super().__init__("break-syscall", gdb.COMMAND_BREAKPOINTS)

    def complete(self, text: str, word: str | None) -> list[str]:
        _, has_name, caller = text.partition(" ")
        if has_name:
            return complete_vpe(caller, word)
        return [name for name in kernel_calls().values() if name.startswith(word or "")]

    def invoke(self, argument: str, from_tty: bool) -> None:
        name, _, caller = argument.strip().partition(" ")
        caller, linux_name = caller.strip(), name.removeprefix("linux:")
        point: gdb.Breakpoint
        if name.lower() in kernel_calls().values():
            point, test = KernelCall(name.lower()), "$_caller"
        elif _is_linux_call(linux_name):
            point, test = gdb.Breakpoint(f"linux_{linux_name}"), "$_vpe"
        else:
            raise gdb.GdbError(
                f'There is no system call "{name}"; see `help break-syscall\'.'
            )
        if caller:
            who = caller if caller.isdecimal() else machine.c_string(caller)
            point.condition = f"{test}({who})"


BreakSyscall()
CallerFunction()
gdb.events.stop.connect(_announce_caller)
