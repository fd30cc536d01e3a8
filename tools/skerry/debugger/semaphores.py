# SPDX-License-Identifier: GPL-2.0-or-later
"""A semaphore and its waiters in words, be it in the kernel or in the unit."""

from typing import Any

from . import objects
from .layouts import Layouts, elements
from .system import System, Vpe
from .wait import Wait, wait_on
from .wording import listing


def rights(layouts: Layouts, bits: int) -> str:
    return "+".join(w for w in ("up", "down") if bits & layouts[f"RIGHT_{w.upper()}"])


def _state(system: System, semaphore: Any) -> tuple[int, list[int]]:
    """Its value, and the ids of its waiters from the first on."""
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


def describe(system: System, semaphore: Any) -> str:
    value, line = _state(system, semaphore)
    place = f"slot {semaphore.slot} of the unit" if semaphore.is_in_unit else "software"
    text = f"number {semaphore.id}, in {place}, value {value} of {semaphore.maximum}"
    waiters = listing(objects.name_by_id(system, each) for each in line)
    return f"{text}, awaited by {waiters}" if line else text


def wait_of(system: System, vpe: Vpe, cap: Any) -> Wait:
    """A semaphore has no owner, so any other VPE with the right can end a wait."""
    text = f"semaphore {cap.semaphore.id} at selector {cap.selector}"
    _, line = _state(system, cap.semaphore)
    if vpe.id in line[1:]:
        ahead = objects.name_by_id(system, line[line.index(vpe.id, 1) - 1])
        text += f", behind {ahead}"
    copies = objects.relatives(system, cap, "CAP_SEMAPHORE")
    able = [each for each in copies if each.rights & system.layouts["RIGHT_UP"]]
    others = [each for each in objects.holders(system, able) if each is not vpe]
    return wait_on(
        f"{text}: {listing(others, 'or') or 'no other VPE'} can up it", others
    )
