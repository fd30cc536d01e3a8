# SPDX-License-Identifier: GPL-2.0-or-later
"""GDB's remote protocol, on top of the probe (GDB's manual, appendix E)."""

import json
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import elftools

from ...errors import SkerryError
from ..backtraces.stacks import Stacks
from ..guest.memory import AddressSpace, pieces
from ..guest.objects import start_header
from ..guest.pager import ProgramMemory
from ..guest.registers import sizes
from ..probe import AccessError, MachineEndedError, Message
from ..target import Target
from .control import EXECUTE, READ, WRITE, Control, Point, Stop
from .packets import INTERRUPT, Packets, escape
from .threads import KERNEL, KERNEL_PROCESS, Processes, Thread

FEATURES = (
    "PacketSize=4000;QStartNoAckMode+;multiprocess+;swbreak+;vContSupported+;"
    "qXfer:features:read+;qXfer:threads:read+;qXfer:exec-file:read+"
)
ACCESS_BY_TYPE = [EXECUTE, EXECUTE, WRITE, READ, READ | WRITE]
OK, FAILED, UNSUPPORTED = b"OK", b"E01", b""

# GDB's scripts can look, and only look.
READ_ONLY_REQUESTS = ("describe", "read", "dtu", "semaphores", "cpu")


def _numbers(text: str) -> list[int]:
    return [int(part, 16) for part in text.split(",")]


def _thread(text: str) -> Thread:
    process, _, number = text.removeprefix("p").partition(".")
    return Thread(int(process, 16), int(number or "-1", 16))


