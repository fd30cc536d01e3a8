# SPDX-License-Identifier: GPL-2.0-or-later
"""The stack core's instructions and executables, as abi/stack.h defines them.

The build writes them down with userland/stack/definitions.c.
"""

import json
import struct
from pathlib import Path
from typing import NamedTuple

from ..building import build
from ..errors import SkerryError

DEFINITIONS = "userland/stack/definitions.json"

CELL = 8
HEADER = struct.Struct("<8sQQ")  # a StackHeader


class Instruction(NamedTuple):
    name: str
    opcode: int
    has_operand: int
    has_target: int
    is_last: int
    uses_memory: int


class Image(NamedTuple):
    origin: int
    content: bytes


def read_at_most(file: str, limit: int, what: str) -> bytes:
    with open(file, "rb") as stream:
        content = stream.read(limit + 1)
    if len(content) > limit:
        raise SkerryError(f"{file}: too large: {what} has at most {limit:,} bytes")
    return content


class Encoding:
    """`names` and `texts` are those that a source need not define."""

    def __init__(self, definitions: Path) -> None:
        content = json.loads(definitions.read_bytes())
        self.instructions = [Instruction(*each) for each in content["instructions"]]
        self.names: dict[str, int] = content["names"]
        self.texts = {k: bytes.fromhex(v) for k, v in content["texts"].items()}
        self.largest_image = self.names["STACK_MAX_IMAGE"]
        self.magic = bytes.fromhex(content["magic"])

    @classmethod
    def current(cls) -> "Encoding":
        return cls(build.update(DEFINITIONS).path("stack_definitions"))

    def pack(self, image: Image) -> bytes:
        return HEADER.pack(self.magic, image.origin, len(image.content)) + image.content

    def read(self, file: str) -> Image:
        whole = read_at_most(file, HEADER.size + self.largest_image, "a stack program")
        if not whole.startswith(self.magic):
            raise SkerryError(f"{file}: is not a stack program")
        _, origin, size = HEADER.unpack_from(whole.ljust(HEADER.size))
        if size != len(whole) - HEADER.size or size % CELL or not size:
            raise SkerryError(f"{file}: is damaged: its size is not that in its header")
        return Image(origin, whole[HEADER.size :])
