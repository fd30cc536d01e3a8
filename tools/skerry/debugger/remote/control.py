# SPDX-License-Identifier: GPL-2.0-or-later
"""Resumes the machine as GDB asks, and tells which of the probe's events are stops.

GDB takes a VPE off a breakpoint by lifting that and stepping the VPE alone, and
can hear of no other meanwhile. But the instruction may need the pager, or a core.
Then the others run after all, with the breakpoint back in place. If one of them
stops first, the step becomes a debt: GDB is told that the VPE is a byte further,
and we take it over the instruction when it gets there. A signal in place of the
step would have GDB count the hit twice.

An upcall, for a signal or for the turn of another POSIX thread, can come before
the instruction that is to be stepped. That is a detour: the VPE runs freely until
the same thread is back at that instruction, and then the step is tried again.
"""

import itertools
from collections import deque
from typing import NamedTuple

from ..guest.registers import Registers
from ..guest.system import System, Vpe
from ..probe import AccessError, Message
from ..target import Target
from .threads import KERNEL, KERNEL_VPE, STAND_IN, Processes, Thread

# GDB's own numbers
SIGNAL_NONE, SIGINT, SIGILL, SIGTRAP, SIGABRT = 0, 2, 4, 5, 6
SIGFPE, SIGBUS, SIGSEGV = 8, 10, 11

PAGE_FAULT = 14
SIGNALS_BY_VECTOR = {
    0: SIGFPE,
    1: SIGTRAP,
    3: SIGTRAP,
    6: SIGILL,
    11: SIGBUS,
    12: SIGBUS,
    16: SIGFPE,
    17: SIGBUS,
    19: SIGFPE,
}

# The probe's kinds of access, and GDB's word for a stop at each
EXECUTE, READ, WRITE = 0, 1, 2
WATCH_WORDS = {READ: "rwatch", WRITE: "watch", READ | WRITE: "awatch"}

LONGEST_PANIC = 200


class Point(NamedTuple):
    process: int
    access: int
    address: int
    size: int


class Stop(NamedTuple):
    thread: Thread
    signal: int = SIGTRAP
    reason: str = ""  # in the words of a stop reply
    remark: str = ""  # for the user
    in_helper: bool = False


class Debt(NamedTuple):
    point: Point
    shown_pc: int


class Place(NamedTuple):
    """The POSIX threads of a VPE differ in their stacks."""

    vpe: int
    point: Point
    stack: int