class Stub:
    """One connection from GDB. The machine is held from its start."""

    def __init__(
        self, target: Target, connection: socket.socket, kill: Callable[[], None]
    ) -> None:
        target.link.ask("hold")
        self._target, self._kill = target, kill
        self._packets = Packets(connection)
        self._processes = Processes(target)
        self._control = Control(target, self._processes)
        self._stacks = Stacks(target)
        self._chosen = KERNEL
        self._is_interrupted = False  # while stopped, which counts at the next resume
        self._documents: dict[tuple[str, str], bytes] = {}
        self.has_machine = True  # until GDB detaches or the machine ends

    def fileno(self) -> int:
        return self._packets.connection.fileno()

    def serve(self) -> None:
        """Answer what GDB has sent. Raises EOFError once it has gone."""
        for packet in self._packets.receive():
            try:
                reply = self._answer(packet)
            except (AccessError, MachineEndedError, ValueError, IndexError):
                reply = FAILED
            if reply is not None:
                self._packets.send(reply)

    def go_on(self) -> None:
        """After an event, or a hold of somebody else's."""
        while not self._control.stop:
            if stop := self._control.go_on():
                self._announce(stop)
            elif not self._target.link.events:  # one can come with the last answer
                return

    def nudge(self) -> None:
        """Send GDB an empty piece of output, if it waits for a stop.

        It looks at a Ctrl-C that came while it ran Python only at the next packet.
        """
        if self.has_machine and not self._control.stop:
            self._packets.send(b"O")

    def machine_ended(self, status: int) -> None:
        if self.has_machine and not self._control.stop:
            self._packets.send(b"W%02x;process:%x" % (status % 256, KERNEL_PROCESS))
        self.has_machine = False

    def close(self) -> None:
        self._packets.connection.close()
        self._leave()

    def _leave(self) -> None:
        if self.has_machine:
            self.has_machine = False
            self._control.let_go()

    def _announce(self, stop: Stop) -> None:
        if stop.remark:
            self._packets.send(b"O" + f"{stop.remark}\n".encode().hex().encode())
        self._chosen = stop.thread
        self._packets.send(self._stop_reply(""))

    def _answer(self, packet: bytes) -> bytes | None:
        if packet == INTERRUPT:
            if self.has_machine and not self._control.stop:
                self._announce(self._control.interrupt())
            else:
                self._is_interrupted = True
            return None
        text = packet.decode("latin-1")
        handlers: dict[str, Callable[[str], bytes | None]] = {
            "?": self._stop_reply,
            "!": lambda _: OK,
            "D": self._detach,
            "Hg": self._choose,
            "Hc": lambda _: OK,
            "M": self._write_memory,
            "P": self._write_register,
            "QStartNoAckMode": self._stop_acknowledging,
            "T": self._is_alive,
            "Z": self._insert,
            "g": self._read_registers,
            "m": self._read_memory,
            "qAttached": lambda _: b"1",
            "qC": lambda rest: UNSUPPORTED if rest else f"QC{self._chosen}".encode(),
            "qSupported": lambda _: FEATURES.encode(),
            "qXfer:": self._transfer,
            "qskerry:": self._serve_scripts,
            "vCont;": self._resume,
            "vCont?": lambda _: b"vCont;c;C;s;S",
            "vKill": self._end,
            "z": self._remove,
        }
        for start, handler in handlers.items():
            if text.startswith(start):
                return handler(text.removeprefix(start))
        return UNSUPPORTED

    def _stop_acknowledging(self, _rest: str) -> bytes:
        self._packets.acknowledges = False
        return OK

    def _stop_reply(self, _rest: str) -> bytes:
        stop = self._control.stop or Stop(KERNEL)
        return f"T{stop.signal:02x}thread:{stop.thread};{stop.reason}".encode()

    def _detach(self, _rest: str) -> bytes:
        self._leave()
        return OK

    def _end(self, _rest: str) -> bytes:
        if self.has_machine:
            self.has_machine = False
            self._kill()
        return OK

    def _choose(self, text: str) -> bytes:
        if text.startswith("p") and (thread := _thread(text)).number > 0:
            self._chosen = thread
        return OK

    def _is_alive(self, text: str) -> bytes:
        threads = self._processes.threads(self._control.system)
        return OK if _thread(text) in threads else FAILED

    def _resume(self, text: str) -> bytes | None:
        if not self.has_machine:
            return b"W00;process:%x" % self._chosen.process
        stepped = None
        only: set[int] | None = set()
        for action in text.split(";"):
            kind, _, whom = action.partition(":")
            if kind[0] in "sS":
                stepped = _thread(whom)
            elif not whom or _thread(whom).process < 0:
                only = None
            elif only is not None:
                only.add(_thread(whom).process)
        self._control.resume(stepped, only)
        if self._is_interrupted:
            self._is_interrupted = False
            self._announce(self._control.interrupt())
        self.go_on()
        return None

    def _point(self, text: str) -> Point:
        kind, address, size = _numbers(text.partition(";")[0])
        access = ACCESS_BY_TYPE[kind]
        return Point(self._chosen.process, access, address, size if access else 0)

    def _insert(self, text: str) -> bytes:
        self._control.insert(self._point(text), self._chosen)
        return OK

    def _remove(self, text: str) -> bytes:
        self._control.remove(self._point(text))
        return OK

    def _read_registers(self, _rest: str) -> bytes:
        if registers := self._control.registers(self._chosen):
            return registers.pack().hex().encode()
        program = self._processes.programs.get(self._chosen.process)
        values = {"rip": program.entry if program else 0}
        layout = sizes(self._control.system.description["registers"])
        packed = (
            values.get(name, 0).to_bytes(n, "little") for name, n in layout.items()
        )
        return b"".join(packed).hex().encode()

    def _write_register(self, text: str) -> bytes:
        number, _, value = text.partition("=")
        self._control.write_register(
            self._chosen, int(number, 16), bytes.fromhex(value)
        )
        return OK

    def _memory(self) -> AddressSpace:
        system = self._control.system
        if self._chosen == KERNEL:
            return system.kernel_memory
        vpe = self._control.vpe_of(self._chosen)
        return vpe.memory if vpe else AddressSpace(system.probe)

    def _read_memory(self, text: str) -> bytes:
        """GDB asks again for what a short reply leaves out."""
        address, size = next(pieces(*_numbers(text)), (0, 0))
        try:
            data = self._memory().read(address, size)
        except AccessError:
            if self._chosen == KERNEL:
                raise
            data = self._read_unmapped(address, size)
        return data.hex().encode()

    def _read_unmapped(self, address: int, size: int) -> bytes:
        system, vpe = self._control.system, self._control.vpe_of(self._chosen)
        is_changed = False
        if vpe and vpe.is_started:
            memory = ProgramMemory(system, vpe)
            with suppress(AccessError):
                return memory.read(address, size)
            # A clone's data is its parent's, and no longer that of the file.
            is_changed = not memory.is_complete and not start_header(system, vpe).entry
        return self._processes.read_files(
            self._chosen.process, address, size, is_changed
        )

    def _write_memory(self, text: str) -> bytes:
        place, _, data = text.partition(":")
        self._memory().write(_numbers(place)[0], bytes.fromhex(data))
        return OK

    def _transfer(self, text: str) -> bytes:
        name, operation, annex, place = text.split(":")[:4]
        if operation != "read" or name not in ("features", "threads", "exec-file"):
            return UNSUPPORTED
        offset, size = _numbers(place)
        if offset == 0:
            self._documents[name, annex] = self._document(name, annex)
        rest = self._documents[name, annex][offset:]
        return (b"m" if len(rest) > size else b"l") + escape(rest[:size])

    def _document(self, name: str, annex: str) -> bytes:
        if name == "threads":
            return self._thread_list()
        if name == "exec-file":
            files = {
                KERNEL_PROCESS: self._target.kernel,
                self._processes.unknown: self._target.helper,
            }
            files |= {n: each.path for n, each in self._processes.programs.items()}
            return os.fsencode(files[int(annex or "1", 16)].absolute())
        target = ElementTree.Element("target")
        ElementTree.SubElement(target, "architecture").text = "i386:x86-64"
        ElementTree.SubElement(target, "osabi").text = "none"
        description = self._control.system.description["registers"]
        target.append(ElementTree.fromstring(description))
        return bytes(ElementTree.tostring(target))

    def _thread_list(self) -> bytes:
        if not self.has_machine:
            raise MachineEndedError
        root = ElementTree.Element("threads")
        threads = self._processes.threads(self._control.system)
        for thread, (name, remark) in threads.items():
            # XML has no way to write a control character.
            printable = "".join(c if c.isprintable() else "?" for c in name)
            ElementTree.SubElement(
                root, "thread", id=str(thread), name=printable
            ).text = remark
        return bytes(ElementTree.tostring(root))

    def _serve_scripts(self, text: str) -> bytes:
        """For gdb-scripts/: JSON both ways, in hexadecimal, after a `=`."""
        request = json.loads(bytes.fromhex(text))
        if request["do"] in READ_ONLY_REQUESTS:
            reply = self._target.link.exchange(request)
        elif request["do"] == "process":
            thread = self._processes.thread_of(self._control.system, request["vpe"])
            reply = {"process": thread.process}
        elif request["do"] == "pthreads":
            reply = self._describe_threads(request["vpe"])
        elif request["do"] == "snapshot":
            reply = self._save(request["file"])
        elif request["do"] == "follow":
            reply = {"delivery": self._control.delivery}
            self._control.followed, self._control.delivery = request["vpe"], None
        else:
            reply = self._describe_files()
        return b"=" + json.dumps(reply).encode().hex().encode()

    def _save(self, name: str) -> Message:
        try:
            return {"file": str(self._target.saver.save(name))}
        except SkerryError as error:
            return {"error": str(error)}

    def _describe_threads(self, vpe_id: int) -> Message:
        system = self._control.system
        try:
            return {"lines": self._stacks.of_threads(system, system.vpes[vpe_id])}
        except MachineEndedError:
            raise
        except Exception as error:
            # Whatever is wrong with a program's file, the session has to go on.
            return {"error": str(error) or type(error).__name__}

    def _describe_files(self) -> Message:
        programs = {
            process: {
                "path": str(each.path.absolute()),
                "bias": each.bias,
                "is_native": each.is_native,
            }
            for process, each in self._processes.programs.items()
        }
        return {
            "programs": programs,
            "kernel": str(self._target.kernel),
            "helper": str(self._target.helper),
            "posix_layer": str(self._target.posix_layer),
            "packages": str(Path(elftools.__file__).parents[1]),
            "layouts": str(self._target.layouts_file),
        }
