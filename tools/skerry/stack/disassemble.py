# SPDX-License-Identifier: GPL-2.0-or-later
"""`skerry dis`: prints a source that assembles to the very same executable.

A line is one word with its operands. A cell that the assembler would not have
made from instructions is printed as data.
"""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from ..options import Parser
from .encoding import CELL, Encoding, Image, Instruction

PLAIN_TEXT = re.compile(rb"[ -~\n]{3,}\0*")
LARGEST_DECIMAL = 255
COMMENT_COLUMN = 64


class _Item(NamedTuple):
    """A word, as its instructions with their operands; or else data."""

    address: int
    size: int
    code: list[tuple[Instruction, int]]
    data: str = ""


def _number(value: int) -> str:
    return str(value) if value <= LARGEST_DECIMAL else hex(value)


def _data(cell: bytes) -> str:
    if PLAIN_TEXT.fullmatch(cell):
        text = re.sub(r'["\\]', r"\\\g<0>", cell.decode())
        return '.text "{}"'.format(text.replace("\n", r"\n").replace("\0", r"\0"))
    return f".cell {_number(int.from_bytes(cell, 'little'))}"


def _decode(
    opcodes: dict[int, Instruction], content: bytes, start: int
) -> list[tuple[Instruction, int]]:
    """Empty if there is no proper word at `start`."""
    word, end, code = content[start : start + CELL], start + CELL, []
    for used, opcode in enumerate(word, 1):
        if (instruction := opcodes.get(opcode)) is None:
            return []
        end += CELL if instruction.has_operand else 0
        code.append((instruction, int.from_bytes(content[end - CELL : end], "little")))
        if end > len(content) or (instruction.is_last and any(word[used:])):
            return []
        if instruction.is_last:
            break
    return code


def _items(encoding: Encoding, image: Image) -> Iterator[_Item]:
    opcodes = {each.opcode: each for each in encoding.instructions}
    zeros = re.compile(b"(?:\0{%d})+" % CELL)
    content, start = image.content, 0
    while start < len(content):
        address = image.origin + start
        if empty := zeros.match(content, start):
            item = _Item(address, len(empty[0]), [], f".space {len(empty[0])}")
        elif code := _decode(opcodes, content, start):
            operands = sum(bool(each.has_operand) for each, _ in code)
            item = _Item(address, CELL * (1 + operands), code)
        else:
            item = _Item(address, CELL, [], _data(content[start : start + CELL]))
        yield item
        start += item.size


def _instruction(instruction: Instruction, operand: int, labels: dict[int, str]) -> str:
    if not instruction.has_operand:
        return instruction.name
    label = labels.get(operand) if instruction.has_target else None
    return f"{instruction.name} {label or _number(operand)}"


def disassemble(encoding: Encoding, image: Image) -> Iterator[str]:
    items = list(_items(encoding, image))
    targets = {to for item in items for each, to in item.code if each.has_target}
    labels = {at: f"at_{at:x}" for at in targets & {item.address for item in items}}
    yield f".origin {image.origin:#x}"
    for item in items:
        if item.address in labels:
            yield f"{labels[item.address]}:"
        text = item.data or " ".join(_instruction(*each, labels) for each in item.code)
        yield f"    {text:{COMMENT_COLUMN}} ; {item.address:#x}"


def parser() -> Parser:
    parser = Parser("skerry dis", "Disassemble a program for the stack core.")
    parser.add_argument("file", metavar="FILE")
    return parser


def main(arguments: list[str]) -> int:
    file = parser().parse_args(arguments).file
    encoding = Encoding.current()
    print(*disassemble(encoding, encoding.read(file)), sep="\n")
    sys.stdout.flush()
    return 0
