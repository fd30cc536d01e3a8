# SPDX-License-Identifier: GPL-2.0-or-later
"""Names messages, by what abi/protocol.h has left in the servers' executables."""

import struct
from dataclasses import dataclass, field
from pathlib import Path

from .sections import DAMAGE, read_section

KERNEL_PROTOCOLS = ("syscall", "host", "file", "assist", "job", "service", "watch")

SECTION = b".skerry.protocols\0"

# A ServiceRequest states the size of its data, where a Notice has zeros.
_SERVICE_HEAD = struct.Struct("<6xH8x")


@dataclass(frozen=True)
class Operation:
    """`request` and `reply` name C types of the server; None stands for void."""

    protocol: str
    name: str
    request: str | None = None
    reply: str | None = None

    def __str__(self) -> str:
        return f"{self.protocol}.{self.name}"


@dataclass
class Protocol:
    name: str
    number_at: slice | None = None
    status_at: slice | None = None
    operations: dict[int, Operation] = field(default_factory=dict)

    def add(self, number: int, operation: Operation) -> None:
        """The assembler gets a number as signed, and a message has only its bits."""
        size = self.number_at.stop - self.number_at.start if self.number_at else 8
        self.operations[number % 256**size] = operation

    def operation(self, request: bytes) -> Operation:
        """One that is not declared has its number for a name, and no types."""
        number = _member(request, self.number_at) if self.number_at else 0
        if number is None:
            return Operation(self.name, "?")
        return self.operations.get(number) or Operation(self.name, str(number))

    def status(self, reply: bytes) -> int | None:
        return _member(reply, self.status_at) if self.status_at else None

    @property
    def reply(self) -> str | None:
        """The type of a reply to an unknown request, if all have the same."""
        types = {each.reply for each in self.operations.values()}
        return types.pop() if len(types) == 1 else None


def _member(data: bytes, place: slice) -> int | None:
    return int.from_bytes(data[place], "little") if len(data) >= place.stop else None


def _parse(text: str) -> list[Protocol]:
    found: list[Protocol] = []
    for line in text.split("\0"):
        match line.split(";"):
            case ["protocol", name]:
                found.append(Protocol(name))
            case ["number", offset, size]:
                found[-1].number_at = slice(int(offset), int(offset) + int(size))
            case ["status", offset, size]:
                found[-1].status_at = slice(int(offset), int(offset) + int(size))
            case ["operation", number, name, *types]:
                request, reply = (None if each == "void" else each for each in types)
                last = found[-1]
                last.add(int(number), Operation(last.name, name, request, reply))
    return found


def declared_in(path: Path) -> list[Protocol]:
    """None in a file that is damaged, or has lost its sections."""
    try:
        return _parse(read_section(path, SECTION).decode())
    except DAMAGE:
        return []


class Protocols:
    """Those of one machine. The kernel's file has those that no program serves."""

    def __init__(self, kernel: Path) -> None:
        # A user's kernel need not declare them. Operations then go by their numbers.
        own = {name: Protocol(name, number_at=slice(0, 4)) for name in KERNEL_PROTOCOLS}
        own |= {each.name: each for each in declared_in(kernel)}
        self.syscall, self.host = own["syscall"], own["host"]
        self.file, self.assist, self.job = own["file"], own["assist"], own["job"]
        self._service, self._watch = own["service"], own["watch"]
        self._served: dict[Path, Protocol | None] = {}

    def served_by(self, program: Path | None) -> Protocol | None:
        """Of the requests that a program gets, and of the replies that it sends."""
        if program is None:
            return None
        if program not in self._served:
            self._served[program] = next(iter(declared_in(program)), None)
        return self._served[program]

    def from_kernel(self, start: bytes, size: int) -> Protocol:
        """Of a message from the kernel that is no reply, by its first bytes."""
        head = _SERVICE_HEAD.size
        if len(start) >= head and _SERVICE_HEAD.unpack_from(start)[0] == size - head:
            return self._service
        return self._watch
