# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads what qemu-hw/tracer/record.h describes."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from ..debugger.layouts import Layouts

_UNSIGNED_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}

NOTE_WORDS = struct.Struct("<4Q")


class Record(NamedTuple):
    time: int
    size: int
    detail: int
    vpe: int
    peer_vpe: int
    pe: int
    peer_pe: int
    type: int
    flags: int
    status: int
    data_size: int
    data: bytes


class Numbers:
    """The integer members of a C struct. Layouts is too slow for every message."""

    def __init__(self, layouts: Layouts, name: str) -> None:
        self.names: list[str] = []
        codes, end = "<", 0
        for member, (offset, key) in layouts.type(name)["fields"].items():
            kind = layouts.type(key)
            if kind["kind"] == "integer" and offset >= end:
                code = _UNSIGNED_CODES[kind["size"]]
                codes += f"{offset - end}x{code.lower() if kind['signed'] else code}"
                end = offset + kind["size"]
                self.names.append(member)
        self.format = struct.Struct(codes)

    def of(self, data: bytes) -> dict[str, int]:
        return dict(zip(self.names, self.format.unpack_from(data), strict=True))


def read_records(stream: BinaryIO, layouts: Layouts) -> Iterator[Record]:
    """Up to the last whole one, since QEMU may have been killed."""
    header = Numbers(layouts, "Record")
    assert (*header.names, "data") == Record._fields
    size, unpack = header.format.size, header.format.unpack
    while len(start := stream.read(size)) == size:
        members = unpack(start)
        data = stream.read(members[-1])
        if len(data) == members[-1]:
            yield Record._make((*members, data))


def text_of(data: bytes) -> str:
    """Of a name that ends at the first zero, if there is one."""
    return data.partition(b"\0")[0].decode(errors="backslashreplace")
