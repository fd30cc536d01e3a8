# SPDX-License-Identifier: GPL-2.0-or-later
"""What an ELF file tells about an address: its function and line, and its frame."""

import bisect
import io
import os
import re
import struct
import subprocess
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from elftools.dwarf.callframe import CallFrameInfo, CFARule, RegisterRule
from elftools.dwarf.structs import DWARFStructs
from elftools.elf.elffile import ELFFile

from ...building import packages, requirements
from .frames import IN_CONTEXT, Instruction, Shape, shapes_of

# In the order of their numbers in DWARF (System V ABI for AMD64, 3.6.2)
REGISTERS = ["rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"]
REGISTERS += [*(f"r{number}" for number in range(8, 16)), "rip"]
RBP, RSP, RIP = map(REGISTERS.index, ("rbp", "rsp", "rip"))

STRUCTS = DWARFStructs(little_endian=True, dwarf_format=32, address_size=8)
EXECUTABLE_SEGMENT = 1
STT_FUNC = 2

# A direct call, or one through a register or memory, by the size of its operand
CALL = re.compile(
    rb"(\xe8....|\xff[\x10-\x17\xd0-\xd7]|\xff[\x14\x50-\x57].|\xff\x54.."
    rb"|\xff[\x15\x90-\x97]....|\xff[\x14\x94].....)\Z",
    re.DOTALL,
)
LONGEST_CALL = 7

# What a signal handler returns to, in musl and glibc: mov $15,%rax; syscall
SIGNAL_RETURN = bytes.fromhex("48c7c00f0000000f05")
# How musl's `clone` calls a thread's function: xor %ebp,%ebp; pop %rdi; call *%r9
THREAD_CALL = bytes.fromhex("31ed5f41ffd1")


class Rule(NamedTuple):
    """How to find the caller's registers (DWARF 5, 6.4.1)."""

    cfa: CFARule
    registers: dict[int, RegisterRule]
    is_signal: bool = False  # the caller was interrupted, and has made no call


# At a function's first instruction
RULE_AT_ENTRY = Rule(CFARule(RSP, 8), {RIP: RegisterRule(RegisterRule.OFFSET, -8)})

RULE_AT_SIGNAL_RETURN = Rule(
    CFARule(RSP, 0),
    {
        REGISTERS.index(name): RegisterRule(RegisterRule.OFFSET, offset)
        for name, offset in IN_CONTEXT.items()
    },
    is_signal=True,
)


class Source(NamedTuple):
    function: str | None
    line: str | None  # FILE:NUMBER


class _Parser(CallFrameInfo):
    def _parse_cie_augmentation(self, header: Any, entry_structs: Any) -> Any:
        """pyelftools lacks the mark of a signal frame in .debug_frame."""
        if header["augmentation"] == b"S":
            return b"", {}
        return super()._parse_cie_augmentation(header, entry_structs)


class _FrameSection:
    """.eh_frame or .debug_frame. To parse all of one would take a second."""

    def __init__(self, section: Any) -> None:
        self._data: bytes = section.data()
        self._address = section["sh_addr"]
        self._is_eh = section.name == ".eh_frame"
        self._parser = _Parser(
            io.BytesIO(self._data), len(self._data), self._address, STRUCTS, self._is_eh
        )
        self._entries = list(self._index())

    def _index(self) -> Iterator[tuple[range, int]]:
        """The code and offset of each FDE, encoded as GCC and Clang do for x86-64."""
        at = 0
        while at + 16 <= len(self._data):
            length, owner, start, size = struct.unpack_from("<IIii", self._data, at)
            if self._is_eh and length and owner != 0:
                start += self._address + at + 8
                yield range(start, start + size), at
            elif not self._is_eh and length and owner != 0xFFFF_FFFF:
                start, size = struct.unpack_from("<QQ", self._data, at + 8)
                yield range(start, start + size), at
            at += 4 + length

    def __contains__(self, address: int) -> bool:
        return any(address in code for code, _ in self._entries)

    def rule_at(self, address: int) -> Rule | None:
        offset = next((at for code, at in self._entries if address in code), None)
        if offset is None:
            return None
        entry: Any = self._parser._parse_entry_at(offset)
        row = [each for each in entry.get_decoded().table if each["pc"] <= address][-1]
        registers = {key: rule for key, rule in row.items() if isinstance(key, int)}
        return Rule(row["cfa"], registers, b"S" in entry.cie["augmentation"])


