# SPDX-License-Identifier: GPL-2.0-or-later
"""Which protocol a VPE serves, and which of the host's files declares it.

Wherever a VPE may be None, that is the kernel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .buffers import Slot
from .ports import is_assisted
from .protocols import Protocol, Protocols
from .system import System, Vpe


@dataclass(frozen=True)
class Declaration:
    """A protocol, and the host's file whose DWARF has its types."""

    protocol: Protocol
    program: Path


class Declarations:
    """`program_of` gives the host's file for what a VPE runs."""

    def __init__(self, kernel: Path, program_of: Callable[[Vpe], Path | None]) -> None:
        self._kernel, self._program_of = kernel, cache(program_of)
        self._protocols = Protocols(kernel)

    def _of_accelerator(self, system: System, vpe: Vpe) -> Protocol:
        if vpe.kind == "request":
            return self._protocols.job
        is_software = vpe.dtu and is_assisted(system, vpe)
        return self._protocols.assist if is_software else self._protocols.file

    def served_by(self, system: System, vpe: Vpe | None) -> Declaration | None:
        if vpe is None:
            return Declaration(self._protocols.syscall, self._kernel)
        if vpe.kind == "host-port":
            return Declaration(self._protocols.host, self._kernel)
        if vpe.is_accelerator:
            return Declaration(self._of_accelerator(system, vpe), self._kernel)
        program = self._program_of(vpe)
        protocol = self._protocols.served_by(program)
        return Declaration(protocol, program) if protocol and program else None

    def of_request(self, slot: Slot) -> Declaration | None:
        if slot.receiver and slot.has_flag("MESSAGE_FROM_KERNEL"):
            protocol = self._protocols.from_kernel(slot.payload, len(slot.payload))
            return Declaration(protocol, self._kernel)
        return self.served_by(slot.system, slot.receiver)

    def operation(self, slot: Slot) -> str | None:
        """The name of a request, like "file.OPEN"."""
        found = self.of_request(slot)
        return str(found.protocol.operation(slot.payload)) if found else None
