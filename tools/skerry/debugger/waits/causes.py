# SPDX-License-Identifier: GPL-2.0-or-later
"""What a VPE that is stalled in its DTU waits for.

A sleep ends with the first of several things, so the answer is a list. Each kind
of wait is a function from a Stall to Waits: to add a kind, add one to KINDS.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..guest import objects
from ..guest.buffers import Slot, bits, slots_at
from ..guest.semaphores import value_and_waiters
from ..guest.stalls import NEVER, is_asleep, is_blocked, stalled_set
from ..guest.system import System, Vpe
from ..layouts import elements
from ..probe import AccessError
from ..wording import counted, duration, enumerator, listing, rights, word
from .servers import Explainer, recognize
from .threads import thread_waits
from .wait import KERNEL, Wait, wait_on

# Names a request by its protocol if it can, as Declarations.operation does.
Namer = Callable[[Slot], str | None]
# Gives the host's file for what a VPE runs.
Finder = Callable[[Vpe], Path | None]


class Scene:
    """What is looked up once for all VPEs."""

    def __init__(self, system: System, name: Namer, file_of: Finder) -> None:
        self.system, self.name, self.file_of = system, name, file_of
        self._buffers: dict[tuple[Vpe | None, int], dict[int, list[Slot]]] = {}
        self._servers: dict[Vpe, Explainer | None] = {}

    def requests(self, sender: Vpe, receiver: Vpe | None, endpoint: int) -> list[Slot]:
        """The sender's messages at a receive endpoint that want a reply."""
        if (receiver, endpoint) not in self._buffers:
            by_sender = self._buffers[receiver, endpoint] = {}
            if receiver is None or (
                receiver.dtu and receiver.dtu.receiving >> endpoint & 1
            ):
                for slot in slots_at(self.system, receiver, endpoint):
                    if path := slot.return_path:
                        by_sender.setdefault(path.vpe, []).append(slot)
        return self._buffers[receiver, endpoint].get(sender.id, [])

    def server(self, vpe: Vpe) -> Explainer | None:
        if vpe not in self._servers:
            self._servers[vpe] = recognize(self.system, vpe)
        return self._servers[vpe]

    @cached_property
    def watches(self) -> dict[int, list[Any]]:
        """The capabilities that are being watched, by their holder's id."""
        (pool,) = self.system.kernel_array("receive_gate_pool", "Pool", 1)
        gates = self.system.kernel_array(
            "receive_gate_pool_entries", "ReceiveGate", min(pool.touched, pool.capacity)
        )
        found: dict[int, list[Any]] = {}
        for watched in (*(vpe.record for vpe in self.system.vpes.values()), *gates):
            for cap in elements(watched.watchers, "Cap", "watch"):
                found.setdefault(cap.holder.info.id, []).append(cap)
        return found


@dataclass
class Stall:
    """A VPE, and the DtuCommand that its core or its support module waits for."""

    scene: Scene
    vpe: Vpe

    def __post_init__(self) -> None:
        self.system, self.layouts = self.scene.system, self.scene.system.layouts
        self.set: int = stalled_set(self.system, self.vpe)
        self.command = self.vpe.dtu.commands[self.set]
        self.is_asleep = is_asleep(self.system, self.vpe.dtu, self.command)
        self.mask: int = self.command.wait_mask if self.is_asleep else 0
        self.endpoints = self.vpe.dtu.endpoints[: self.vpe.record.info.endpoints]
        # The library goes on only when a blocking call has its own answer.
        self.is_call = (
            self.command.opcode == self.layouts["DTU_CALL"]
            and self.mask == 1 << self.command.reply_endpoint
        )

    def send_endpoints(self) -> Iterator[tuple[int, Any]]:
        """Those that bear on this sleep, each with its number."""
        takes_replies = self.is_asleep and not self.command.is_in_line
        for number, endpoint in enumerate(self.endpoints if takes_replies else []):
            if self.is_call and number != self.command.endpoint:
                continue
            if endpoint.config.type == self.layouts["ENDPOINT_SEND"]:
                yield number, endpoint

    def watched(self, kind: str) -> list[Any]:
        return [
            cap
            for cap in self.scene.watches.get(self.vpe.id, [])
            if cap.type == self.layouts[kind]
            and self.mask >> cap.watch_endpoint & 1
            and not self.is_call
        ]

    def gates(self) -> Iterator[tuple[int, Any]]:
        """The capabilities of the receive gates that it sleeps on."""
        bindings = self.vpe.record.bindings
        for number in bits(self.mask):
            if gate := bindings[number].gate:
                yield number, gate

    @property
    def is_serving(self) -> bool:
        """Whether it is a server that would take a new request."""
        return bool(self.vpe.record.turn.is_server and any(self.gates()))


def _unanswered(slot: Slot, what: str) -> str:
    receiver = slot.receiver
    if slot.is_unread:
        progress = "has not read"
    elif receiver and receiver.has_core and is_blocked(slot.system, receiver.dtu):
        progress = "is answering" if slot.is_being_answered else "has fetched and kept"
    else:
        progress = "is working on"
    return f"an answer from {receiver or 'the kernel'}, which {progress} its {what}"


