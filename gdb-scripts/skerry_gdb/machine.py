# SPDX-License-Identifier: GPL-2.0-or-later
"""The machine that GDB is connected to, and its VPEs among GDB's threads."""

import contextlib
import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import gdb

from skerry.debugger.guest.declarations import Declarations
from skerry.debugger.guest.system import System, Vpe
from skerry.debugger.layouts import Layouts
from skerry.debugger.probe import Message, Probe

KERNEL = "kernel"
KERNEL_PROCESS = 1

# Where the library's sources are. Whatever else called them is the program's.
LIBRARY = ("userland/lib/", "userland/posix/", "userland/include/", "util/", "abi/")


def quoted(path: str) -> str:
    """As one word of a command that takes a file."""
    return re.sub(r"""([\s\\"'~])""", r"\\\1", path)


def c_string(text: str) -> str:
    """As a literal in an expression."""
    return '"' + re.sub(r'([\\"])', r"\\\1", text) + '"'


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Have a command show GDB's errors as they are, and not as Python's."""
    try:
        yield
    except gdb.error as error:
        raise gdb.GdbError(str(error)) from None


def ask(request: Message) -> Message:
    """A request to the stub (tools/skerry/debugger/remote/stub.py), or through it."""
    connection = next((each.connection for each in gdb.inferiors() if each.pid), None)
    if not isinstance(connection, gdb.RemoteTargetConnection):
        raise gdb.GdbError("The machine is not running.")
    reply = connection.send_packet("qskerry:" + json.dumps(request).encode().hex())
    if not reply or not reply.startswith(b"="):
        raise gdb.GdbError("The machine has ended.")
    return dict(json.loads(bytes.fromhex(reply[1:].decode())))


@cache
def files() -> Message:
    """The host's files: of each process's program, the helper, and so on."""
    return ask({"do": "files"})


@cache
def _layouts() -> Layouts:
    return Layouts(Path(files()["layouts"]))


def system() -> System:
    """As the machine is now."""
    return System(Probe(ask), _layouts())


def selected_vpe(machine: System) -> Vpe | None:
    """None for the kernel."""
    thread = gdb.selected_thread()
    if thread is None or thread.ptid[0] == KERNEL_PROCESS:
        return None
    if thread.ptid[1] not in machine.vpes:
        raise gdb.GdbError(f"No VPE runs {thread.name} now; see `info vpes'.")
    return machine.vpes[thread.ptid[1]]


def find_vpe(machine: System, text: str) -> Vpe:
    """By its id or its name, which needs no quotes whatever is in it."""
    text = text.strip()
    found = [vpe for vpe in machine.vpes.values() if str(vpe.id) == text]
    found = found or [vpe for vpe in machine.vpes.values() if vpe.name == text]
    found = [vpe for vpe in found if vpe.is_alive] or found
    if not found:
        raise gdb.GdbError(f'There is no VPE "{text}"; see `info vpes\'.')
    if len(found) > 1:
        ids = ", ".join(str(vpe.id) for vpe in found)
        raise gdb.GdbError(f'Several VPEs are called "{text}": give one of {ids}.')
    return found[0]


def vpe_or_kernel(machine: System, text: str) -> Vpe | None:
    """None for the kernel. No text means the selected one."""
    if not text:
        return selected_vpe(machine)
    return None if text == KERNEL else find_vpe(machine, text)


def _process_of(vpe: Vpe) -> int:
    return int(ask({"do": "process", "vpe": vpe.id})["process"])


def thread_of(vpe: Vpe | None) -> gdb.InferiorThread:
    """Of a VPE, or of the kernel for None."""
    # A VPE's thread moves to a program when it starts that. GDB may keep the old
    # one for a while.
    process = _process_of(vpe) if vpe else KERNEL_PROCESS
    for inferior in gdb.inferiors():
        for thread in inferior.threads() if inferior.pid == process else ():
            if vpe is None or (thread.ptid[1] == vpe.id and vpe.is_alive):
                return thread
    cause = "runs no program" if vpe and vpe.is_alive else "has ended"
    raise gdb.GdbError(f"{vpe or 'The kernel'} {cause}.")


def select(vpe: Vpe | None) -> None:
    thread_of(vpe).switch()


def program_of(vpe: Vpe) -> Path | None:
    if not (vpe.has_core and vpe.is_started):
        return None
    # Not by its thread: GDB would list all threads anew for each question.
    program = files()["programs"].get(str(_process_of(vpe)))
    return Path(program["path"]) if program else None


def declarations() -> Declarations:
    return Declarations(Path(files()["kernel"]), program_of)


def frames() -> Iterator[gdb.Frame]:
    """Of the selected thread, the newest first."""
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame:
        yield frame
        frame = frame.older()


def is_library(frame: gdb.Frame) -> bool:
    table = frame.find_sal().symtab
    return table is not None and table.filename.lstrip("./").startswith(LIBRARY)
