# SPDX-License-Identifier: GPL-2.0-or-later
"""Resumes the machine as GDB asks, and tells which of the probe's events are stops."""

from typing import NamedTuple

from .probe import Message
from .registers import Registers
from .system import System
from .target import Target
from .threads import KERNEL, KERNEL_VPE, STAND_IN, Processes, Thread

# GDB's own numbers
SIGNAL_NONE, SIGINT, SIGILL, SIGTRAP, SIGABRT = 0, 2, 4, 5, 6
SIGFPE, SIGBUS, SIGSEGV, SIGALRM = 8, 10, 11, 14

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
    shown_pc: int | None = None  # in place of the true one


class Control:
    def __init__(self, target: Target, processes: Processes) -> None:
        self._target, self._link, self._processes = target, target.link, processes
        self._layouts = target.layouts
        self.system: System = target.system()
        self.stop: Stop | None = Stop(KERNEL)  # None while the machine runs

        # Each point has the VPE that it is for; None for all of its program.
        self.points: dict[Point, int | None] = {}
        self._points_set: list[Message] = []
        self._request: Message = {}  # the `go` that GDB has asked for

        self.followed: int | None = None
        self.delivery: Message | None = None

        self._was_held_up = False
        self._passing: int | None = None  # the VPE that we step for ourselves
        self._pass_request: Message = {}
        self._owed: dict[int, Point] = {}  # where GDB thinks a VPE has stepped off
        self._from_helper = False

    def registers(self, thread: Thread) -> Registers | None:
        """None for a stand-in, and for a VPE that has ended."""
        vpe = self.system.vpes.get(thread.vpe_id)
        if thread == KERNEL:
            return Registers(self.system, None)
        if vpe is None or not vpe.is_alive:
            return None
        stop = self.stop if self.stop and self.stop.thread == thread else Stop(thread)
        registers = Registers(self.system, vpe, stop.in_helper)
        if stop.shown_pc is not None:
            registers.values["rip"] = stop.shown_pc
        return registers

    def resume(self, stepped: Thread | None, only: set[int] | None) -> None:
        """`only` are the processes that GDB resumes beside; None is all of them."""
        self._request = {}
        if stepped and (registers := self.registers(stepped)):
            self._request = {"step": stepped.vpe_id, "alone": int(only == set())}
            if registers.is_in_program:
                self._request["from"] = registers.values["rip"]
        if self.followed is not None:
            self._request["follow"] = self.followed
        if not self._request.get("alone"):
            self._was_held_up = False
            self._owed = {v: p for v, p in self._owed.items() if p in self.points}
        # No VPE gets far alone, so all run. But GDB expects no stop of the rest.
        self._set_points(only or None)
        self._from_helper = bool(self.stop and self.stop.in_helper)
        self.stop = None

    def _set_points(self, only: set[int] | None) -> None:
        points = [
            {"address": p.address, "size": p.size, "access": p.access}
            | ({"tag": p.process} if vpe is None else {"vpe": vpe})
            for p, vpe in self.points.items()
            if only is None or p.process in only
        ]
        if points != self._points_set:
            self._link.ask("points", points=points)
            self._points_set = points

    def go_on(self) -> Stop | None:
        """With the machine held: find a stop among the events, or let it run."""
        self._link.ask("hold")
        self.system = self._target.system()
        while self._link.events and not self.stop:
            event = self._link.events.popleft()
            thread = self._processes.thread_of(self.system, event["vpe"])
            handler = getattr(self, "_on_" + event["event"].replace("-", "_"))
            self.stop = handler(thread, event)
        if self.stop:
            self._passing = None
        elif self._passing is None:
            self._link.ask("go", **self._request)
        else:
            self._link.ask("go", **self._pass_request)
        return self.stop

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
        self.stop, self._passing = Stop(thread, SIGINT), None
        return self.stop

    def _on_core(self, thread: Thread) -> Registers:
        return Registers(self.system, self.system.vpes.get(thread.vpe_id), True)

    def _stop_here(self, thread: Thread, reason: str = "") -> Stop:
        in_helper = not self._on_core(thread).is_in_program
        return Stop(thread, SIGTRAP, reason, in_helper=in_helper)

    def _on_break(self, thread: Thread, _event: Message) -> Stop | None:
        registers = self._on_core(thread)
        point = Point(thread.process, EXECUTE, registers.values["rip"], 0)
        if point in self.points and self._owed.get(thread.vpe_id) != point:
            return self._stop_here(thread, "swbreak:;")
        # With a tag it no longer has the points of others, and just goes on.
        if point in self.points or not self._processes.is_settled(thread.vpe_id):
            self._passing = thread.vpe_id
            self._pass_request = {"step": thread.vpe_id, "alone": 1}
            if registers.is_in_program:
                self._pass_request["from"] = point.address
        return None

    def _on_step(self, thread: Thread, _event: Message) -> Stop | None:
        self._owed.pop(thread.vpe_id, None)
        self._was_held_up = False
        if self._passing is None:
            return self._stop_here(thread)
        self._passing = None
        return None

    def _on_held_up(self, thread: Thread, _event: Message) -> Stop | None:
        """GDB steps a VPE off a breakpoint alone, but it needs the pager or a core.

        After a signal, GDB lets all run until the VPE is there again. If it asks
        once more instead, it is told that the VPE is gone into its helper, and
        taking the step is left to us.
        """
        if self._passing is not None:
            self._passing = None
            return None
        if not self._was_held_up:
            self._was_held_up = True
            return Stop(thread, SIGALRM, in_helper="from" not in self._request)
        self._was_held_up = False
        pc = self._request.get("from") or self._on_core(thread).values["rip"]
        self._owed[thread.vpe_id] = Point(thread.process, EXECUTE, pc, 0)
        away = self._layouts.symbol(
            "kernel" if thread == KERNEL else "helper", "x86_exception_stubs"
        )
        return Stop(thread, in_helper=True, shown_pc=away.start)

    def _on_watch(self, thread: Thread, event: Message) -> Stop | None:
        for point, vpe in self.points.items():
            if point[:3] == (
                thread.process,
                event["access"],
                event["address"],
            ) and vpe in (None, thread.vpe_id):
                self._owed.pop(thread.vpe_id, None)
                return self._stop_here(
                    thread, f"{WATCH_WORDS[point.access]}:{point.address:x};"
                )
        return self._on_step(thread, event) if self._is_stepping(thread) else None

    def _is_stepping(self, thread: Thread) -> bool:
        return thread.vpe_id in (self._passing, self._request.get("step"))

    def _on_message(self, thread: Thread, event: Message) -> Stop | None:
        is_fault = event["reply_endpoint"] == self._layouts["EP_HELPER_REPLY"]
        if is_fault and not event["is_reply"] and not self._from_helper:
            return None
        self.followed, self.delivery = None, event
        return Stop(
            self._processes.thread_of(self.system, event["sender"]), SIGNAL_NONE
        )

    def _on_note(self, thread: Thread, event: Message) -> Stop | None:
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

    def let_go(self) -> None:
        self.points.clear()
        self._request, self._passing, self.stop = {}, None, None
        self._set_points(None)
