# SPDX-License-Identifier: GPL-2.0-or-later
"""The backtrace of a fault, an abort or a panic, at which the probe holds the machine.

Only the shell and init tell the user how their children have ended. Any other
parent may expect its child to crash, so that child gets no backtrace.
"""

import os
import time
from functools import cache

from .backtrace import describe_frames
from .elf_code import Code
from .probe import AccessError, MachineEndedError, Message
from .registers import Registers
from .system import System, Vpe
from .target import Target
from .unwind import Frame, Unwinder
from .wording import printable

MOST_BACKTRACES = 10
# At a terminal, a crash that comes so many seconds after the last counts afresh.
PAUSE = 2


def _from_system_call(frames: list[Frame]) -> list[Frame]:
    """Leave out how the POSIX layer carries out the program's wish to end."""
    calls = [at for at, frame in enumerate(frames) if at and not frame.is_return]
    return frames[calls[0] :] if calls else frames


class CrashReporter:
    def __init__(self, target: Target) -> None:
        self._target, self._layouts = target, target.layouts
        self._code = cache(Code)
        self._count = 0
        self._last_time = time.monotonic()

    def describe(self, note: Message) -> list[str]:
        """The lines to show for an event of the probe; none if it is not for users."""
        if os.isatty(0) and time.monotonic() > self._last_time + PAUSE:
            self._count = 0
        try:
            return [printable(line) for line in self._describe(note)]
        except MachineEndedError:
            raise
        except Exception as error:
            # Whatever is wrong with a program's file, the machine has to go on.
            return [f"there is no backtrace: {str(error) or type(error).__name__}"]
        finally:
            self._last_time = time.monotonic()

    def _describe(self, note: Message) -> list[str]:
        if note["kind"] == self._layouts["NOTE_PANIC"]:
            # Any program can make a note of any kind. The kernel's has no VPE.
            if note["vpe"]:
                return []
            return ["backtrace of the kernel:", *self._of_kernel(self._target.system())]
        if self._count > MOST_BACKTRACES:
            return []
        system = self._target.system()
        vpe = system.vpes.get(note["vpe"])
        if vpe is None or not self._is_reported(system, vpe):
            return []
        self._count += 1
        if self._count > MOST_BACKTRACES:
            return [f"no more backtraces after these {MOST_BACKTRACES}"]
        return [f"backtrace of {vpe}:", *self._of_vpe(system, vpe, note)]

    def _is_reported(self, system: System, vpe: Vpe) -> bool:
        if not vpe.record.info.parent:
            return True
        # The kernel knows who has created it, which may be the process server.
        start = vpe.value("StartHeader", self._layouts["LAYOUT_START_INFO"])
        try:
            parent = system.vpes.get(start.parent)
        except AccessError:
            return False  # it has not even begun as a program does
        if parent is None:
            return False
        if not parent.record.info.parent:
            return True
        program = self._target.catalogue.run_by(parent)
        return program is not None and program.name == "shell"

    def _of_kernel(self, system: System) -> list[str]:
        files = [self._code(self._target.kernel)]
        unwinder = Unwinder(files, system.kernel_memory.read)
        frames = list(unwinder.frames(Registers(system, None).values))
        return describe_frames(frames, files, messenger="panic")

    def _of_vpe(self, system: System, vpe: Vpe, note: Message) -> list[str]:
        helper = self._code(self._target.helper)
        files = [helper]
        program = self._target.catalogue.run_by(vpe)
        if program:
            files.append(self._code(program.path, program.bias))
        if not program or not program.is_native:
            files.append(self._code(self._target.posix_layer))

        is_abort = note["kind"] == self._layouts["NOTE_ABORT"]
        registers = Registers(system, vpe).values
        if not is_abort and note["word3"] != registers["rip"]:
            registers = Registers(system, vpe, in_helper=True).values
        frames = list(Unwinder(files, vpe.memory.read).frames(registers))
        lines = describe_frames(
            _from_system_call(frames) if is_abort else frames,
            files,
            messenger="helper_report_fault",
        )
        return lines if program else [*lines, "(the host does not have its file)"]