def _service_call(stall: Stall, call: Any, name: str) -> Wait:
    service, selector = call.service, call.words[1]
    if service.server:
        server = service.server.holder
        is_asked = service.asked == call.errand
        turn = "has been asked about" if is_asked else "has others to answer before"
        text = f"an answer from {objects.name_of(server)}, which {turn} its {name}"
        return Wait(text, (server.info.id,))
    title = objects.grant_names(stall.system, stall.vpe).get(selector)
    subject = f'"{title}"' if title else f"at selector {selector}"
    cap = objects.table_of(stall.vpe).get(selector)
    copies = objects.relatives(stall.system, cap, "CAP_SERVICE") if cap else []
    able = [each for each in copies if each.rights & stall.layouts["RIGHT_SERVE"]]
    # Whoever made the service has the right too, but as a rule has passed it on.
    deputies = objects.holders(stall.system, [c for c in able if not c.is_root] or able)
    text = f"{listing(deputies, 'or')} to start serving the service {subject}"
    return wait_on(text, deputies)


def _system_call(stall: Stall, slot: Slot) -> Wait:
    opcode = int.from_bytes(slot.payload[:8], "little")
    name = enumerator(stall.layouts, "SyscallOpcode", opcode, "SYSCALL_")
    for call in stall.vpe.record.calls:
        if call.message == slot.id and call.service:
            return _service_call(stall, call, name)
    return Wait(_unanswered(slot, name), (KERNEL,))


def _host_request(stall: Stall, slot: Slot) -> Wait:
    layouts = stall.layouts
    request = layouts.unpack("HostRequest", slot.payload)
    if request.operation == layouts["HOST_AWAIT_BUTTON"]:
        return Wait("the host to end the machine")
    operation = enumerator(layouts, "HostOperation", request.operation, "HOST_")
    channel = word(layouts, "HostChannel", request.channel, "HOST_")
    return Wait(f"the host to answer its {operation} of {channel}", is_open=True)


def _page_fault(stall: Stall, slot: Slot, pager: Vpe) -> Wait:
    fault = stall.layouts.unpack("PageFault", slot.payload)
    access = rights(stall.layouts, fault.access)
    what = f"page fault at {fault.address:#x} ({access})"
    return wait_on(_unanswered(slot, what), [pager])


def request_waits(stall: Stall, slot: Slot) -> list[Wait]:
    receiver = slot.receiver
    if receiver is None:
        return [_system_call(stall, slot)]
    if receiver.kind == "host-port":
        return [_host_request(stall, slot)]
    if stall.set == stall.layouts["DTU_SET_HELPER"]:
        return [_page_fault(stall, slot, receiver)]
    # A server's memory may be in any state, and the plain answer is true too.
    with suppress(AccessError):
        server = None if slot.is_unread else stall.scene.server(receiver)
        if server and (waits := server.explain(slot, stall.vpe)):
            return waits
    what = stall.scene.name(slot) or "message"
    return [wait_on(_unanswered(slot, what), [receiver])]


def _receiver(stall: Stall, endpoint: Any) -> Vpe | None:
    """Of a send endpoint. The kernel's DTU has an id that no VPE has."""
    return stall.system.vpes.get(endpoint.config.vpe)


def answers(stall: Stall) -> Iterator[Wait]:
    for number, endpoint in stall.send_endpoints():
        if not endpoint.replies_due or not endpoint.waiting_sets >> stall.set & 1:
            continue
        receiver = _receiver(stall, endpoint)
        sent = stall.scene.requests(stall.vpe, receiver, endpoint.config.send.endpoint)
        sent = [
            slot
            for slot in sent
            if slot.return_path.send_endpoint == number
            and slot.return_path.generation == endpoint.generation
            and (
                not stall.is_call or slot.return_path.label == stall.command.reply_label
            )
        ]
        for slot in sent:
            if stall.mask >> slot.return_path.reply_endpoint & 1:
                yield from request_waits(stall, slot)
        if len(sent) < (1 if stall.is_call else endpoint.replies_due):
            who = receiver or "the kernel"
            yield Wait(f"an answer that cannot come: {who} has dropped its message")


def credits(stall: Stall) -> Iterator[Wait]:
    """A DTU forgets a refusal, so this is said of any endpoint that would refuse.

    The answers that bring credits back are waits of their own.
    """
    for number, endpoint in stall.send_endpoints():
        config, receiver = endpoint.config.send, _receiver(stall, endpoint)
        if config.credits or stall.is_call or not receiver:
            continue
        spent = f"it has spent {counted(config.max_credits, 'credit')}"
        text = f"a credit to send to {receiver} on endpoint {number}: {spent}"
        yield Wait(text if endpoint.replies_due else f"{text}, and no answer is due")


def ends(stall: Stall) -> Iterator[Wait]:
    ids = sorted({cap.vpe.info.id for cap in stall.watched("CAP_VPE")})
    if vpes := [stall.system.vpes[each] for each in ids if each in stall.system.vpes]:
        are_children = all(vpe.record.info.parent == stall.vpe.id for vpe in vpes)
        whose = "its child " if are_children else ""
        yield wait_on(f"{whose}{listing(vpes, 'or')} to end", vpes, is_for_end=True)


