# SPDX-License-Identifier: GPL-2.0-or-later
"""The host's files for the programs in a machine, and which one a VPE runs.

The loader leaves a file's size and build id in the StartInfo. So a program is
found whatever it is called in the guest, and under whichever name it was run.
The build id alone finds the original of a stripped copy, as the system's are.
"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import NoteSegment

from ..layouts import Layouts
from ..probe import AccessError
from .system import Vpe

WRITABLE_SEGMENT = 2


@dataclass(frozen=True)
class Segment:
    """Its addresses are those after loading."""

    addresses: range
    offset: int
    file_size: int
    is_writable: bool


@dataclass(frozen=True)
class Program:
    name: str
    path: Path
    identity: tuple[int, int]  # as in a ProgramIdentity
    bias: int  # what the loader adds to the file's addresses
    entry: int
    is_native: bool  # if not, the POSIX layer is loaded beside it
    segments: tuple[Segment, ...]

    def read(self, address: int, size: int, constant: bool = False) -> bytes:
        """What is there when it starts, as far as one segment goes."""
        for each in self.segments:
            if address in each.addresses and not (constant and each.is_writable):
                start = address - each.addresses.start
                size = min(size, len(each.addresses) - start)
                with self.path.open("rb") as file:
                    file.seek(each.offset + start)
                    data = file.read(max(0, min(size, each.file_size - start)))
                return data.ljust(size, b"\0")
        raise AccessError(f"nothing is mapped at {address:#x}")


def _parse(name: str, path: Path, elf: ELFFile, load_address: int) -> Program | None:
    headers = list(elf.iter_segments())
    if (
        elf["e_machine"] != "EM_X86_64"
        or not elf["e_entry"]
        or any(h["p_type"] == "PT_INTERP" for h in headers)
    ):
        return None
    notes = [n for h in headers if isinstance(h, NoteSegment) for n in h.iter_notes()]
    ids = [
        n["n_descdata"]
        for n in notes
        if n["n_type"] == "NT_GNU_BUILD_ID" and n["n_name"] == "GNU"
    ]
    build_id = int.from_bytes(ids[-1][:8], "little") if ids else 0
    bias = load_address if elf["e_type"] == "ET_DYN" else 0
    segments = tuple(
        Segment(
            range(h["p_vaddr"] + bias, h["p_vaddr"] + bias + h["p_memsz"]),
            h["p_offset"],
            h["p_filesz"],
            bool(h["p_flags"] & WRITABLE_SEGMENT),
        )
        for h in headers
        if h["p_type"] == "PT_LOAD"
    )
    is_native = any(note["n_name"] == "Skerry" for note in notes)
    identity = (path.stat().st_size, build_id)
    return Program(
        name, path, identity, bias, elf["e_entry"] + bias, is_native, segments
    )


def read_program(name: str, path: Path, load_address: int = 0) -> Program | None:
    """None for any file that the loader would not take either."""
    try:
        with path.open("rb") as file:
            return _parse(name, path, ELFFile(file), load_address)
    except (OSError, ELFError, OverflowError, ValueError):
        return None


def executables_in(place: Path) -> Iterator[tuple[str, Path]]:
    """The file itself, or all in a tree, that may be executed."""
    for path in sorted(place.rglob("*")) if place.is_dir() else [place]:
        if path.is_file() and os.access(path, os.X_OK):
            yield path.name, path


class Catalogue:
    """`programs` starts with init, and has no file twice."""

    def __init__(self, layouts: Layouts, files: Iterable[tuple[str, Path]]) -> None:
        self._start_info = layouts["LAYOUT_START_INFO"]
        found: dict[object, Program] = {}
        for name, path in files:
            if program := read_program(name, path, layouts["LAYOUT_PROGRAM"]):
                has_build_id = program.identity[1] != 0
                found.setdefault(
                    program.identity if has_build_id else path.resolve(), program
                )
        self.programs = list(found.values())

    def run_by(self, vpe: Vpe) -> Program | None:
        """None before its start, and for a file that the host does not have."""
        if not vpe.is_started or not vpe.has_core:
            return None
        if vpe.record.info.parent == 0:
            return self.programs[0]
        try:
            start = vpe.value("StartHeader", self._start_info)
            identity = (start.identity.file_size, start.identity.build_id)
        except AccessError:
            return None
        return self.find(vpe.name, identity)

    def find(self, name: str, identity: tuple[int, int]) -> Program | None:
        """Without an identity, or a build id in it, the VPE's name has to decide."""
        alike = [p for p in self.programs if p.identity == identity]
        if not alike and (build_id := identity[1]):
            alike = [p for p in self.programs if p.identity[1] == build_id]
        named = [
            p for p in (alike if any(identity) else self.programs) if p.name == name
        ]
        return next(iter(named or alike), None)
