# SPDX-License-Identifier: GPL-2.0-or-later
"""A VPE's capabilities in words, and the derivation tree around one of them."""

from collections.abc import Callable
from typing import Any

from ..guest import objects
from ..guest.memory import PAGE
from ..guest.objects import name_of
from ..guest.system import System, Vpe
from ..wording import counted, printable, rights, size, table, word
from . import semaphores


def describe_credits(system: System, left: int, most: int) -> str:
    if most == system.layouts["DTU_UNLIMITED_CREDITS"]:
        return "unlimited credits"
    return f"{left} of {counted(most, 'credit')}"


def describe_range(system: System, vpe_id: int, base: int, length: int) -> str:
    """Of a VPE's memory, or of the DRAM if the id is zero."""
    place = objects.name_by_id(system, vpe_id) if vpe_id else "DRAM"
    return f"{size(length)} at {base:#x} in {place}"


def _place(binding: Any) -> str:
    return f"endpoint {binding.endpoint} of {name_of(binding.vpe)}"


def _memory(system: System, cap: Any) -> str:
    memory = cap.memory
    return describe_range(system, memory.owner.vpe, memory.base, memory.size)


def _mapping(system: System, cap: Any) -> str:
    frames = cap.mapping.frames
    shown = describe_range(system, 0, frames.first * PAGE, frames.count * PAGE)
    return f"{shown}, seen at {cap.mapping.address:#x}"


def _receive_gate(system: System, cap: Any) -> str:
    gate = cap.receive_gate
    place = f"on {_place(gate.binding)}" if gate.binding else "not activated"
    return f"{counted(gate.slots, 'slot')} of {size(gate.slot_size)}, {place}"


def _send_gate(system: System, cap: Any) -> str:
    gate = cap.send_gate
    receiver, binding, left = gate.receiver.binding, gate.binding, gate.credits
    target = name_of(receiver.vpe) if receiver else "a gate that is not activated"
    user = system.vpes.get(binding.vpe.info.id) if binding else None
    if user and user.dtu:
        left = user.dtu.endpoints[binding.endpoint].config.send.credits
    credits = describe_credits(system, left, gate.max_credits)
    text = f"to {target}, label {gate.label:#x}, {credits}"
    return f"{text}, on {_place(binding)}" if binding else text


def _service(system: System, cap: Any) -> str:
    if server := cap.service.server:
        return f"served by {name_of(server.holder)}"
    return "its server is gone" if cap.service.is_abandoned else "no server yet"


def _session(system: System, cap: Any) -> str:
    session = cap.session
    text = f"with {name_of(session.root.holder)}, ident {session.ident:#x}"
    return f"{text}, closed" if session.is_closed else text


def _quota(system: System, cap: Any) -> str:
    used, limit = cap.quota.used, cap.quota.limit
    return (
        f"{used.memory // 1024} of {limit.memory // 1024} KiB, "
        f"{used.objects} of {limit.objects} objects, {used.vpes} of {limit.vpes} VPEs"
    )


OBJECTS: dict[str, Callable[[System, Any], str]] = {
    "vpe": lambda _, cap: name_of(cap.vpe),
    "endpoint": lambda _, cap: f"{cap.endpoint} of {name_of(cap.vpe)}",
    "memory": _memory,
    "mapping": _mapping,
    "receive-gate": _receive_gate,
    "send-gate": _send_gate,
    "service": _service,
    "session": _session,
    "quota": _quota,
    "semaphore": lambda system, cap: semaphores.describe(system, cap.semaphore),
}


def _describe(system: System, cap: Any) -> tuple[str, str]:
    """Its type, and all else but who holds it."""
    kind = word(system.layouts, "CapType", cap.type, "CAP_")
    try:
        parts = [OBJECTS[kind](system, cap)]
    except (KeyError, AttributeError):
        # The kernel was stopped while it was filling the capability in.
        parts = ["incomplete"]
    if cap.rights:
        name_rights = semaphores.rights if kind == "semaphore" else rights
        parts.append(name_rights(system.layouts, cap.rights))
    if cap.watch.list:
        parts.append("watched")
    if cap.is_dying:
        parts.append("being revoked")
    return kind, ", ".join(parts)


def describe_caps(system: System, vpe: Vpe) -> list[str]:
    grants = objects.grant_names(system, vpe)
    rows = [
        (selector, grants.get(selector, "-"), *_describe(system, cap))
        for selector, cap in objects.table_of(vpe).items()
    ]
    if not rows:
        return [printable(f"{vpe} holds no capabilities.")]
    return table(("SELECTOR", "GRANT", "TYPE", "OBJECT"), rows)


def describe_derivation(system: System, cap: Any) -> list[str]:
    """Its ancestors, itself with a star, and all that revoking it would delete."""
    above = objects.ancestry(cap)[:-1]
    below = [(len(above) + depth, each) for depth, each in objects.subtree(cap)]
    lines = []
    for depth, each in (*enumerate(above), *below):
        kind, text = _describe(system, each)
        selector = "" if kind == "mapping" else f", selector {each.selector}"
        start = f"{'*' if each == cap else ' '} {'  ' * depth}"
        lines.append(f"{start}{name_of(each.holder)}{selector}: {kind} {text}")
    return [printable(line) for line in lines]
