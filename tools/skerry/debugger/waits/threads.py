# SPDX-License-Identifier: GPL-2.0-or-later
"""What the POSIX threads of a VPE wait for, where its DTU does not show it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..guest.posix_threads import PosixThread, threads_of
from ..guest.system import System, Vpe
from ..wording import listing
from .servers import process_server_of
from .wait import Wait, wait_on

SIGNAL_CALLS = ("pause", "rt_sigsuspend", "rt_sigtimedwait")
P_PID = 1
LARGEST_ID = 0x7FFF_FFFF


def _children(system: System, vpe: Vpe, thread: PosixThread) -> Wait:
    frame, server = thread.record.frame, process_server_of(system, vpe)
    if thread.call == "wait4":
        wanted = frame.rdi & 0xFFFF_FFFF
    else:
        wanted = frame.rsi & 0xFFFF_FFFF if frame.rdi & 0xFFFF_FFFF == P_PID else 0
    children = [
        child
        for child in (server.children_of(vpe) if server else [])
        if child.id == wanted or not 0 < wanted <= LARGEST_ID
    ]
    if not children:
        return Wait("a child to end", is_open=True)
    return wait_on(f"its child {listing(children, 'or')} to end", children, True)


def own_wait(system: System, vpe: Vpe, thread: PosixThread) -> Wait | None:
    """What only the layer knows of. Files and deadlines show in the DTU too."""
    if thread.call == "futex":
        return Wait(f"the futex at {thread.record.wait.key:#x}")
    if thread.call in ("wait4", "waitid"):
        return _children(system, vpe, thread)
    return Wait("a signal") if thread.call in SIGNAL_CALLS else None


def thread_waits(system: System, vpe: Vpe, file: Path | None) -> Iterator[Wait]:
    """Of a VPE that sleeps. Unless all threads wait, one holds it in the library."""
    threads = threads_of(system, vpe, file)
    if not all(each.is_waiting for each in threads):
        return
    # Then none of them is left to wake another.
    is_stuck = all(
        each.call == "futex" and not each.record.wait.deadline for each in threads
    )
    for thread in threads:
        if wait := own_wait(system, vpe, thread):
            whose = f", in thread {thread.record.id}" * (len(threads) > 1)
            on = (vpe.id,) if is_stuck else wait.on
            yield replace(wait, text=wait.text + whose, on=on)
