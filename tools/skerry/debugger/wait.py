# SPDX-License-Identifier: GPL-2.0-or-later
"""One thing that a VPE waits for: what all kinds of wait have in common."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .system import System, Vpe

KERNEL = 0  # among the ids of VPEs
NEVER = (1 << 64) - 1  # DTU_NEVER


@dataclass(frozen=True)
class Wait:
    text: str  # follows "waits for"
    on: tuple[int, ...] = ()  # any one of them can end it
    is_open: bool = False  # it can end without them, say by time or by the host
    is_for_end: bool = False  # of those VPEs, and so for no service of theirs


def wait_on(text: str, vpes: Iterable[Vpe], is_for_end: bool = False) -> Wait:
    return Wait(text, tuple(vpe.id for vpe in vpes), is_for_end=is_for_end)


def stalled_set(system: System, dtu: Any) -> int:
    return int(dtu.stalled_on if dtu.waiting else system.layouts["DTU_SET_PROGRAM"])


def is_asleep(system: System, dtu: Any, command: Any) -> bool:
    """Or as good as: under a seed, a DTU learns late that its message has arrived."""
    layouts = system.layouts
    if command.phase == layouts["PHASE_FINISHING"]:
        is_fused = command.opcode in (layouts["DTU_CALL"], layouts["DTU_REPLY_SLEEP"])
        return is_fused and not dtu.unread & command.wait_mask
    return bool(command.phase == layouts["PHASE_SLEEPING"])


def _is_returning_to_sleep(system: System, dtu: Any) -> bool:
    """Its helper has done with a miss or a switch, and the program sleeps on."""
    layouts = system.layouts
    return bool(
        is_asleep(system, dtu, dtu.commands[layouts["DTU_SET_PROGRAM"]])
        and dtu.commands[layouts["DTU_SET_HELPER"]].phase == layouts["PHASE_IDLE"]
        and not dtu.causes
        and all(slot.phase == layouts["MISS_FREE"] for slot in dtu.mmu.slots)
    )


def is_blocked(system: System, dtu: Any) -> bool:
    """Whether its core waits for more than a transfer that merely takes its time."""
    if not dtu.waiting:
        return _is_returning_to_sleep(system, dtu)
    command = dtu.commands[dtu.stalled_on]
    if command.phase == system.layouts["PHASE_IDLE"]:
        return False
    return bool(is_asleep(system, dtu, command) or command.due == NEVER)
