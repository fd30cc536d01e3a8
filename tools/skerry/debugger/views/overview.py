# SPDX-License-Identifier: GPL-2.0-or-later
"""The tables of PEs and of VPEs."""

from functools import partial
from typing import Any

from ..guest import objects
from ..guest.memory import cached
from ..guest.stalls import is_blocked, is_stalled
from ..guest.system import KERNEL_ELEMENT, System, Vpe
from ..wording import size, table, word
from .stack_cores import describe_state


def _boot_info(system: System) -> Any:
    """The machine writes it, so it is there before the kernel has run."""
    read = cached(partial(system.probe.read, KERNEL_ELEMENT))
    return system.layouts.value("BootInfo", read, system.layouts["LAYOUT_BOOT_INFO"])


def _use(system: System, number: int) -> tuple[str, str]:
    """What a PE does, and for whom."""
    dtu = system.dtu(number)
    activity = "waiting" if is_blocked(system, dtu) or not dtu.started else "running"
    if number == KERNEL_ELEMENT:
        return ("waiting" if is_blocked(system, dtu) else "running"), "the kernel"
    user = objects.name_by_id(system, dtu.vpe) if dtu.vpe else "-"
    pe = system.pes[number] if number < len(system.pes) else None
    if pe and pe.next:
        return "switching", f"{user}, next {objects.name_of(pe.next)}"
    return (activity if dtu.vpe else "free"), user


def describe_pes(system: System) -> list[str]:
    info = _boot_info(system)
    rows = [
        (
            number,
            word(system.layouts, "PeKind", pe.kind, "PE_"),
            pe.name,
            "-" if system.layouts["PE_KINDS_PAGED"] >> pe.kind & 1 else size(pe.memory),
            pe.endpoints,
            *_use(system, number),
        )
        for number, pe in enumerate(info.pes[: info.pe_count])
    ]
    lines = table(("PE", "KIND", "GROUP", "MEMORY", "ENDPOINTS", "STATE", "VPE"), rows)
    for number, pe in enumerate(info.pes[: info.pe_count]):
        if pe.kind == system.layouts["PE_STACK"] and system.dtu(number).started:
            lines += ["", f"The stack core of PE {number}:"]
            lines += describe_state(system, number)
    return lines


def _state(system: System, vpe: Vpe) -> str:
    """In the words of `ps`."""
    if not vpe.is_started:
        return word(system.layouts, "VpeState", vpe.record.info.state, "VPE_")
    is_waiting = vpe.kind == "host-port" or not vpe.dtu or is_stalled(system, vpe)
    if vpe.is_suspended:
        return "blocked" if is_waiting else "ready"
    return "waiting" if is_waiting else "running"


def _place(vpe: Vpe) -> str:
    place = "-" if vpe.element is None or vpe.is_suspended else str(vpe.element)
    if vpe.bank:
        place = "{}, bank {}".format(*vpe.bank)
    home = vpe.record.turn.home
    return f"{place} (pinned to {home.number})" if home else place


def _priority(turn: Any) -> str:
    if turn.priority == turn.own_priority:
        return str(turn.priority)
    return f"{turn.priority} (own {turn.own_priority})"


def describe_vpes(system: System, selected: int | None = None) -> list[str]:
    """A star marks the VPE with the id `selected`."""
    rows = [
        (
            "*" if vpe.id == selected else " ",
            vpe.id,
            vpe.name,
            vpe.record.info.parent or "-",
            vpe.kind,
            _place(vpe),
            _state(system, vpe),
            _priority(vpe.record.turn),
            vpe.record.counts.switches,
        )
        for vpe in system.vpes.values()
    ]
    heading = (
        "",
        "VPE",
        "NAME",
        "PARENT",
        "KIND",
        "PE",
        "STATE",
        "PRIORITY",
        "SWITCHES",
    )
    return table(heading, rows) if rows else [system.why_no_vpes]
