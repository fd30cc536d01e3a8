# SPDX-License-Identifier: GPL-2.0-or-later
"""Turns the tracer's records into events, with names for what they are about."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..debugger.guest.protocols import Operation, Protocol, Protocols
from ..debugger.layouts import Layouts
from ..debugger.wording import word
from .records import NOTE_WORDS, Numbers, Record, text_of
from .vpes import Directory, Party

# The protocols of abi/, whose types are among the layouts
STANDARD_PROTOCOLS = {"syscall", "service", "watch", "host", "file", "pager", "process"}
STANDARD_PROTOCOLS |= {"assist", "job"}
PAGE_FAULT = Operation("pager", "FAULT", "PageFault", "PagerReply")

# Of a request's members, those that its name has told already
TOLD = {"opcode", "operation"}

# Above this, a number is an address or a set of bits more often than not.
LARGEST_DECIMAL = 0xFFFF

Details = dict[str, int | str]


@dataclass(slots=True)
class Event:
    """`pe` is None while the VPE is suspended. So is `peer_pe`, or for the DRAM."""

    time: int
    kind: str
    name: str
    who: Party
    pe: int | None
    details: Details
    peer: Party | None = None
    peer_pe: int | None = None
    is_delivery: bool = False  # something has arrived in the peer's buffer
    opens: bool | None = None  # of a switch or a region: its start, or its end


def _number(value: int) -> int | str:
    return hex(value) if value > LARGEST_DECIMAL else value


def _readable(data: bytes) -> str:
    """A request's data, if it is text: a path, a name, or some output."""
    text = data.rstrip(b"\0").replace(b"\0", b" ").decode(errors="surrogateescape")
    return text if "".join(text.split()).isprintable() else ""


