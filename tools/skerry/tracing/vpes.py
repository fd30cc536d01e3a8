# SPDX-License-Identifier: GPL-2.0-or-later
"""What the ids in a trace stand for, as the records have told so far.

Any program can give any note (abi/note.h). So a VPE's name is taken only from the
kernel, and its file from the first note about it, and then from that VPE alone.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from ..debugger.guest.protocols import Operation, Protocol
from ..debugger.guest.system import KERNEL_ELEMENT
from ..debugger.layouts import Layouts
from ..debugger.wording import word
from .records import NOTE_WORDS, Record, text_of


def quoted(text: str) -> str:
    """As one word on one line."""
    if re.fullmatch(r"[\w./+-]+", text):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


@dataclass(eq=False)
class Party:
    """A VPE, the kernel, or an element without either. Those have the id 0."""

    name: str
    id: int = 0
    identity: tuple[int, int] | None = None  # of its program's file

    # By MessageId, so there are never more than its DTU has slots.
    requests: dict[int, tuple[str, Operation | None]] = field(default_factory=dict)

    # A stream accelerator's, once a request has shown which it serves
    protocol: Protocol | None = None

    def __post_init__(self) -> None:
        self.rename(self.name)

    def rename(self, name: str) -> None:
        self.name = name
        self.label = f"{quoted(name)}({self.id})" if self.id else name


class Directory:
    """A VPE is forgotten when a new one gets its context, so this stays small."""

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        self.kernel = Party("kernel")
        self._dram = Party("dram")
        self._vpes: dict[int, Party] = {}
        self._id_in_context: dict[int, int] = {}
        self._next_name = ""
        self.pes: list[dict[str, Any]] = []

    def add_pe(self, record: Record) -> None:
        description = self._layouts.unpack("PeDescription", record.data)
        kind = word(self._layouts, "PeKind", description.kind, "PE_")
        self.pes.append({"pe": record.pe, "group": description.name, "kind": kind})

    def add_vpe(
        self, vpe: int, context: int, name: str, identity: tuple[int, int] | None = None
    ) -> Party:
        self._vpes.pop(self._id_in_context.get(context, 0), None)
        self._id_in_context[context] = vpe
        self._vpes[vpe] = Party(name, vpe, identity)
        return self._vpes[vpe]

    def party(self, vpe: int, pe: int) -> Party:
        if vpe:
            return self._vpes.get(vpe) or Party("?", vpe)
        if pe == KERNEL_ELEMENT:
            return self.kernel
        return self._dram if pe == len(self.pes) else Party(f"pe{pe}")

    def _may_name_program(self, note: Record, vpe: Party) -> bool:
        """Whoever loads a VPE names its first program, and it names the others."""
        if note.detail == self._layouts["NOTE_PROGRAM"]:
            return vpe.identity is None
        return note.detail == self._layouts["NOTE_RESTART"] and note.vpe == vpe.id

    def take_note(self, note: Record) -> Party | None:
        """Return the VPE that it announces, if any. Only the kernel can do that."""
        layouts = self._layouts
        is_kernels = note.flags & layouts["RECORD_FROM_PRIVILEGED"]
        vpe, second, third, _ = NOTE_WORDS.unpack(note.data)
        if vpe in self._vpes and self._may_name_program(note, self._vpes[vpe]):
            self._vpes[vpe].identity = (second, third)
        elif note.detail == layouts["NOTE_VPE_NAME"] and is_kernels:
            self._next_name = text_of(note.data)
        elif note.detail == layouts["NOTE_VPE"] and is_kernels:
            return self.add_vpe(vpe, second, self._next_name)
        elif note.detail == layouts["NOTE_RENAME"] and is_kernels and vpe in self._vpes:
            self._vpes[vpe].rename(self._next_name)
            return self._vpes[vpe]
        return None
