# SPDX-License-Identifier: GPL-2.0-or-later
"""A semaphore's state, be it in the kernel or in the semaphore unit."""

from typing import Any

from ..layouts import elements
from .system import System


def value_and_waiters(system: System, semaphore: Any) -> tuple[int, list[int]]:
    """The waiters are the ids of VPEs, from the first in line on."""
    if not semaphore.is_in_unit:
        calls = elements(semaphore.waiters, "Call", "down.in_line")
        return semaphore.value, [call.caller.info.id for call in calls]
    unit = system.semaphore_unit
    slot, entries = unit.slots[semaphore.slot], unit.waiters
    line, number = [], slot.first
    while number:
        line.append(entries[number].vpe)
        number = entries[number].next
    return slot.value, line
