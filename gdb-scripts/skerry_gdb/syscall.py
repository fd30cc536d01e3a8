# SPDX-License-Identifier: GPL-2.0-or-later
"""`break-syscall`: a stop on a system call, by its name."""

import gdb

from . import machine


def kernel_calls() -> dict[int, str]:
    opcodes = machine.system().layouts.enumerators("SyscallOpcode")
    return {n: name.removeprefix("SYSCALL_").lower() for n, name in opcodes.items()}


class KernelCall(gdb.Breakpoint):
    """At its handler in the kernel, for any caller or for one."""

    def __init__(self, name: str, caller: str) -> None:
        super().__init__(f"sys_{name}")
        self._name, self._caller = name, caller

    def stop(self) -> bool:
        system = machine.system()
        caller = system.vpes[int(gdb.parse_and_eval("call->caller->info.id"))]
        if self._caller not in ("", caller.name, str(caller.id)):
            return False
        print(f"[{caller} calls {self._name}]")
        return True


class LinuxCall(gdb.Breakpoint):
    """At its handler in the POSIX layer, which runs in the caller's own VPE."""

    def __init__(self, name: str, caller: str) -> None:
        super().__init__(f"linux_{name}")
        self._caller = caller

    def stop(self) -> bool:
        vpe = machine.selected_vpe(machine.system())
        return vpe is not None and self._caller in ("", vpe.name, str(vpe.id))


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
        return [name for name in kernel_calls().values() if name.startswith(word or "")]

    def invoke(self, argument: str, from_tty: bool) -> None:
        name, _, caller = argument.strip().partition(" ")
        if name.lower() in kernel_calls().values():
            KernelCall(name.lower(), caller.strip())
        elif _is_linux_call(name.removeprefix("linux:")):
            LinuxCall(name.removeprefix("linux:"), caller.strip())
        else:
            raise gdb.GdbError(
                f'There is no system call "{name}"; see `help break-syscall\'.'
            )


BreakSyscall()
