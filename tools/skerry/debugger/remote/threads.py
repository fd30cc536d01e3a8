# SPDX-License-Identifier: GPL-2.0-or-later
"""The machine as GDB's processes and threads.

A process is a program, and its threads are the VPEs that run it. So every
program has its symbols and breakpoints before it first runs, and GDB need not
stop when a VPE comes or goes, as it would for a process. GDB wants a thread in
each process, so a program that nobody runs has a stand-in. At a fork a thread
comes, and at an exec one goes from one process and comes in another.
"""

from typing import NamedTuple

from ..guest.programs import Program, read_program
from ..guest.system import System, Vpe
from ..probe import AccessError
from ..target import Target

KERNEL_PROCESS = 1
KERNEL_VPE = 0  # what the DTU of its PE says

# Above every VPE's id in practice, and still a positive int
STAND_IN = 0x7FFFFFFF


class Thread(NamedTuple):
    process: int
    number: int

    def __str__(self) -> str:
        return f"p{self.process:x}.{self.number:x}"

    @property
    def vpe_id(self) -> int:
        return KERNEL_VPE if self.process == KERNEL_PROCESS else self.number


KERNEL = Thread(KERNEL_PROCESS, 1)


class Processes:
    """The last one has the VPEs whose program is not known, or not yet started."""

    def __init__(self, target: Target) -> None:
        self._catalogue = target.catalogue
        self.programs = dict(enumerate(self._catalogue.programs, KERNEL_PROCESS + 1))
        self.unknown = KERNEL_PROCESS + len(self.programs) + 1
        self._numbers = {program: n for n, program in self.programs.items()}
        self._helper = read_program("helper", target.helper)
        self._posix_layer = read_program("posix", target.posix_layer)
        self._link = target.link
        self._settled: dict[int, int] = {}
        self._link.ask("tag", vpe=KERNEL_VPE, tag=KERNEL_PROCESS)

    def thread_of(self, system: System, vpe_id: int) -> Thread:
        """The probe learns too which breakpoints are this VPE's, once that is sure."""
        if vpe_id == KERNEL_VPE:
            return KERNEL
        vpe = system.vpes.get(vpe_id)
        if vpe_id not in self._settled and vpe and vpe.is_started:
            program = self._catalogue.run_by(vpe)
            self._settled[vpe_id] = self._numbers[program] if program else self.unknown
            self._link.ask("tag", vpe=vpe_id, tag=self._settled[vpe_id])
        return Thread(self._settled.get(vpe_id, self.unknown), vpe_id)

    def forget(self, vpe_id: int) -> None:
        """It has gone on to another program, or to the same again."""
        self._settled.pop(vpe_id, None)

    def is_left(self, thread: Thread) -> bool:
        """Whether its VPE has gone on to another program. GDB learns that late."""
        now = self._settled.get(thread.vpe_id, thread.process)
        return thread.process not in (now, self.unknown)

    def is_settled(self, vpe_id: int) -> bool:
        return vpe_id == KERNEL_VPE or vpe_id in self._settled

    def threads(self, system: System) -> dict[Thread, tuple[str, str]]:
        """Each with its name, and what GDB shows after that."""
        found = {KERNEL: ("kernel", "PE 0")}
        for vpe in system.vpes.values():
            if vpe.is_alive and vpe.has_core:
                found[self.thread_of(system, vpe.id)] = (vpe.name, _whereabouts(vpe))
        in_use = {thread.process for thread in found}
        names = {n: program.name for n, program in self.programs.items()}
        for process, name in (names | {self.unknown: "other programs"}).items():
            if process not in in_use:
                found[Thread(process, STAND_IN)] = (name, "not running")
        return dict(sorted(found.items()))

    def read_files(
        self, process: int, address: int, size: int, constant: bool
    ) -> bytes:
        """Memory that no page shows yet, from the files that it will come from."""
        program = self.programs.get(process)
        files: list[Program | None] = [program, self._helper]
        if program is None or not program.is_native:
            files.append(self._posix_layer)
        for file in filter(None, files):
            if any(address in segment.addresses for segment in file.segments):
                return file.read(address, size, constant)
        raise AccessError(f"nothing is mapped at {address:#x}")


def _whereabouts(vpe: Vpe) -> str:
    place = "suspended" if vpe.is_suspended else f"PE {vpe.element}"
    return f"VPE {vpe.id}, {place}"
