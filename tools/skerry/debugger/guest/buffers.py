# SPDX-License-Identifier: GPL-2.0-or-later
"""The messages that lie in receive buffers, by the DTUs' header tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..layouts import Reader
from .memory import PAGE
from .system import KERNEL_ELEMENT, System, Vpe


@dataclass
class Slot:
    """A slot in use. A `receiver` of None is the kernel."""

    system: System
    receiver: Vpe | None
    endpoint: int
    number: int
    config: Any  # the endpoint's ReceiveConfig
    entry: Any  # its DtuHeader

    @property
    def id(self) -> int:
        """Its MessageId."""
        return (self.endpoint + 1) << 16 | self.number

    @property
    def is_unread(self) -> bool:
        return bool(self.entry.state == self.system.layouts["SLOT_UNREAD"])

    @property
    def is_being_answered(self) -> bool:
        return bool(self.entry.state == self.system.layouts["SLOT_REPLYING"])

    @property
    def return_path(self) -> Any:
        """None unless it wants a reply: only then does a DTU keep the sender."""
        path = self.entry.sender
        wants_reply = path.reply_endpoint != self.system.layouts["DTU_NO_ENDPOINT"]
        return path if wants_reply else None

    @property
    def address(self) -> int:
        """Of the payload, as the receiver's program sees it."""
        start = self.config.buffer + self.number * self.config.slot_size
        return int(start + self.system.layouts.size("MessageHeader"))

    @cached_property
    def _read(self) -> Reader:
        """From the slot's start, where the DTU stores: no page table is asked."""
        system, vpe = self.system, self.receiver
        element = KERNEL_ELEMENT if vpe is None else vpe.element
        assert element is not None
        base = self.config.buffer
        if vpe and vpe.is_paged:
            element, base = system.dram, self.config.frame * PAGE
        elif vpe and vpe.is_suspended:
            element, base = system.dram, system.probe.swap_address(element) + base
        base += self.number * self.config.slot_size
        return lambda at, size: system.probe.read(element, base + at, size)

    @cached_property
    def header(self) -> Any:
        layouts = self.system.layouts
        data = self._read(0, layouts.size("MessageHeader"))
        return layouts.unpack("MessageHeader", data)

    @cached_property
    def payload(self) -> bytes:
        """The receiver can overwrite the header, so its size is not trusted."""
        start = self.system.layouts.size("MessageHeader")
        size = min(self.header.size, self.config.slot_size - start)
        return self._read(start, size) if size else b""

    def has_flag(self, name: str) -> bool:
        return bool(self.header.flags & self.system.layouts[name])


def dtu_of(system: System, vpe: Vpe | None) -> Any:
    return system.dtu(KERNEL_ELEMENT) if vpe is None else vpe.dtu


def bits(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]


def slots_at(system: System, vpe: Vpe | None, endpoint: int) -> list[Slot]:
    """Of a receive endpoint: those fetched, then the unread in order of arrival."""
    layouts, dtu = system.layouts, dtu_of(system, vpe)
    state = dtu.endpoints[endpoint]
    config, step = state.config.receive, layouts.size("DtuHeader")
    start = layouts.offset("DtuState", "headers") + config.first_header * step
    element = KERNEL_ELEMENT if vpe is None else vpe.element
    assert element is not None
    data = system.probe.dtu_state(element, start, config.slots * step)
    used = {
        number: Slot(
            system,
            vpe,
            endpoint,
            number,
            config,
            layouts.unpack("DtuHeader", data[number * step : (number + 1) * step]),
        )
        for number, use in enumerate(data[layouts.offset("DtuHeader", "state") :: step])
        if use != layouts["SLOT_FREE"]
    }
    unread, number = [], state.first_unread
    while number in used:
        unread.append(used.pop(number))
        number = unread[-1].entry.next
    return [*used.values(), *unread]


def slots_of(system: System, vpe: Vpe | None) -> Iterator[Slot]:
    if dtu := dtu_of(system, vpe):
        for endpoint in bits(dtu.receiving):
            yield from slots_at(system, vpe, endpoint)
