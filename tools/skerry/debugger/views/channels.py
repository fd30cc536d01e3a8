# SPDX-License-Identifier: GPL-2.0-or-later
"""Endpoints and the messages at them, in words and by their protocols.

Wherever a VPE may be None, that is the kernel.
"""

from collections.abc import Callable, Iterator
from itertools import filterfalse
from typing import Any

from ..guest import objects
from ..guest.buffers import Slot, dtu_of, slots_at, slots_of
from ..guest.declarations import Declaration, Declarations
from ..guest.system import KERNEL_ELEMENT, System, Vpe
from ..wording import counted, enumerator, printable, rights, size, table, word
from . import semaphores
from .capabilities import describe_credits, describe_range

MOST_BYTES_SHOWN = 64


# Gives a payload as the C type of that name, and how many bytes that covers.
Decoder = Callable[[Declaration, str, bytes], tuple[str, int]]


def _name(vpe: Vpe | None) -> str:
    return str(vpe or "the kernel")


def _send(system: System, endpoint: Any) -> str:
    config, receiver = endpoint.config.send, system.vpes.get(endpoint.config.vpe)
    where = _name(receiver)
    if system.layouts.kernel_lacks:
        where = f"element {endpoint.config.element}"
    parts = [
        f"to endpoint {config.endpoint} of {where}",
        f"label {config.label:#x}",
        describe_credits(system, config.credits, config.max_credits),
    ]
    if endpoint.replies_due:
        parts.append(f"{counted(endpoint.replies_due, 'answer')} due")
    return ", ".join(parts)


def _receive(system: System, vpe: Vpe | None, number: int, config: Any) -> str:
    slots = slots_at(system, vpe, number)
    unread = sum(slot.is_unread for slot in slots)
    return (
        f"{counted(config.slots, 'slot')} of {size(config.slot_size)} "
        f"at {config.buffer:#x}, {unread} unread, {len(slots) - unread} fetched"
    )


def _memory(system: System, config: Any) -> str:
    memory = config.memory
    text = describe_range(system, config.vpe, memory.base, memory.size)
    return f"{text}, {rights(system.layouts, memory.rights) or 'no rights'}"


def _gate(vpe: Vpe | None, number: int) -> str:
    """The capability that an endpoint was set up from, which may be another's."""
    cap = vpe.record.bindings[number].gate if vpe else None
    if not vpe or not cap:
        return "-"
    is_own = cap.holder == vpe.record
    return f"{cap.selector}{'' if is_own else f' of VPE {cap.holder.info.id}'}"


def describe_endpoints(
    system: System, vpe: Vpe | None, known: Declarations
) -> list[str]:
    dtu, rows = dtu_of(system, vpe), []
    for number, endpoint in enumerate(dtu.endpoints if dtu else []):
        config, gate, served = endpoint.config, _gate(vpe, number), None
        kind = word(system.layouts, "EndpointType", config.type, "ENDPOINT_")
        if kind == "send":
            text = _send(system, endpoint)
            served = known.served_by(system, system.vpes.get(config.vpe))
        elif kind == "receive":
            text = _receive(system, vpe, number, config.receive)
            # Those that the kernel has set up for a VPE take replies.
            served = None if vpe and gate == "-" else known.served_by(system, vpe)
        elif kind == "memory":
            text = _memory(system, config)
        elif kind == "semaphore":
            allowed = semaphores.rights(system.layouts, config.semaphore.rights)
            text = f"slot {config.semaphore.slot} of the unit, {allowed or 'no rights'}"
        else:
            continue
        rows.append((number, kind, gate, served.protocol.name if served else "-", text))
    if not rows:
        return [printable(f"No endpoint of {_name(vpe)} is set up.")]
    return table(("EP", "TYPE", "SELECTOR", "PROTOCOL", "DETAILS"), rows)


def _asking_endpoints(slot: Slot) -> list[int]:
    """A reply names no sender, but the command that asked for it may be there."""
    layouts, dtu = slot.system.layouts, dtu_of(slot.system, slot.receiver)
    if slot.receiver and slot.receiver.kind == "stream":
        return [slot.header.label]  # as module_send has chosen it
    return [
        command.endpoint
        for command in dtu.commands
        if command.opcode in (layouts["DTU_CALL"], layouts["DTU_SEND"])
        and command.reply_endpoint == slot.endpoint
        and command.reply_label == slot.header.label
    ]


def _replier(slot: Slot) -> int | None:
    layouts, dtu = slot.system.layouts, dtu_of(slot.system, slot.receiver)
    for number in _asking_endpoints(slot):
        if number < len(dtu.endpoints):
            config = dtu.endpoints[number].config
            if (
                config.type == layouts["ENDPOINT_SEND"]
                and config.element != KERNEL_ELEMENT
            ):
                return int(config.vpe)
    return None


