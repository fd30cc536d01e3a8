# SPDX-License-Identifier: GPL-2.0-or-later
"""Turns stack assembly into an image. docs/stack-core.md has the language.

One pass places everything, since no size depends on a value. Cells and bytes get
their values at the end, when all labels are known.
"""

import io
import os
import re
from collections import ChainMap
from collections.abc import Callable
from typing import NamedTuple

from ..errors import SkerryError
from .encoding import CELL, Encoding, Image, Instruction, read_at_most

LARGEST_SOURCE = 4 << 20
LONGEST_QUOTE = 40
HERE = "."

TOKEN = re.compile(r""";.*|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|[\w.]+:?|\S""")
NAME = re.compile(r"[^\W\d][\w.]*")
NUMBER = re.compile(r"0x[0-9a-f]{1,16}|0b[01]{1,64}|[0-9]{1,20}", re.IGNORECASE)
ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|.)")
ESCAPES = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"0": b"\0"}
ESCAPES |= {each: each for each in (b"\\", b'"', b"'")}

# Numbers and names, each with its sign
Expression = list[tuple[int, int | str]]


class MistakeError(Exception):
    """In the line that the assembler is at."""


class _Hole(NamedTuple):
    offset: int
    size: int
    value: Expression
    line: int


def _quoted(token: str) -> str:
    if not token:
        return "the end of the line"
    return repr(token[:LONGEST_QUOTE] + "..." * (len(token) > LONGEST_QUOTE))


def _unescape(escape: re.Match[bytes]) -> bytes:
    if len(escape[1]) > 1:
        return bytes.fromhex(escape[1][1:].decode())
    if escape[1] not in ESCAPES:
        raise MistakeError(f"unknown escape {escape[0].decode(errors='replace')}")
    return ESCAPES[escape[1]]


def _bytes_of(token: str) -> bytes:
    if len(token) == 1:
        raise MistakeError(f"the quote {token} is not closed")
    return ESCAPE.sub(_unescape, token[1:-1].encode(errors="surrogateescape"))


