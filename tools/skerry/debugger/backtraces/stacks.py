# SPDX-License-Identifier: GPL-2.0-or-later
"""Backtraces of a VPE, and of each POSIX thread in it, made without GDB."""

from collections.abc import Mapping
from functools import cache

from ..guest.pager import ProgramMemory
from ..guest.posix_threads import PosixThread, threads_of
from ..guest.registers import Registers
from ..guest.system import System, Vpe
from ..target import Target
from ..waits.threads import own_wait
from ..wording import duration, listing, printable
from .elf_code import REGISTERS, Code
from .lines import describe_frames
from .unwind import Frame, Unwinder


def _from_system_call(frames: list[Frame]) -> list[Frame]:
    """Leave out how the POSIX layer carries out the program's wish to end."""
    calls = [at for at, frame in enumerate(frames) if at and not frame.is_return]
    return frames[calls[0] :] if calls else frames


def _state(system: System, vpe: Vpe, thread: PosixThread) -> str:
    if not thread.is_waiting:
        return "has the turn" if thread.is_current else "is ready"
    own, wait = own_wait(system, vpe, thread), thread.record.wait
    causes = [own.text] if own else []
    if wait.file_count:
        layer, read = system.layouts.posix_layer, ProgramMemory(system, vpe).read
        size, first = layer.size("FileWatch"), int(wait.files)
        places = range(first, first + wait.file_count * size, size)
        numbers = {layer.value("FileWatch", read, at).fd for at in places}
        causes += [f"descriptor {fd}" for fd in sorted(numbers) if fd >= 0]
    if wait.deadline:
        left = max(0, wait.deadline - system.description["time"])
        causes.append(f"{duration(left)} to pass")
    return f"waits in {thread.call} for {listing(causes, 'or') or 'a signal'}"


class Stacks:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._code = cache(Code)

    def of_kernel(self, system: System) -> list[str]:
        files = [self._code(self._target.kernel)]
        unwinder = Unwinder(files, system.kernel_memory.read)
        frames = list(unwinder.frames(Registers(system, None).values))
        return describe_frames(frames, files, messenger="panic")

    def of_vpe(
        self,
        system: System,
        vpe: Vpe,
        registers: Mapping[str, int],
        is_abort: bool = False,
    ) -> list[str]:
        files = [self._code(self._target.helper)]
        program = self._target.catalogue.run_by(vpe)
        if program:
            files.append(self._code(program.path, program.bias))
        if not program or not program.is_native:
            files.append(self._code(self._target.posix_layer))
        unwinder = Unwinder(files, ProgramMemory(system, vpe).read)
        frames = list(unwinder.frames(registers))
        lines = describe_frames(
            _from_system_call(frames) if is_abort else frames,
            files,
            messenger="helper_report_fault",
        )
        return lines if program else [*lines, "(the host does not have its file)"]

    def of_threads(self, system: System, vpe: Vpe) -> list[str]:
        """A heading for each, with a star at the one whose registers the VPE has."""
        lines = []
        for thread in threads_of(system, vpe, self._target.file_of(vpe)):
            record = thread.record
            if thread.is_current and not thread.is_waiting:
                registers = Registers(system, vpe).values
            else:
                registers = {name: getattr(record.frame, name) for name in REGISTERS}
            star, state = " *"[thread.is_current], _state(system, vpe, thread)
            name = record.name or vpe.name
            lines.append(f'{star} Thread {record.id} "{name}" {state}')
            lines += [f"      {line}" for line in self.of_vpe(system, vpe, registers)]
        return [printable(line) for line in lines]
