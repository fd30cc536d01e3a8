# SPDX-License-Identifier: GPL-2.0-or-later
"""A semaphore and its waiters in words."""

from typing import Any

from ..guest import objects
from ..guest.semaphores import value_and_waiters
from ..guest.system import System
from ..layouts import Layouts
from ..wording import listing


def rights(layouts: Layouts, bits: int) -> str:
    return "+".join(w for w in ("up", "down") if bits & layouts[f"RIGHT_{w.upper()}"])


def describe(system: System, semaphore: Any) -> str:
    value, line = value_and_waiters(system, semaphore)
    place = f"slot {semaphore.slot} of the unit" if semaphore.is_in_unit else "software"
    text = f"number {semaphore.id}, in {place}, value {value} of {semaphore.maximum}"
    waiters = listing(objects.name_by_id(system, each) for each in line)
    return f"{text}, awaited by {waiters}" if line else text