def _sender_by_label(slot: Slot) -> int | None:
    gate = slot.receiver and slot.receiver.record.bindings[slot.endpoint].gate
    caps = objects.relatives(slot.system, gate, "CAP_SEND_GATE") if gate else []
    gates = {cap.send_gate for cap in caps if cap.send_gate.label == slot.header.label}
    binding = gates.pop().binding if len(gates) == 1 else None
    return int(binding.vpe.info.id) if binding else None


def sender_of(slot: Slot) -> int | None:
    """A VPE's id, zero for the kernel, or None if there is no telling."""
    if path := slot.return_path:
        return int(path.vpe) if path.element != KERNEL_ELEMENT else 0
    if slot.has_flag("MESSAGE_FROM_KERNEL"):
        return 0
    return (
        _replier(slot) if slot.has_flag("MESSAGE_IS_REPLY") else _sender_by_label(slot)
    )


def _is_spent(slot: Slot) -> bool:
    """The last reply to a helper or a module keeps its slot until the next command."""
    layouts, vpe = slot.system.layouts, slot.receiver
    if vpe and vpe.has_core and slot.endpoint == layouts["EP_HELPER_REPLY"]:
        which = layouts["DTU_SET_HELPER"]
    elif vpe and not vpe.has_core and slot.endpoint == layouts["EP_REPLY"]:
        which = layouts["DTU_SET_PROGRAM"]
    else:
        return False
    both = slot.system.probe.dtu_registers(vpe.element or 0)
    registers = layouts.unpack("DtuRegisters", both[which * len(both) // 2 :])
    return bool(registers.release == slot.id)


def _bytes(data: bytes) -> str:
    shown = data[:MOST_BYTES_SHOWN]
    rest = " ..." if len(data) > len(shown) else ""
    text = shown.decode(errors="replace").replace("\0", "\\0")
    # Paths are the usual data, and each ends in one zero.
    if text.isprintable() and "\ufffd" not in text and b"\0\0" not in shown:
        return f'{counted(len(data), "byte")}: "{text}"{rest}'
    return f"{counted(len(data), 'byte')}: {shown.hex(' ')}{rest}"


def _meaning(
    slot: Slot, sender: int | None, known: Declarations
) -> tuple[str, Declaration | None, str | None]:
    """What to call a message, where its type is declared, and the type's name."""
    if not slot.has_flag("MESSAGE_IS_REPLY"):
        if not (found := known.of_request(slot)):
            return "A message", None, None
        operation = found.protocol.operation(slot.payload)
        return str(operation), found, operation.request
    vpes = slot.system.vpes
    replier = vpes.get(sender or 0)
    found = known.served_by(slot.system, replier) if sender in (0, *vpes) else None
    if not found:
        return "A reply", None, None
    title = f"{found.protocol.name} reply"
    if (status := found.protocol.status(slot.payload)) is not None:
        title += f" ({enumerator(slot.system.layouts, 'Status', status, '')})"
    return title, found, found.protocol.reply


def _describe(
    slot: Slot, sender: int | None, known: Declarations, decode: Decoder
) -> Iterator[str]:
    title, found, type_name = _meaning(slot, sender, known)
    if sender is not None:
        name = objects.name_by_id(slot.system, sender) if sender else _name(None)
        title += f" from {name}"
    state = "unread" if slot.is_unread else "fetched"
    state += ", wants an answer" if slot.return_path else ""
    yield f"{title} to {_name(slot.receiver)}: {state}"
    label = f"label {slot.header.label:#x}"
    yield f"    endpoint {slot.endpoint}, {label}, at {slot.address:#x}"
    text, used = (
        decode(found, type_name, slot.payload) if found and type_name else ("", 0)
    )
    if text:
        yield f"    {text}"
    if used < len(slot.payload):
        yield f"    {'and ' if text else ''}{_bytes(slot.payload[used:])}"


def describe_messages(
    system: System, party: int | None, known: Declarations, decode: Decoder
) -> list[str]:
    """Those to and from the VPE with that id (zero is the kernel), or else all."""
    lines: list[str] = []
    for receiver in (None, *system.vpes.values()):
        for slot in filterfalse(_is_spent, slots_of(system, receiver)):
            sender = sender_of(slot)
            if party is None or party in (sender, receiver.id if receiver else 0):
                lines += _describe(slot, sender, known, decode)
    return [printable(line) for line in lines] or ["There are no messages."]