def activations(stall: Stall) -> Iterator[Wait]:
    for cap in stall.watched("CAP_SEND_GATE"):
        gate = objects.parent_of(objects.root_of(cap))
        copies = objects.relatives(stall.system, gate, "CAP_RECEIVE_GATE")
        owners = objects.holders(stall.system, copies)
        owners = [each for each in owners if each is not stall.vpe] or owners
        text = f"to activate the receive gate of its send gate {cap.selector}"
        yield wait_on(f"{listing(owners, 'or')} {text}", owners)


def senders_of(system: System, gate: Any) -> list[Vpe]:
    """A send gate is on one endpoint at a time; until then any holder may use it."""
    ids = set()
    for cap in objects.relatives(system, gate, "CAP_SEND_GATE"):
        binding = cap.send_gate.binding
        ids.add((binding.vpe if binding else cap.holder).info.id)
    return [system.vpes[each] for each in sorted(ids & system.vpes.keys())]


def messages(stall: Stall) -> Iterator[Wait]:
    if stall.is_serving:
        yield Wait("a request from a client", is_open=True)
        return
    watches = stall.scene.watches.get(stall.vpe.id, [])
    for number, gate in stall.gates():
        senders = [
            each for each in senders_of(stall.system, gate) if each is not stall.vpe
        ]
        text = f"a message on endpoint {number}"
        if senders:
            yield wait_on(f"{text}, which {listing(senders, 'or')} can send", senders)
        elif all(cap.watch_endpoint != number for cap in watches):
            yield Wait(f"{text}, to which no other VPE has a send gate")


def _semaphore(system: System, vpe: Vpe, cap: Any) -> Wait:
    """A semaphore has no owner, so any other VPE with the right can end a wait."""
    text = f"semaphore {cap.semaphore.id} at selector {cap.selector}"
    _, line = value_and_waiters(system, cap.semaphore)
    if vpe.id in line[1:]:
        ahead = objects.name_by_id(system, line[line.index(vpe.id, 1) - 1])
        text += f", behind {ahead}"
    copies = objects.relatives(system, cap, "CAP_SEMAPHORE")
    able = [each for each in copies if each.rights & system.layouts["RIGHT_UP"]]
    others = [each for each in objects.holders(system, able) if each is not vpe]
    return wait_on(
        f"{text}: {listing(others, 'or') or 'no other VPE'} can up it", others
    )


def units(stall: Stall) -> Iterator[Wait]:
    record = stall.vpe.record
    if stall.command.is_in_line:
        cap = record.bindings[stall.command.endpoint].gate
    else:
        cap = record.calls[stall.set].down.cap if stall.is_asleep else None
    if cap:
        yield _semaphore(stall.system, stall.vpe, cap)


def transfers(stall: Stall) -> Iterator[Wait]:
    command, system = stall.command, stall.system
    if stall.is_asleep:
        return
    name = enumerator(stall.layouts, "DtuOpcode", command.opcode, "DTU_")
    page = f"{command.missed & ~0xFFF:#x}"
    if command.parked_for:
        target = objects.name_by_id(system, command.parked_for)
        if stall.vpe.record.accesses[stall.set].in_target.list:
            text = f"{target} to translate {page} for its {name}, which is parked"
            yield Wait(text, (command.parked_for,))
        else:
            yield Wait(f"the kernel to forward its {name} to {target}", (KERNEL,))
    elif command.missed_at != stall.vpe.element:
        owner = stall.endpoints[command.endpoint].config.vpe
        target = objects.name_by_id(system, owner)
        yield Wait(f"{target} to translate {page} for its {name}", (owner,))
    else:
        yield Wait(f"its helper to translate {page} for its {name}", is_open=True)


def timers(stall: Stall) -> Iterator[Wait]:
    """The helper masks interrupts, so the DTU's timer wakes only a program."""
    is_program = stall.set == stall.layouts["DTU_SET_PROGRAM"]
    timer = stall.vpe.dtu.timer if is_program else NEVER
    if (when := min(stall.command.deadline, timer)) != NEVER:
        left = max(0, when - stall.system.description["time"])
        yield Wait(f"a timer, with {duration(left)} to go", is_open=True)


def threads(stall: Stall) -> Iterator[Wait]:
    is_program = stall.set == stall.layouts["DTU_SET_PROGRAM"]
    if is_program and stall.is_asleep and not stall.is_serving:
        # The program may have overwritten the layer's records.
        with suppress(AccessError):
            file = stall.scene.file_of(stall.vpe)
            yield from thread_waits(stall.system, stall.vpe, file)


KINDS: list[Callable[[Stall], Iterator[Wait]]] = [
    answers,
    credits,
    ends,
    activations,
    messages,
    units,
    transfers,
    threads,
    timers,
]


def waits_of(stall: Stall) -> list[Wait]:
    return list(dict.fromkeys(wait for kind in KINDS for wait in kind(stall)))
