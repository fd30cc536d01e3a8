# SPDX-License-Identifier: GPL-2.0-or-later
"""Address spaces, read through the probe: the kernel's, and a VPE's of either kind."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..layouts import Layouts, Reader
from ..probe import AccessError, Probe

PAGE = 4096

PRESENT = 1
WRITABLE = 2
FRAME_MASK = 0x000F_FFFF_FFFF_F000
LEVELS = 4
USER_HALF_END = 1 << 47


def pieces(address: int, size: int) -> Iterator[tuple[int, int]]:
    """Cut a range where pages end, into addresses and sizes."""
    end = address + size
    while address < end:
        step = min(end - address, PAGE - address % PAGE)
        yield address, step
        address += step


def cached(read: Reader, pages: dict[int, bytes] | None = None) -> Reader:
    """Have a reader asked for whole pages, and once for each."""
    known = {} if pages is None else pages

    def piece(address: int, size: int) -> bytes:
        page, offset = address - address % PAGE, address % PAGE
        if page not in known:
            known[page] = read(page, PAGE)
        return known[page][offset : offset + size]

    return lambda address, size: b"".join(piece(*p) for p in pieces(address, size))


class Place(NamedTuple):
    element: int
    address: int
    is_writable: bool = True


class AddressSpace:
    """Nothing is mapped in this one. Each subclass has its own `locate`."""

    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        self._pages: dict[int, bytes] = {}
        self.read: Callable[[int, int], bytes] = cached(self._read_page, self._pages)

    def locate(self, address: int) -> Place:
        raise AccessError(f"nothing is mapped at {address:#x}")

    def _read_page(self, address: int, size: int) -> bytes:
        place = self.locate(address)
        return self._probe.read(place.element, place.address, size)

    def write(self, address: int, data: bytes) -> None:
        """A page that the VPE may only read can be a file's, or another's too."""
        parts = [(at, n, self.locate(at)) for at, n in pieces(address, len(data))]
        if not all(place.is_writable for _, _, place in parts):
            raise AccessError(f"the page at {address:#x} is read-only")
        self._pages.clear()
        for at, size, place in parts:
            part = data[at - address :][:size]
            self._probe.write(place.element, place.address, part)


class KernelSpace(AddressSpace):
    def __init__(self, probe: Probe, layouts: Layouts, element: int) -> None:
        super().__init__(probe)
        self._element = element
        self._base = layouts["KERNEL_BASE"]
        self._load_address = layouts["KERNEL_LOAD_ADDRESS"]

    def locate(self, address: int) -> Place:
        # Its first instructions run at their physical addresses.
        if address < self._load_address:
            return super().locate(address)
        return Place(self._element, address % self._base)


class Scratchpad(AddressSpace):
    """On its PE, or in the swap area."""

    def __init__(self, probe: Probe, element: int, base: int, addresses: range) -> None:
        super().__init__(probe)
        self._element, self._base, self._addresses = element, base, addresses

    def locate(self, address: int) -> Place:
        if address not in self._addresses:
            return super().locate(address)
        return Place(self._element, self._base + address)


class Entry(NamedTuple):
    """Of a page table, whose level is 3 for the root and 0 for the last."""

    level: int
    table: int  # its address in DRAM
    position: int
    value: int


class PagedSpace(AddressSpace):
    """By the kernel's page tables."""

    def __init__(
        self, probe: Probe, layouts: Layouts, element: int, dram: int, root_frame: int
    ) -> None:
        super().__init__(probe)
        self._element, self._dram, self._root = element, dram, root_frame * PAGE
        self._window = layouts["LAYOUT_DRAM_WINDOW"]
        self._bank_window = layouts["BANK_WINDOW"]
        self._sets = [layouts["LAYOUT_DTU_PROGRAM"], layouts["LAYOUT_DTU_HELPER"]]
        self._read_dram = cached(lambda at, size: probe.read(dram, at, size))

    def walk(self, address: int) -> Iterator[Entry]:
        """The entries for an address, down to the first that is not present."""
        table = self._root
        for level in reversed(range(LEVELS if 0 <= address < USER_HALF_END else 0)):
            position = address >> (12 + 9 * level) & 0x1FF
            value = int.from_bytes(self._read_dram(table + 8 * position, 8), "little")
            yield Entry(level, table, position, value)
            if not value & PRESENT:
                return
            table = (value & FRAME_MASK) - self._window

    def locate(self, address: int) -> Place:
        value = [0, *(entry.value for entry in self.walk(address))][-1]
        frame = (value & FRAME_MASK) - self._window
        if not value & PRESENT or frame < 0:
            return super().locate(address)
        return Place(self._dram, frame + address % PAGE, bool(value & WRITABLE))

    def _read_page(self, address: int, size: int) -> bytes:
        if address not in self._sets:
            return super()._read_page(address, size)
        both = self._probe.dtu_registers(self._element)
        half = len(both) // 2
        page = both[self._sets.index(address) * half :][:half]
        if 0 <= (offset := self._bank_window - address) < size:
            page = page.ljust(offset, b"\0") + self._probe.bank_window(self._element)
        return page.ljust(size, b"\0")