class Control:
    def __init__(self, target: Target, processes: Processes) -> None:
        self._target, self._link, self._processes = target, target.link, processes
        self._layouts = target.layouts
        self.system: System = target.system()
        self.stop: Stop | None = Stop(KERNEL)  # None while the machine runs

        # Each point has the VPE that it is for; None for all of its program.
        self.points: dict[Point, int | None] = {}
        self._points_wanted: dict[Point, int | None] = {}  # for now
        self._points_set: list[Message] = []
        self._request: Message = {}  # the `go` that GDB has asked for

        self.followed: int | None = None
        self.delivery: Message | None = None

        self._passing: int | None = None  # the VPE that we step for ourselves
        self._passed: Place | None = None  # from there
        self._pass_request: Message = {}
        self._from_helper = False

        self._alone: Thread | None = None  # the only one whose stop GDB expects
        self._lifted: set[Point] = set()  # since the machine last ran
        self._off: Point | None = None  # the breakpoint that it is stepping off
        self._debts: dict[int, Debt] = {}  # by VPE
        self._put_off: deque[Message] = deque()  # events of the others

        self._detour: Place | None = None  # where the step is to be tried again
        self._counted: set[Place] = set()  # hits that a detour will bring again

    def vpe_of(self, thread: Thread) -> Vpe | None:
        """None for a stand-in, and for a VPE that has ended or left the program."""
        vpe = self.system.vpes.get(thread.vpe_id)
        return (
            vpe
            if vpe and vpe.is_alive and not self._processes.is_left(thread)
            else None
        )

    def _true_registers(self, thread: Thread) -> Registers | None:
        if thread == KERNEL:
            return Registers(self.system, None)
        if not (vpe := self.vpe_of(thread)):
            return None
        stop = self.stop if self.stop and self.stop.thread == thread else Stop(thread)
        return Registers(self.system, vpe, stop.in_helper)

    def registers(self, thread: Thread) -> Registers | None:
        """None if it has no VPE."""
        registers = self._true_registers(thread)
        debt = self._debts.get(thread.vpe_id)
        if registers and debt and registers.values["rip"] == debt.point.address:
            registers.values["rip"] = debt.shown_pc
        return registers

    def write_register(self, thread: Thread, number: int, data: bytes) -> None:
        registers = self._true_registers(thread)
        if not registers or thread.vpe_id in self._debts:
            raise AccessError("its registers cannot be changed now")
        registers.write(number, data)

    def resume(self, stepped: Thread | None, only: set[int] | None) -> None:
        """`only` are the processes that GDB resumes beside; None is all of them."""
        self._request, self._alone, self._off = {}, None, None
        if stepped and (registers := self._true_registers(stepped)):
            self._request = {"step": stepped.vpe_id, "alone": int(only == set())}
            if registers.is_in_program:
                self._request["from"] = registers.values["rip"]
            if only == set():
                here = Point(stepped.process, EXECUTE, registers.values["rip"], 0)
                self._alone, self._off = stepped, here if here in self._lifted else None
        if self.followed is not None:
            self._request["follow"] = self.followed
        if not self._alone:
            debts = self._debts.items()
            self._debts = {
                vpe: each for vpe, each in debts if each.point in self.points
            }
            self._counted = {at for at in self._counted if at.point in self.points}
            self._link.events.extendleft(reversed(self._put_off))
            self._put_off.clear()
        # No VPE gets far alone, so all run. But GDB expects no stop of the rest.
        self._set_points(
            {p: vpe for p, vpe in self.points.items() if not only or p.process in only}
        )
        self._from_helper = bool(self.stop and self.stop.in_helper)
        # GDB leaves it lifted if another POSIX thread stops there next.
        self._lifted &= {self._off}
        self.stop = None

    def _set_points(self, wanted: dict[Point, int | None]) -> None:
        self._points_wanted = wanted
        points = [
            {"address": p.address, "size": p.size, "access": p.access}
            | ({"tag": p.process} if vpe is None else {"vpe": vpe})
            for p, vpe in wanted.items()
        ]
        if points != self._points_set:
            self._link.ask("points", points=points)
            self._points_set = points

    def go_on(self) -> Stop | None:
        """With the machine held: find a stop among the events, or let it run."""
        self._link.ask("hold")
        self.system = self._target.system()
        while self._link.events and not self.stop:
            self.stop = self._judge(self._link.events.popleft())
        if self.stop:
            self._passing = self._detour = None
        else:
            restarts = 1 << self._layouts["NOTE_RESTART"]
            self._link.ask("go", notes=restarts, **self._next_request())
        return self.stop

    def _next_request(self) -> Message:
        if self._passing is not None:
            return self._pass_request
        if self._detour:
            return {k: v for k, v in self._request.items() if k == "follow"}
        return self._request

    def _judge(self, event: Message) -> Stop | None:
        """By the method that is named for the event, like `_on_break`."""
        thread = self._processes.thread_of(self.system, event["vpe"])
        handler = getattr(self, "_on_" + event["event"].replace("-", "_"))
        stop: Stop | None = handler(thread, event)
        if not stop or not self._alone or stop.thread == self._alone:
            return stop
        # A VPE at a breakpoint will just hit it again.
        if event["event"] != "break":
            self._put_off.append(event)
        return self._go_into_debt(self._alone)

    def _go_into_debt(self, thread: Thread) -> Stop:
        if self._off:
            further = (
                self._off._replace(address=address)
                for address in itertools.count(self._off.address + 1)
            )
            shown = next(each for each in further if each not in self.points)
            self._debts[thread.vpe_id] = Debt(self._off, shown.address)
        return Stop(thread, in_helper="from" not in self._request)

    def interrupt(self) -> Stop:
        """Stop in the youngest VPE that is computing, if any is."""
        self._link.ask("hold")
        self.system = self._target.system()
        busy = [
            vpe.id
            for vpe in self.system.vpes.values()
            if vpe.is_started
            and vpe.has_core
            and vpe.dtu
            and not vpe.is_suspended
            and not vpe.dtu.waiting
        ]
        thread = self._processes.thread_of(self.system, max(busy, default=KERNEL_VPE))
        self.stop = Stop(self._alone or thread, SIGINT)
        self._passing = self._detour = None
        return self.stop

    def _on_core(self, thread: Thread) -> Registers:
        return Registers(self.system, self.system.vpes.get(thread.vpe_id), True)

    def _stop_here(self, thread: Thread, reason: str = "") -> Stop:
        in_helper = not self._on_core(thread).is_in_program
        return Stop(thread, SIGTRAP, reason, in_helper=in_helper)

    def _on_break(self, thread: Thread, _event: Message) -> Stop | None:
        registers = self._on_core(thread)
        point = Point(thread.process, EXECUTE, registers.values["rip"], 0)
        place = Place(thread.vpe_id, point, registers.values["rsp"])
        debt = self._debts.get(thread.vpe_id)
        is_counted = place in self._counted or (debt and debt.point == point)
        if place == self._detour:
            self._counted.discard(place)
            self._detour = None
            return None
        is_set = point in self.points or point == self._off
        if is_set and not is_counted:
            return self._stop_here(thread, "swbreak:;")
        is_ours = self._detour is not None and point == self._detour.point
        # With a tag it no longer has the points of others, and just goes on.
        if is_set or is_ours or not self._processes.is_settled(thread.vpe_id):
            self._passing, self._passed = thread.vpe_id, place
            self._pass_request = {"step": thread.vpe_id, "alone": 1}
            if registers.is_in_program:
                self._pass_request["from"] = point.address
        return None

    def _left_for_upcall(self, thread: Thread, request: Message) -> Place | None:
        """Where a step was to begin, if it has led to an upcall instead."""
        if "from" not in request or not (vpe := self.vpe_of(thread)):
            return None
        upcall = vpe.value("HelperPage", self._layouts["LAYOUT_HELPER_PAGE"]).upcall
        here = self._on_core(thread).values["rip"]
        if here != upcall.entry or upcall.cause.rip != request["from"]:
            return None
        point = Point(thread.process, EXECUTE, upcall.cause.rip, 0)
        return Place(vpe.id, point, upcall.cause.rsp)

    def _on_step(self, thread: Thread, event: Message) -> Stop | None:
        is_gdbs = self._passing is None
        place = self._left_for_upcall(thread, self._next_request())
        self._debts.pop(thread.vpe_id, None)
        self._passing = None
        if self._passed and not is_gdbs:
            self._counted.discard(self._passed)
        if place and (self._off or not is_gdbs):
            self._counted.add(place)
        if not is_gdbs:
            return None
        if not place:
            return self._stop_here(thread)
        if self._alone:
            self._on_held_up(thread, event)
        self._detour = place
        self._set_points({place.point: place.vpe} | self._points_wanted)
        return None

    def _on_held_up(self, _thread: Thread, _event: Message) -> None:
        if self._passing is not None:
            self._passing = None
            return
        self._request["alone"] = 0
        if self._off:
            self._set_points(self.points | {self._off: None})
        else:  # the user has locked the scheduler, and wants no other stop
            own = self.points.items()
            self._set_points({p: vpe for p, vpe in own if vpe == self._request["step"]})

    def _on_watch(self, thread: Thread, event: Message) -> Stop | None:
        for point, vpe in self.points.items():
            if point[:3] == (
                thread.process,
                event["access"],
                event["address"],
            ) and vpe in (None, thread.vpe_id):
                self._debts.pop(thread.vpe_id, None)
                return self._stop_here(
                    thread, f"{WATCH_WORDS[point.access]}:{point.address:x};"
                )
        return self._on_step(thread, event) if self._is_stepping(thread) else None

    def _is_stepping(self, thread: Thread) -> bool:
        return bool(thread.vpe_id == self._next_request().get("step"))

    def _on_message(self, thread: Thread, event: Message) -> Stop | None:
        # An accelerator can send again before the machine comes to a halt.
        if self.followed is None:
            return None
        sender = self.system.vpes.get(event["sender"])
        if sender and not sender.has_core:
            self.followed, self.delivery = None, event
            return Stop(KERNEL, SIGNAL_NONE)
        is_fault = event["reply_endpoint"] == self._layouts["EP_HELPER_REPLY"]
        if is_fault and not event["is_reply"] and not self._from_helper:
            return None
        self.followed, self.delivery = None, event
        return Stop(
            self._processes.thread_of(self.system, event["sender"]), SIGNAL_NONE
        )

    def _on_snapshot(self, _thread: Thread, _event: Message) -> None:
        self._target.saver.serve_guest()

    def _on_restart(self, old: Thread) -> Stop | None:
        """Of its watchpoints, only those on the same program's variables last."""
        self._processes.forget(old.vpe_id)
        new = self._processes.thread_of(self.system, old.vpe_id)
        program = self._processes.programs.get(new.process) if new == old else None
        segments = [each.addresses for each in program.segments] if program else []
        wanted = dict(self._points_wanted)
        for point, vpe in list(self.points.items()):
            if vpe == old.vpe_id and not any(point.address in s for s in segments):
                del self.points[point]
                wanted.pop(point, None)
        self._set_points(wanted)
        self._debts.pop(old.vpe_id, None)
        self._counted = {at for at in self._counted if at.vpe != old.vpe_id}
        return None

    def _on_note(self, thread: Thread, event: Message) -> Stop | None:
        # A stack core can make any note, and is no thread to stop in.
        if (maker := self.system.vpes.get(event["vpe"])) and not maker.has_core:
            return None
        if event["kind"] == self._layouts["NOTE_RESTART"]:
            return self._on_restart(thread)
        if thread == KERNEL:
            memory, start = self.system.kernel_memory, event["word0"]
            text = memory.read(start, LONGEST_PANIC).partition(b"\0")[0]
            reason = text.decode(errors="backslashreplace")
            return Stop(thread, SIGABRT, remark=f"kernel panic: {reason}")
        if event["kind"] == self._layouts["NOTE_ABORT"]:
            return Stop(thread, SIGABRT)
        if event["kind"] != self._layouts["NOTE_FAULT"]:
            return None
        vector, address, pc = event["word0"], event["word2"], event["word3"]
        vpe = self.system.vpes.get(thread.vpe_id)
        in_helper = Registers(self.system, vpe).values["rip"] != pc
        remark = (
            f"{vpe}: page fault at address {address:#x}" if vector == PAGE_FAULT else ""
        )
        return Stop(
            thread, SIGNALS_BY_VECTOR.get(vector, SIGSEGV), "", remark, in_helper
        )

    def insert(self, point: Point, chosen: Thread) -> None:
        """A watchpoint is for the VPE in whose memory GDB has read the value."""
        is_for_all = point.access == EXECUTE or chosen.number == STAND_IN
        self.points[point] = None if is_for_all else chosen.vpe_id
        self._lifted.discard(point)

    def remove(self, point: Point) -> None:
        self.points.pop(point, None)
        self._lifted.add(point)

    def let_go(self) -> None:
        self.points.clear()
        self._request, self.stop = {}, None
        self._passing = self._detour = None
        self._set_points({})