class _Line:
    """Its tokens, taken from the left. The end of the line is an empty one."""

    def __init__(self, text: str) -> None:
        self._tokens = (found[0] for found in TOKEN.finditer(text))
        self.next = ""
        self.take()

    def take(self) -> str:
        token, following = self.next, next(self._tokens, "")
        self.next = "" if following.startswith(";") else following
        return token

    def accept(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def _term(self) -> int | str:
        token = self.take()
        if token == HERE or NAME.fullmatch(token):
            return token
        if NUMBER.fullmatch(token):
            return int(token) if token.isdigit() else int(token, 0)
        if token.startswith("'") and len(character := _bytes_of(token)) == 1:
            return character[0]
        raise MistakeError(f"expected a 64-bit number or a name, not {_quoted(token)}")

    def expression(self) -> Expression:
        terms = [(-1 if self.accept("-") else 1, self._term())]
        while self.next in ("+", "-"):
            terms.append((1 if self.take() == "+" else -1, self._term()))
        return terms


class Assembler:
    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self._instructions = {each.name: each for each in encoding.instructions}
        self._directives: dict[str, Callable[[_Line], None]] = {
            ".align": lambda _: self._begin_item(CELL),
            ".byte": lambda line: self._data(line, 1),
            ".cell": lambda line: self._data(line, CELL),
            ".define": self._define,
            ".origin": self._set_origin,
            ".space": self._space,
            ".text": self._text,
        }
        self._origin = encoding.names["STACK_PROGRAM"]
        self._image = bytearray()
        self._free_slots: list[int] = []  # of the last word, from its end
        self._values = ChainMap({}, encoding.names)
        self._defined_in: dict[str, int] = {}
        self._labels: list[str] = []  # that wait for what they name
        self._holes: list[_Hole] = []
        self.line_number = 0

    # The image

    def _append(self, size: int) -> int:
        """Add zeros, and return where they start."""
        start, largest = len(self._image), self._encoding.largest_image
        if size > largest - start:
            raise MistakeError(f"the program has more than {largest:,} bytes")
        self._image += bytes(size)
        return start

    def _begin_item(self, size: int) -> None:
        """End the last word. What is a cell starts at a multiple of its size."""
        self._free_slots = []
        self._append(-len(self._image) % size)
        while self._labels:
            self._values[self._labels.pop()] = self._origin + len(self._image)

    def _add_value(self, value: Expression, size: int) -> None:
        self._holes.append(_Hole(self._append(size), size, value, self.line_number))

    def _add_opcode(self, instruction: Instruction) -> None:
        if not self._free_slots:
            self._begin_item(CELL)
            word = self._append(CELL)
            self._free_slots = list(reversed(range(word, word + CELL)))
        self._image[self._free_slots.pop()] = instruction.opcode
        if instruction.is_last:
            self._free_slots = []

    # Names

    def _evaluate(self, expression: Expression, when: str = "") -> int:
        for _, term in expression:
            if isinstance(term, str) and term not in self._values:
                raise MistakeError(f"{_quoted(term)} is not defined{when}")
        return sum(
            sign * (self._values[term] if isinstance(term, str) else term)
            for sign, term in expression
        )

    def _known_value(self, line: _Line) -> int:
        here = self._origin + len(self._image)
        terms = [(sign, here if it == HERE else it) for sign, it in line.expression()]
        return self._evaluate(terms, " before this line")

    def _declare(self, name: str) -> str:
        if not NAME.fullmatch(name):
            raise MistakeError(f"expected a name, not {_quoted(name)}")
        if name in self._defined_in:
            first = self._defined_in[name]
            raise MistakeError(f"{_quoted(name)} is defined in line {first} already")
        self._defined_in[name] = self.line_number
        return name

    # Directives

    def _define(self, line: _Line) -> None:
        name = self._declare(line.take())
        self._values[name] = self._known_value(line)

    def _set_origin(self, line: _Line) -> None:
        if self._image:
            raise MistakeError(".origin has to come before all code and data")
        self._origin = self._known_value(line)
        if not 0 <= self._origin < 1 << 64:
            raise MistakeError(f"{self._origin} is no address")

    def _data(self, line: _Line, size: int) -> None:
        self._begin_item(size)
        self._add_value(line.expression(), size)
        while line.accept(","):
            self._add_value(line.expression(), size)

    def _space(self, line: _Line) -> None:
        self._begin_item(1)
        if (size := self._known_value(line)) < 0:
            raise MistakeError(f"{size} is no size")
        self._append(size)

    def _text(self, line: _Line) -> None:
        token = line.take()
        if token.startswith('"'):
            text = _bytes_of(token)
        elif (text := self._encoding.texts.get(token, b"")) == b"":
            raise MistakeError(f'expected "a text", not {_quoted(token)}')
        self._begin_item(1)
        start = self._append(len(text))
        self._image[start:] = text

    # Lines

    def _instruction(self, instruction: Instruction, line: _Line) -> None:
        if instruction.uses_memory and line.accept("["):
            self._instruction(self._instructions["lit"], line)
            self._instruction(self._instructions["seta"], _Line(""))
            if not line.accept("]"):
                raise MistakeError(f"expected ], not {_quoted(line.next)}")
        self._add_opcode(instruction)
        if instruction.has_operand:
            self._add_value(line.expression(), CELL)

    def add_line(self, text: str) -> None:
        self.line_number += 1
        if "\0" in text:
            raise MistakeError("has a zero byte: a source is text, in UTF-8")
        line = _Line(text)
        while token := line.take():
            if len(token) > 1 and token.endswith(":"):
                self._labels.append(self._declare(token[:-1]))
                self._free_slots = []
            elif instruction := self._instructions.get(token.lower()):
                self._instruction(instruction, line)
            elif directive := self._directives.get(token.lower()):
                directive(line)
            else:
                raise MistakeError(f"{_quoted(token)} is no instruction or directive")

    def finish(self) -> Image:
        self._begin_item(1)
        self._begin_item(CELL)
        if not self._image:
            raise MistakeError("there is no code")
        for offset, size, expression, line in self._holes:
            self.line_number = line
            value, limit = self._evaluate(expression), 1 << 8 * size
            if not -limit // 2 <= value < limit:
                raise MistakeError(f"{value} does not fit into {8 * size} bits")
            cell = (value % limit).to_bytes(size, "little")
            self._image[offset : offset + size] = cell
        return Image(self._origin, bytes(self._image))


def assemble(encoding: Encoding, source: bytes, file: str) -> Image:
    """Bytes that are not UTF-8 stay as they are, in comments and in texts."""
    assembler = Assembler(encoding)
    try:
        for text in io.TextIOWrapper(
            io.BytesIO(source), "utf-8-sig", "surrogateescape"
        ):
            assembler.add_line(text)
        return assembler.finish()
    except MistakeError as mistake:
        raise SkerryError(f"{file}:{assembler.line_number or 1}: {mistake}") from None


def assemble_file(encoding: Encoding, source: str, output: str) -> None:
    image = assemble(encoding, read_at_most(source, LARGEST_SOURCE, "a source"), source)
    if os.path.exists(output) and os.path.samefile(source, output):
        raise SkerryError(f"{output}: is the source; give another name with -o")
    with open(output, "wb") as file:
        file.write(encoding.pack(image))
    if os.path.isfile(output):
        mode = os.stat(output).st_mode
        os.chmod(output, mode | (mode & 0o444) >> 2)