class Code:
    """Its addresses are those after loading, which adds `bias` to the file's."""

    def __init__(self, path: Path, bias: int = 0) -> None:
        self._path, self._bias = path.absolute(), bias
        self._content = path.read_bytes()
        self._elf = ELFFile(io.BytesIO(self._content))
        self._segments = [
            (range(h["p_vaddr"] + bias, h["p_vaddr"] + bias + h["p_filesz"]), h)
            for h in self._elf.iter_segments("PT_LOAD")
            if h["p_flags"] & EXECUTABLE_SEGMENT
        ]

    def __contains__(self, address: int) -> bool:
        return any(address in addresses for addresses, _ in self._segments)

    def _before(self, address: int, size: int) -> bytes:
        for addresses, header in self._segments:
            if address - 1 in addresses:
                end = header["p_offset"] + address - addresses.start
                return self._content[end - size : end]
        return b""

    def follows_call(self, address: int) -> bool:
        return bool(CALL.search(self._before(address, LONGEST_CALL)))

    def ends_thread(self, address: int) -> bool:
        """Whether a thread's function returns here, in code that has no rule."""
        return self._before(address, len(THREAD_CALL)) == THREAD_CALL

    def ends_handler(self, address: int) -> bool:
        size = len(SIGNAL_RETURN)
        return self._before(address + size, size) == SIGNAL_RETURN

    def rule_at(self, address: int) -> Rule | None:
        if self.ends_handler(address):
            return RULE_AT_SIGNAL_RETURN
        for section in self._frame_sections:
            if rule := section.rule_at(address - self._bias):
                return rule
        return self._rule_from_instructions(address)

    def has_frame_information(self, address: int) -> bool:
        return any(address - self._bias in each for each in self._frame_sections)

    def sources(self, addresses: Iterable[int]) -> dict[int, list[Source]]:
        """Those of inlined functions come before their caller's."""
        request = "".join(f"{address - self._bias:#x}\n" for address in addresses)
        lines = iter(self._output(["addr2line", "-afiC", "-e"], request))
        found: dict[int, list[Source]] = {}
        for text in lines:
            if re.fullmatch(r"0x[0-9a-f]{16}", text):
                sources = found[int(text, 16) + self._bias] = []
            else:
                line = re.match(r".*:[1-9]\d*", next(lines, ""))
                sources.append(Source(None if text == "??" else text, line and line[0]))
        return found

    def _output(self, command: list[str], request: str = "") -> list[str]:
        packages.require_program(command[0], requirements.DEBIAN_BACKTRACES)
        result = subprocess.run(
            [*command, self._path], input=request.encode(), capture_output=True
        )
        return [os.fsdecode(line) for line in result.stdout.splitlines()]

    @cached_property
    def _frame_sections(self) -> list[_FrameSection]:
        sections = map(self._elf.get_section_by_name, (".eh_frame", ".debug_frame"))
        return [_FrameSection(section) for section in sections if section is not None]

    @cached_property
    def _functions(self) -> list[range]:
        table = self._elf.get_section_by_name(".symtab")
        symbols = struct.iter_unpack("<4xB3xQQ", b"" if table is None else table.data())
        found = sorted((at, n) for kind, at, n in symbols if kind & 0xF == STT_FUNC)
        # What was written in assembly may have no size.
        return [
            range(start, start + size if size else following)
            for (start, size), (following, _) in zip(
                found, [*found[1:], (0, 0)], strict=False
            )
        ]

    def shape_at(self, address: int) -> tuple[int, Shape] | None:
        """The function's start, and its frame as its instructions have built it."""
        address -= self._bias
        at = bisect.bisect(self._functions, address, key=lambda each: each.start) - 1
        if at < 0 or address not in (function := self._functions[at]):
            return None
        bounds = f"--start-address={function.start}", f"--stop-address={function.stop}"
        listing = self._output(["objdump", "-dw", "--no-show-raw-insn", *bounds])
        matches = [re.match(r" *([0-9a-f]+):\t(.*)", line) for line in listing]
        shapes = shapes_of([Instruction(int(m[1], 16), m[2]) for m in matches if m])
        shape = shapes.get(max((at for at in shapes if at <= address), default=-1))
        if shape is None or not (shape.rsp or shape.rbp):
            return None
        return function.start + self._bias, shape

    def _rule_from_instructions(self, address: int) -> Rule | None:
        if not (found := self.shape_at(address)):
            return None
        shape = found[1]
        saved = {
            REGISTERS.index(name): RegisterRule(RegisterRule.OFFSET, -distance)
            for name, distance in shape.saved
        }
        cfa = CFARule(RSP, shape.rsp) if shape.rsp else CFARule(RBP, shape.rbp)
        return Rule(cfa, RULE_AT_ENTRY.registers | saved)
