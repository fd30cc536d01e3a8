# SPDX-License-Identifier: GPL-2.0-or-later
"""The kernel's VPEs and PEs, as they are while the machine is held."""

from functools import cached_property
from typing import Any

from ..layouts import Layouts, Reader
from ..probe import Probe
from ..wording import printable
from .memory import AddressSpace, KernelSpace, PagedSpace, Scratchpad, cached

KERNEL_ELEMENT = 0


class Vpe:
    """`record` is the kernel's struct Vpe."""

    def __init__(self, system: "System", record: Any, index: int) -> None:
        self._system = system
        self.context = system.layouts["DTU_FIRST_CONTEXT"] + index
        self.record = record
        self.id: int = record.info.id
        self.name: str = record.info.name

    def __str__(self) -> str:
        return f"{printable(self.name)} (VPE {self.id})"

    def _is(self, state: str) -> bool:
        return bool(self.record.info.state == self._system.layouts[state])

    @property
    def is_started(self) -> bool:
        return self._is("VPE_RUNNING")

    @property
    def is_alive(self) -> bool:
        return self.is_started or self._is("VPE_CREATED")

    @property
    def kind(self) -> str:
        """Like "paged" or "host-port"."""
        name = self._system.layouts.enumerators("PeKind")[self.record.info.kind]
        return name.removeprefix("PE_").lower().replace("_", "-")

    @property
    def has_core(self) -> bool:
        return self.kind in ("paged", "spm")

    @property
    def is_accelerator(self) -> bool:
        return self.kind in ("stream", "request")

    @property
    def has_stack_core(self) -> bool:
        return self.kind == "stack"

    @property
    def is_paged(self) -> bool:
        return self.kind in ("paged", "request")

    @cached_property
    def _banks(self) -> list[int]:
        """The elements that are banks of its group."""
        group, layouts = self.record.group, self._system.layouts
        if not group or not group.banks or self._is("VPE_DEAD"):
            return []
        first = group.description.group
        return [
            layouts["DTU_FIRST_BANK"] + pe * layouts["DTU_MAX_BANKS"] + number
            for pe in range(first, first + group.pe_count)
            for number in range(group.banks)
        ]

    @cached_property
    def element(self) -> int | None:
        """Its PE, bank or context, by the DTUs: the kernel may be in mid-switch."""
        system = self._system
        likely = [self.record.info.pe, self.context]
        if self.record.element in self._banks:
            likely.append(self.record.element)
        for element in (*likely, *range(system.dram), *self._banks):
            if system.dtu(element).vpe == self.id:
                return int(element)
        return None

    @property
    def is_suspended(self) -> bool:
        return self.element == self.context or self.bank is not None

    @property
    def bank(self) -> tuple[int, int] | None:
        """The PE and the number of the bank in which it is suspended."""
        layouts = self._system.layouts
        index = (self.element or 0) - layouts["DTU_FIRST_BANK"]
        return divmod(index, layouts["DTU_MAX_BANKS"]) if index >= 0 else None

    @property
    def dtu(self) -> Any:
        """Its DtuState, or None if it has none yet or any more."""
        return None if self.element is None else self._system.dtu(self.element)

    @property
    def module(self) -> Any:
        """The ModuleState of an accelerator that has a DTU."""
        assert self.element is not None
        return self._system.module(self.element)

    @cached_property
    def memory(self) -> AddressSpace:
        system, element = self._system, self.element
        if element is None:
            return AddressSpace(system.probe)
        if self.is_paged:
            root = self.record.space.root
            return PagedSpace(system.probe, system.layouts, element, system.dram, root)
        first = system.layouts["LAYOUT_DTU_PROGRAM"] if self.has_core else 0
        addresses = range(first, self.record.info.memory_size)
        if self.is_suspended:
            base = system.probe.swap_address(element)
            return Scratchpad(system.probe, system.dram, base, addresses)
        return Scratchpad(system.probe, element, 0, addresses)

    def value(self, name: str, address: int) -> Any:
        """What lies at an address of its own, as the type of that name."""
        return self._system.layouts.value(name, self.memory.read, address)


class System:
    """It keeps what it has read, so make a new one after the machine has run."""

    def __init__(self, probe: Probe, layouts: Layouts) -> None:
        self.probe = probe
        self.layouts = layouts
        self.description = probe.ask("describe")
        self.dram: int = self.description["elements"] - 1
        self.kernel_memory = KernelSpace(probe, layouts, KERNEL_ELEMENT)
        self._dtus: dict[int, Reader] = {}

    def kernel_array(self, symbol: str, name: str, count: int) -> list[Any]:
        """The first values of that type at a symbol of the kernel."""
        return self._array(self.layouts.symbol("kernel", symbol).start, name, count)

    def _array(self, address: int, name: str, count: int) -> list[Any]:
        size, read = self.layouts.size(name), self.kernel_memory.read
        return [
            self.layouts.value(name, read, address + i * size) for i in range(count)
        ]

    def _dtu_reader(self, element: int) -> Reader:
        if element not in self._dtus:
            limit = self.layouts.size("DtuState")
            self._dtus[element] = cached(
                lambda at, size: self.probe.dtu_state(
                    element, at, min(size, limit - at)
                )
            )
        return self._dtus[element]

    def dtu(self, element: int) -> Any:
        """The DtuState of an element or a context."""
        return self.layouts.value("DtuState", self._dtu_reader(element), 0)

    def module(self, element: int, name: str = "ModuleState") -> Any:
        """The state of the CU within that, as the type of that name."""
        start = self.layouts.offset("DtuState", "cu")
        return self.layouts.value(name, self._dtu_reader(element), start)

    @cached_property
    def semaphore_unit(self) -> Any:
        """Its SemaphoreUnitState."""
        return self.layouts.unpack("SemaphoreUnitState", self.probe.semaphore_unit())

    @cached_property
    def pes(self) -> list[Any]:
        """The kernel's struct Pe for each; none before it has booted."""
        if self.layouts.kernel_lacks:
            return []
        (count,) = self.kernel_array("pe_count", "uint32_t", 1)
        return self.kernel_array("pes", "Pe", min(count, self.dram))

    @cached_property
    def vpes(self) -> dict[int, Vpe]:
        """By rising id, also those that have ended and are not yet revoked."""
        if self.layouts.kernel_lacks:
            return {}
        (pool,) = self.kernel_array("vpe_pool", "Pool", 1)
        records = self._array(pool.entries, "Vpe", min(pool.touched, pool.capacity))
        found = [Vpe(self, each, i) for i, each in enumerate(records) if each.info.id]
        return {vpe.id: vpe for vpe in sorted(found, key=lambda vpe: vpe.id)}

    @property
    def why_no_vpes(self) -> str:
        if lacking := self.layouts.kernel_lacks:
            return f"The VPEs of this kernel cannot be found: it lacks {lacking}."
        return "The kernel has not started a VPE yet."
