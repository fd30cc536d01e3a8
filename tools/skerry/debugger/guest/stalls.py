# SPDX-License-Identifier: GPL-2.0-or-later
"""Whether a VPE's DTU holds it up, and in which command set."""

from typing import Any

from .system import System, Vpe

NEVER = (1 << 64) - 1  # DTU_NEVER


def _has_fault_unit_at_work(system: System, vpe: Vpe) -> bool:
    """That unit has the helper's command set, and the module never stalls on it."""
    free = system.layouts["MISS_FREE"]
    return vpe.is_accelerator and any(s.phase != free for s in vpe.dtu.mmu.slots)


def stalled_set(system: System, vpe: Vpe) -> int:
    dtu = vpe.dtu
    if _has_fault_unit_at_work(system, vpe):
        return system.layouts["DTU_SET_HELPER"]
    return int(dtu.stalled_on if dtu.waiting else system.layouts["DTU_SET_PROGRAM"])


def is_asleep(system: System, dtu: Any, command: Any) -> bool:
    """Or as good as: under a seed, a DTU learns late that its message has arrived."""
    layouts = system.layouts
    if command.phase == layouts["PHASE_FINISHING"]:
        if command.is_in_line:
            return True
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


def _is_held_up(system: System, dtu: Any, command: Any) -> bool:
    if command.phase == system.layouts["PHASE_IDLE"]:
        return False
    return bool(is_asleep(system, dtu, command) or command.due == NEVER)


def is_blocked(system: System, dtu: Any) -> bool:
    """Whether its core waits for more than a transfer that merely takes its time."""
    if not dtu.waiting:
        return _is_returning_to_sleep(system, dtu)
    return _is_held_up(system, dtu, dtu.commands[dtu.stalled_on])


def is_stalled(system: System, vpe: Vpe) -> bool:
    """As `is_blocked`, for a VPE of any kind that has a DTU."""
    dtu = vpe.dtu
    if not _has_fault_unit_at_work(system, vpe):
        return is_blocked(system, dtu)
    own = dtu.commands[system.layouts["DTU_SET_PROGRAM"]]
    call = dtu.commands[system.layouts["DTU_SET_HELPER"]]
    is_at_rest = not dtu.started or _is_held_up(system, dtu, own)
    return is_at_rest and _is_held_up(system, dtu, call)
