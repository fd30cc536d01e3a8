# SPDX-License-Identifier: GPL-2.0-or-later
"""--kernel: checks the user's own kernel, and puts it in the place of ours."""

from pathlib import Path

from ..building import packages, requirements
from ..building.build import Products
from ..debugger.layouts import Layouts
from ..description.groups import MIB
from ..elf import is_elf
from ..errors import option_error, spelled
from ..paths import HostPath

packages.make_importable(requirements.PYTHON_ELF)

from elftools.common.exceptions import ELFError  # noqa: E402
from elftools.elf.elffile import ELFFile  # noqa: E402
from elftools.elf.segments import NoteSegment  # noqa: E402


def _is_a_program(kind: str) -> str:
    advice = f"bring a program in with {spelled('add')}"
    return f"it is a {kind} program, and not a kernel; {advice}"


def _wrong_kind(elf: ELFFile) -> str | None:
    if (elf["e_machine"], elf.elfclass) != ("EM_X86_64", 64):
        return "it is not for x86-64"
    segments = list(elf.iter_segments())
    notes = [n for s in segments if isinstance(s, NoteSegment) for n in s.iter_notes()]
    if any(note["n_name"] == "Skerry" for note in notes):
        return _is_a_program("native")
    if any(note["n_type"] == "NT_GNU_ABI_TAG" for note in notes) or any(
        segment["p_type"] == "PT_INTERP" for segment in segments
    ):
        return _is_a_program("Linux")
    if elf["e_type"] != "ET_EXEC":
        return "it is not linked for a fixed address; link it with -static -no-pie"
    return None


def _wrong_place(elf: ELFFile, size: int, room: range) -> str | None:
    """The rules of the boot loader, qemu-hw/boot.c, with what to do about each."""
    loaded = []
    for segment in elf.iter_segments("PT_LOAD"):
        start = segment["p_paddr"]
        end = start + segment["p_memsz"]
        if segment["p_offset"] + segment["p_filesz"] > size:
            return "the file is cut short"
        if start < room.start:
            return f"it is to be loaded at {start:#x}, which is below {room.start:#x}"
        if end > room.stop:
            return (
                f"it reaches to the physical address {end:#x}, but the board's "
                f"kernel.memory is {room.stop / MIB:g} MiB"
            )
        loaded.append(range(start, end))
    if not any(elf["e_entry"] in addresses for addresses in loaded):
        return f"its entry point {elf['e_entry']:#x} is no physical address within it"
    return None


def _fault_of(kernel: Path, room: range) -> str | None:
    if not kernel.is_file():
        return (
            "it is not a regular file" if kernel.exists() else "there is no such file"
        )
    if not is_elf(kernel):
        return "it is not an ELF file"
    with kernel.open("rb") as file:
        try:
            elf = ELFFile(file)
            return _wrong_kind(elf) or _wrong_place(elf, kernel.stat().st_size, room)
        except (ELFError, OSError, OverflowError, ValueError):
            return "the file is damaged or cut short"


class OwnKernel(Products):
    """A build's products, but for the kernel. `memory` is its PE's."""

    def __init__(
        self, ours: Products, kernel: HostPath, memory: int, scratch: Path
    ) -> None:
        super().__init__(ours.directory)
        self._kernel, self._scratch = Path(kernel).absolute(), scratch
        lowest = Layouts(ours.path("layouts"))["LAYOUT_START_INFO"]
        if fault := _fault_of(self._kernel, range(lowest, memory)):
            raise option_error("kernel", f"{kernel}: {fault}")

    def path(self, name: str) -> Path:
        return self._kernel if name == "kernel" else super().path(name)

    def debugger_layouts(self) -> Path:
        from ..debugger import layouts_kernel

        output = self._scratch / "layouts.json"
        layouts_kernel.adapt(self.path("layouts"), self._kernel, output)
        return output
