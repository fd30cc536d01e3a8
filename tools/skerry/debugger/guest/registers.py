# SPDX-License-Identifier: GPL-2.0-or-later
"""The registers of the kernel and of a VPE, whether or not that is on a core.

A VPE that is in its helper has two sets: the helper's, and the program's at the
top of the helper's stack. Showing the second makes an interrupt, a page fault
and a context switch as invisible as they are to the program itself. With register
banks, the program's general registers are in the bank's window instead, and the
probe shows a suspended VPE's bank as it does a core.
"""

from collections.abc import Iterable
from functools import cache
from xml.etree import ElementTree

from ..probe import AccessError
from .system import KERNEL_ELEMENT, System, Vpe

GENERAL = ["rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp"]
GENERAL += [f"r{number}" for number in range(8, 16)]

# Members of a TrapFrame, by register
IN_FRAME = {name: name for name in GENERAL} | {
    name: f"exception.{name.replace('eflags', 'rflags')}"
    for name in ("rip", "cs", "eflags", "rsp", "ss")
}

# What ring 0 finds on its stack however it was entered
PUSHED_BY_GATE = IN_FRAME.keys() - GENERAL

# To load one, a core reads a descriptor from the memory of the VPE that runs.
SELECTORS = {"cs", "ss", "ds", "es", "fs", "gs"}

# After a call of a function, GDB writes back all that it has read. These are the
# helper's, and read as zero while the VPE is suspended.
CONTROL = {"cr0", "cr2", "cr3", "cr4", "cr8", "efer", "k_gs_base"}

# Offsets and sizes in the area of FXSAVE (Intel's manual, volume 1, 10.5.1)
IN_FXSAVE = {"fctrl": (0, 2), "fstat": (2, 2), "mxcsr": (24, 4)}
IN_FXSAVE |= {f"st{i}": (32 + 16 * i, 10) for i in range(8)}
IN_FXSAVE |= {f"xmm{i}": (160 + 16 * i, 16) for i in range(16)}
ABRIDGED_TAGS = 4
TAG_EMPTY = 3


@cache
def sizes(description: str) -> dict[str, int]:
    """In bytes, and in the order of the probe's description."""
    found = ElementTree.fromstring(description).iter("reg")
    return {each.attrib["name"]: int(each.attrib["bitsize"]) // 8 for each in found}


class Registers:
    """A VPE's, or the kernel's for None. `values` has them by name."""

    def __init__(
        self, system: System, vpe: Vpe | None, in_helper: bool = False
    ) -> None:
        self._system, self._vpe, self._layouts = system, vpe, system.layouts
        self._sizes = sizes(system.description["registers"])
        self.values = dict.fromkeys(self._sizes, 0)
        self._core: int | None = None  # that has them
        self._frame: int | None = None  # the address of those in IN_FRAME
        self._is_in_window = False  # those in GENERAL
        if vpe is None:
            self._read_core(KERNEL_ELEMENT)
        elif vpe.element is not None and vpe.dtu.started:
            self._read_vpe(vpe, vpe.element)
            if not in_helper:
                self._read_window(vpe, vpe.element)
                self._read_trap_frame(vpe)

    @property
    def is_in_program(self) -> bool:
        return self.values["cs"] & 3 == 3

    def pack(self) -> bytes:
        return b"".join(
            self.values[n].to_bytes(s, "little") for n, s in self._sizes.items()
        )

    def write(self, number: int, data: bytes) -> None:
        name = list(self._sizes)[number]
        if int.from_bytes(data, "little") == self.values[name]:
            return
        if self._vpe and name in CONTROL:
            return
        is_suspended = self._vpe and self._vpe.is_suspended
        if self._is_in_window and name in GENERAL:
            assert self._core is not None
            before = self._system.probe.bank_window(self._core)
            start = before[: GENERAL.index(name) * len(data)]
            self._system.probe.bank_window(self._core, start + data)
        elif self._vpe and self._frame is not None and name in IN_FRAME:
            offset = self._layouts.offset("TrapFrame", IN_FRAME[name])
            self._vpe.memory.write(self._frame + offset, data)
        elif self._core is not None and not (is_suspended and name in SELECTORS):
            self._system.probe.set_cpu(self._core, number, data)
        else:
            raise AccessError(f"{name} cannot be changed while the VPE is suspended")

    def _read_core(self, element: int) -> None:
        data = self._system.probe.cpu(element)
        for name, size in self._sizes.items():
            self.values[name], data = int.from_bytes(data[:size], "little"), data[size:]
        self._core = element

    def _helper(self, symbol: str) -> range:
        return self._layouts.symbol("helper", symbol)

    def _read_vpe(self, vpe: Vpe, element: int) -> None:
        stack = vpe.value("uint64_t", self._helper("helper_suspended_stack").start)
        if not vpe.is_suspended or vpe.dtu.cu_is_kept:
            self._read_core(element)
        if not stack or vpe.record.group.banks:
            return
        # From here on, the core is on its way out or in, or has another VPE.
        self._core = None
        self._read_saved(vpe)
        if vpe.is_suspended or self.values["rip"] in self._helper("helper_entry"):
            self.values["rip"] = self._helper("rctmux_resume").start
            self.values["rsp"] = stack
            self.values["cs"] = self._layouts["X86_KERNEL_CODE"]

    def _read_saved(self, vpe: Vpe) -> None:
        saved = vpe.value("SavedCore", self._helper("rctmux_saved").start)
        area = bytes(saved.x87_and_sse)
        for name, (offset, size) in IN_FXSAVE.items():
            self.values[name] = int.from_bytes(area[offset : offset + size], "little")
        empty = [i for i in range(8) if not area[ABRIDGED_TAGS] >> i & 1]
        self.values["ftag"] = sum(TAG_EMPTY << 2 * i for i in empty)
        for name in ("fs_base", "gs_base", "ds", "es", "fs", "gs"):
            self.values[name] = getattr(saved, name)
        self.values["cr3"] = saved.page_table

    def _frame_address(self) -> int:
        return self._helper("helper_stack_top").start - self._layouts.size("TrapFrame")

    def _take_from_frame(self, vpe: Vpe, names: Iterable[str]) -> None:
        self._frame = self._frame_address()
        for name in names:
            offset = self._layouts.offset("TrapFrame", IN_FRAME[name])
            value = vpe.value("uint64_t", self._frame + offset)
            self.values[name] = value % (1 << 8 * self._sizes[name])

    def _read_window(self, vpe: Vpe, element: int) -> None:
        if self.is_in_program or self._core is None or not vpe.record.group.banks:
            return
        data = self._system.probe.bank_window(element)
        window = self._layouts.unpack("BankWindow", data)
        if window.shows_program:
            self._is_in_window = True
            self.values |= zip(GENERAL, window.general, strict=True)
            self._take_from_frame(vpe, PUSHED_BY_GATE)

    def _read_trap_frame(self, vpe: Vpe) -> None:
        address = self._frame_address()
        stack = range(self._helper("helper_suspended_stack").start, address + 1)
        if self.is_in_program or self.values["rsp"] not in stack:
            return
        if (
            vpe.value("TrapFrame", address).exception.cs
            == self._layouts["SEGMENT_USER_CODE"]
        ):
            self._take_from_frame(vpe, IN_FRAME)
