# SPDX-License-Identifier: GPL-2.0-or-later
"""The backtrace of a fault, an abort or a panic, at which the probe holds the machine.

The children of the shell and init get one, and so does all that comes of a fork.
A parent that makes its child with the library may expect it to crash.
"""

import os
import time

from ..guest.objects import start_header
from ..guest.registers import Registers
from ..guest.system import System, Vpe
from ..probe import AccessError, MachineEndedError, Message
from ..target import Target
from ..waits.servers import process_server_of
from ..wording import printable
from .stacks import Stacks

MOST_BACKTRACES = 10
# At a terminal, a crash that comes so many seconds after the last counts afresh.
PAUSE = 2


def _is_forked_or_orphaned(system: System, vpe: Vpe) -> bool:
    server = process_server_of(system, vpe)
    if not (process := server and server.records.get(vpe.id)):
        return False
    keeper = process.keeper
    return bool(process.adopted or not keeper or keeper.family == process.family)


class CrashReporter:
    def __init__(self, target: Target) -> None:
        self._target, self._layouts = target, target.layouts
        self._stacks = Stacks(target)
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
            frames = self._stacks.of_kernel(self._target.system())
            return ["backtrace of the kernel:", *frames]
        if self._count > MOST_BACKTRACES:
            return []
        system = self._target.system()
        vpe = system.vpes.get(note["vpe"])
        if vpe is None or not vpe.has_core or not self._is_reported(system, vpe):
            return []
        self._count += 1
        if self._count > MOST_BACKTRACES:
            return [f"no more backtraces after these {MOST_BACKTRACES}"]
        return [f"backtrace of {vpe}:", *self._of_vpe(system, vpe, note)]

    def _is_reported(self, system: System, vpe: Vpe) -> bool:
        if not vpe.record.info.parent or _is_forked_or_orphaned(system, vpe):
            return True
        # The kernel knows who has created it, which may be the process server.
        start = start_header(system, vpe)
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

    def _of_vpe(self, system: System, vpe: Vpe, note: Message) -> list[str]:
        is_abort = note["kind"] == self._layouts["NOTE_ABORT"]
        registers = Registers(system, vpe).values
        if not is_abort and note["word3"] != registers["rip"]:
            registers = Registers(system, vpe, in_helper=True).values
        return self._stacks.of_vpe(system, vpe, registers, is_abort)