class Interpreter:
    """`find_program` gives the host's file for what a VPE runs."""

    def __init__(
        self,
        layouts: Layouts,
        protocols: Protocols,
        directory: Directory,
        find_program: Callable[[Party], Path | None],
    ) -> None:
        self._layouts, self._protocols, self._directory = layouts, protocols, directory
        self._find_program = find_program
        self._statuses = layouts.enumerators("Status")
        self._opcodes = layouts.enumerators("DtuOpcode")
        self._numbers = cache(lambda name: Numbers(layouts, name))
        handlers: dict[str, Callable[[Record], Event | None]] = {
            "MESSAGE": self._message,
            "REPLY": self._reply,
            "READ": lambda record: self._transfer(record, "read"),
            "WRITE": lambda record: self._transfer(record, "write"),
            "CLEAR": lambda record: self._transfer(record, "clear"),
            "ARRIVAL": lambda record: self._switch(record, True),
            "DEPARTURE": lambda record: self._switch(record, False),
            "SPILL": lambda record: self._bank(record, "spilled"),
            "FILL": lambda record: self._bank(record, "filled"),
            "NOTE": self._note,
            "TRAP": self._trap,
            "COMMAND": self._command,
            "UP": lambda record: self._semaphore(record, "up"),
            "DOWN": lambda record: self._semaphore(record, "down"),
            "WAIT": lambda record: self._semaphore(record, "wait"),
            "WITHDRAW": lambda record: self._semaphore(record, "withdraw"),
        }
        self._handlers = {layouts[f"RECORD_{k}"]: v for k, v in handlers.items()}

    def event(self, record: Record) -> Event | None:
        handler = self._handlers.get(record.type)
        return handler(record) if handler else None

    def _local(self, record: Record, kind: str, name: str, details: Details) -> Event:
        who = self._directory.party(record.vpe, record.pe)
        return Event(record.time, kind, name, who, record.pe, details)

    def _by_dtu(self, record: Record, kind: str, name: str, details: Details) -> Event:
        """What a DTU does, which goes on while its VPE is suspended."""
        event = self._local(record, kind, name, details)
        if record.flags & self._layouts["RECORD_FROM_CONTEXT"]:
            event.pe = None
        return event

    def _packet(self, record: Record, kind: str, name: str) -> Event:
        event = self._by_dtu(record, kind, name, {"bytes": record.size})
        event.peer = self._directory.party(record.peer_vpe, record.peer_pe)
        if not record.flags & self._layouts["RECORD_TO_CONTEXT"]:
            is_pe = record.peer_pe < len(self._directory.pes)
            event.peer_pe = record.peer_pe if is_pe else None
        if record.status:
            event.details["refused"] = self._status(record.status)
        return event

    def _status(self, number: int) -> int | str:
        return self._statuses.get(number, number)

    def _transfer(self, record: Record, name: str) -> Event:
        event = self._packet(record, "transfer", name)
        event.details["address"] = hex(record.detail)
        return event

    def _semaphore(self, record: Record, name: str) -> Event:
        event = self._by_dtu(record, "semaphore", name, {"slot": record.detail})
        if record.peer_vpe:
            event.peer = self._directory.party(record.peer_vpe, record.peer_pe)
        if record.status:
            event.details["refused"] = self._status(record.status)
        return event

    def _command(self, record: Record) -> Event:
        endpoint, opcode = divmod(record.detail, 256)
        name = self._opcodes.get(opcode, str(opcode)).removeprefix("DTU_")
        event = self._by_dtu(record, "command", f"dtu.{name}", {"endpoint": endpoint})
        if record.flags & self._layouts["RECORD_FROM_HELPER"]:
            event.details["set"] = "helper"
        if record.status:
            event.details["status"] = self._status(record.status)
        return event

    def _served_by(self, party: Party, pe: int) -> Protocol | None:
        if party is self._directory.kernel:
            return self._protocols.syscall
        match self._directory.pes[pe]["kind"]:
            case "host-port":
                return self._protocols.host
            case "request":
                return self._protocols.job
            case "stream":
                return party.protocol
        return self._protocols.served_by(self._find_program(party))

    def _learn_protocol(self, record: Record, to: Party) -> None:
        """Only its scratchpad says who feeds it, but the requests differ in size."""
        is_assisted = record.size == self._layouts.size("AssistRequest")
        to.protocol = self._protocols.assist if is_assisted else self._protocols.file

    def _classify(self, record: Record, to: Party) -> tuple[str, Operation | None]:
        if self._directory.pes[record.peer_pe]["kind"] == "stream":
            self._learn_protocol(record, to)
        protocol = self._served_by(to, record.peer_pe)
        if protocol is self._protocols.syscall:
            return "syscall", protocol.operation(record.data)
        is_helpers = record.flags & self._layouts["RECORD_FROM_HELPER"]
        if is_helpers and record.size != self._layouts.size("PagerRequest"):
            return "fault", PAGE_FAULT
        is_kernels = record.flags & self._layouts["RECORD_FROM_PRIVILEGED"]
        if is_kernels and protocol is not self._protocols.host:
            protocol = self._protocols.from_kernel(record.data, record.size)
        return "message", protocol.operation(record.data) if protocol else None

    def _arguments(self, operation: Operation, data: bytes) -> Details:
        if not operation.request or operation.protocol not in STANDARD_PROTOCOLS:
            return {}
        try:
            numbers = self._numbers(operation.request)
        except KeyError:  # A user's protocol has taken a standard one's name.
            return {}
        if len(data) < numbers.format.size:
            return {}
        arguments: Details = {
            name: _number(value)
            for name, value in numbers.of(data).items()
            if value and name not in TOLD
        }
        if operation.request == "JobRequest":
            return arguments | self._job_arguments(data)
        if text := _readable(data[numbers.format.size :]):
            arguments["data"] = text
        return arguments

    def _job_arguments(self, data: bytes) -> Details:
        areas = self._layouts.unpack("JobRequest", data).areas
        while areas and not areas[-1]:
            areas.pop()
        options = data[self._layouts.offset("JobRequest", "options") :]
        texts = {
            "areas": " ".join(str(_number(each)) for each in areas),
            "options": _readable(options.partition(b"\0\0")[0]),
        }
        return {name: text for name, text in texts.items() if text}

    def _message(self, record: Record) -> Event:
        to = self._directory.party(record.peer_vpe, record.peer_pe)
        kind, operation = request = self._classify(record, to)
        event = self._packet(record, kind, str(operation or "request"))
        if operation:
            event.details |= self._arguments(operation, record.data)
        if not record.status:
            to.requests[record.detail] = request
            event.is_delivery = True
        return event

    def _reply(self, record: Record) -> Event:
        server = self._directory.party(record.vpe, record.pe)
        kind, operation = server.requests.get(record.detail, ("message", None))
        event = self._packet(record, kind, f"{operation or 'request'} reply")
        event.is_delivery = not record.status
        protocol = self._served_by(server, record.pe)
        if protocol and (status := protocol.status(record.data)):
            event.details["status"] = self._status(status)
        return event

    def _switch(self, record: Record, opens: bool) -> Event:
        if record.detail == self._layouts["EXTERNAL_RESET"]:
            name = "created" if opens else "ended"
        else:
            name = "resumed" if opens else "suspended"
        event = self._local(record, "switch", name, {})
        event.opens = opens
        return event

    def _trap(self, record: Record) -> Event:
        state = self._numbers("StackRegisters").of(record.data)
        name = word(self._layouts, "StackCause", state["cause"], "STACK_CAUSE_")
        mode = word(self._layouts, "StackMode", state["mode"], "STACK_MODE_")
        details: Details = {"mode": mode}
        details |= {each: hex(state[each]) for each in ("pc", "ir", "a")}
        if state["data_depth"]:
            details["top"] = _number(record.detail)
        details |= {k: state[k] for k in ("data_depth", "return_depth", "cycles")}
        return self._local(record, "trap", name, details)

    def _bank(self, record: Record, name: str) -> Event:
        return self._local(record, "bank", name, {"bank": record.detail})

    def _note(self, record: Record) -> Event | None:
        words = NOTE_WORDS.unpack(record.data)
        match self._layouts.enumerators("NoteKind").get(record.detail):
            case "NOTE_FAULT":
                names = ("error_code", "address", "instruction")
                details: Details = {"vector": words[0]}
                details |= zip(names, map(hex, words[1:]), strict=True)
                return self._local(record, "fault", "exception", details)
            case "NOTE_ABORT":
                return self._local(record, "fault", "abort", {})
            case "NOTE_PANIC" if record.flags & self._layouts["RECORD_FROM_PRIVILEGED"]:
                return self._local(record, "fault", "panic", {})
            case "NOTE_MISSING_CALL":
                name = f"linux.{self._layouts.linux_call(words[0])}"
                details = {f"arg{n}": _number(words[n]) for n in range(1, len(words))}
                return self._local(record, "missing", name, details)
            case "NOTE_REGION_BEGIN" | "NOTE_REGION_END" as mark:
                opens = mark == "NOTE_REGION_BEGIN"
                name = "begin" if opens else "end"
                details = {"name": text_of(record.data)}
                event = self._local(record, "region", name, details)
                event.opens = opens
                return event
        return None
