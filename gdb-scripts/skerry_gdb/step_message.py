# SPDX-License-Identifier: GPL-2.0-or-later
"""`step-message`: from the sender of a message into the code that handles it."""

from typing import Any

import gdb

from skerry.debugger.guest.system import KERNEL_ELEMENT, System, Vpe
from skerry.debugger.probe import Message

from . import machine
from .syscall import kernel_calls
from .vpe import complete_vpe, show_accelerator

# The handlers of a Server (skerry/server.h)
HANDLERS = ("message", "open", "obtain", "delegate", "close", "notice")


class Slot:
    """Where a message has arrived."""

    def __init__(self, delivery: Message) -> None:
        self.vpe_id: int = delivery["vpe"]
        self.endpoint: int = (delivery["message"] >> 16) - 1
        self._number: int = delivery["message"] & 0xFFFF

    def _dtu(self, system: System) -> Any:
        return (
            system.vpes[self.vpe_id].dtu if self.vpe_id else system.dtu(KERNEL_ELEMENT)
        )

    def is_fetched(self) -> bool:
        system = machine.system()
        dtu = self._dtu(system)
        first = dtu.endpoints[self.endpoint].config.receive.first_header
        return bool(
            dtu.headers[first + self._number].state != system.layouts["SLOT_UNREAD"]
        )

    def opcode(self, system: System) -> int:
        """Of a system call."""
        buffer = self._dtu(system).endpoints[self.endpoint].config.receive
        address = buffer.buffer + self._number * buffer.slot_size
        address += system.layouts.size("MessageHeader")
        return int.from_bytes(system.kernel_memory.read(address, 8), "little")


class Arrival(gdb.Breakpoint):
    """Passes over the messages that were ahead of the one that is followed."""

    def __init__(self, place: str, slot: Slot, thread: gdb.InferiorThread) -> None:
        super().__init__(place, internal=True)
        self.thread = thread.global_num
        self.silent = True
        self.was_reached = False
        self._slot = slot

    def stop(self) -> bool:
        self.was_reached = self._slot.is_fetched()
        return self.was_reached


def _run_to(places: list[str], slot: Slot, receiver: Vpe | None) -> bool:
    """Return whether the receiver got there before anything else stopped."""
    machine.select(receiver)
    points = [Arrival(place, slot, gdb.selected_thread()) for place in places]
    try:
        gdb.execute("continue")
    finally:
        for point in points:
            point.delete()
    return any(point.was_reached for point in points)


def _server_handlers(slot: Slot) -> list[str]:
    """The places of its handlers, if a server loop takes in this message."""
    try:
        loop = gdb.parse_and_eval("'lib/server.c'::loop")
    except gdb.error:
        return []
    if int(loop["gate"]["endpoint"]) != slot.endpoint or not loop["seats"]:
        return []
    addresses = [int(loop["server"][name]) for name in HANDLERS]
    places = [f"*{_after_prologue(each):#x}" for each in addresses if each]
    # A request that has no handler is the loop's own business.
    return [*places, "-function syscall_answer"]


def _after_prologue(address: int) -> int:
    block = gdb.block_for_pc(address)
    while block and block.superblock and not block.superblock.is_static:
        block = block.superblock
    if not block or not block.function:
        return address
    function = block.function
    _, places = gdb.decode_line(f"{function.symtab.filename}:{function.name}")
    inside = [each.pc for each in places or () if block.start <= each.pc < block.end]
    return min(inside, default=address)


def _enter_program(slot: Slot, receiver: Vpe) -> bool:
    machine.select(receiver)
    if handlers := _server_handlers(slot):
        return _run_to(handlers, slot, receiver)
    if slot.endpoint == machine.system().layouts["EP_HELPER_REPLY"]:
        return _run_to([f"*{gdb.newest_frame().pc():#x}"], slot, receiver)
    if not gdb.lookup_global_symbol("syscall_invoke"):
        return True  # without symbols, there is no telling where it goes
    if not _run_to(["-function dtu_fetched"], slot, receiver):
        return False
    frames = list(machine.frames())
    if any(
        frame.name() == "serve" and machine.is_library(frame) for frame in frames[:4]
    ):
        return True  # the server loop never returns
    # The C library has no lines, and its caller is of more interest.
    callers = [frame for frame in frames if not machine.is_library(frame)]
    callers = [frame for frame in callers if frame.find_sal().symtab] or callers
    return not callers or _run_to([f"*{callers[0].pc():#x}"], slot, receiver)


def _await_delivery(sender: Vpe | None) -> Message | None:
    def name_breakpoint(event: gdb.StopEvent) -> None:
        if isinstance(event, gdb.BreakpointEvent):
            print(f"Breakpoint {event.breakpoints[0].number} has been hit.")

    machine.ask({"do": "follow", "vpe": sender.id if sender else 0})
    gdb.events.stop.connect(name_breakpoint)
    try:
        with gdb.with_parameter("suppress-cli-notifications", True):
            gdb.execute("continue")
    finally:
        gdb.events.stop.disconnect(name_breakpoint)
        delivery = machine.ask({"do": "follow", "vpe": None})["delivery"]
    return dict(delivery) if delivery else None


def _called(vpe: Vpe | None) -> str:
    return str(vpe or "the kernel")


class StepMessage(gdb.Command):
    """Run until the next message or reply of the selected VPE is being handled.
    Usage: step-message [VPE]
    The stop is in the receiver, on whichever PE: in the kernel's handler of a system
    call, in the handler of a server, or else where the library returns the message to
    the program. It works from the kernel too. A breakpoint on the way ends it.
    With a name or an id, that VPE is the sender, which may be an accelerator.
    A receiver without symbols stops wherever it is. An accelerator is only described,
    and the host port does not stop. A helper's page faults count as messages only
    after a stop in the helper."""

    def __init__(self) -> None:
        super().__init__("step-message", gdb.COMMAND_RUNNING)

    def complete(self, text: str, word: str | None) -> list[str]:
        return complete_vpe(text, word)

    def invoke(self, argument: str, from_tty: bool) -> None:
        sender = machine.vpe_or_kernel(machine.system(), argument.strip())
        if sender and not sender.is_alive:
            raise gdb.GdbError(f"{sender} has ended.")
        delivery = _await_delivery(sender)
        if delivery is None:
            print(f"The machine has stopped before {_called(sender)} sent anything.")
        elif not self._follow(delivery, sender):
            return
        if gdb.selected_inferior().pid:
            gdb.execute("frame")

    def _follow(self, delivery: Message, sender: Vpe | None) -> bool:
        system, slot = machine.system(), Slot(delivery)
        receiver = system.vpes.get(slot.vpe_id)
        what = "reply" if delivery["is_reply"] else "message"
        print(f"[Following a {what} from {_called(sender)} to {_called(receiver)}]")
        if receiver is None:
            name = kernel_calls().get(slot.opcode(system))
            return _run_to([f"sys_{name}" if name else "call_serve"], slot, None)
        if receiver.has_core:
            return _enter_program(slot, receiver)
        if receiver.is_accelerator or receiver.has_stack_core:
            show_accelerator(system, receiver)
        if sender and not sender.has_core:
            print("Neither runs a program, so the kernel is selected.")
            return False
        print(f"{receiver} runs no program, so this is still the sender.")
        return True


StepMessage()
