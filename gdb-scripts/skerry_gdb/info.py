# SPDX-License-Identifier: GPL-2.0-or-later
"""The `info` commands. They parse their arguments, and skerry.debugger reports."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import gdb

from skerry.debugger.guest import objects
from skerry.debugger.guest.system import System, Vpe
from skerry.debugger.probe import AccessError
from skerry.debugger.views import capabilities, channels, counters, overview, page_walk
from skerry.debugger.waits.graph import describe_waits

from . import machine, payload
from .vpe import complete_vpe

ADDRESS_LIMIT = 1 << 64


def _holder(system: System, text: str) -> Vpe:
    if vpe := machine.vpe_or_kernel(system, text):
        return vpe
    raise gdb.GdbError("The kernel holds no capabilities: name a VPE, or select one.")


@contextmanager
def _selecting(vpe: Vpe | None) -> Iterator[None]:
    """For a while, unless it has no thread; the selected frame is kept too."""
    thread, frame = gdb.selected_thread(), gdb.selected_frame()
    try:
        with suppress(gdb.GdbError):
            if machine.thread_of(vpe) is not thread:
                machine.select(vpe)
        yield
    finally:
        if gdb.selected_thread() is not thread:
            thread.switch()
            frame.select()


def _evaluate(expression: str, vpe: Vpe | None) -> int:
    """With that VPE's symbols. An array or a function stands for its address."""
    with _selecting(vpe):
        value = gdb.parse_and_eval(expression)
        if value.type.strip_typedefs().code in (
            gdb.TYPE_CODE_ARRAY,
            gdb.TYPE_CODE_FUNC,
        ):
            return int(value.address or 0)
        return int(value)


class Info(gdb.Command):
    """One that takes no argument, unless it says otherwise."""

    name = ""
    takes_argument = False

    def __init__(self) -> None:
        super().__init__(f"info {self.name}", gdb.COMMAND_STATUS)

    def report(self, system: System, argument: str) -> list[str]:
        raise NotImplementedError

    def complete(self, text: str, word: str | None) -> list[str] | int:
        return complete_vpe(text, word) if self.takes_argument else []

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument and not self.takes_argument:
            raise gdb.GdbError(f"info {self.name} takes no argument.")
        try:
            with machine.plain_errors():
                lines = self.report(machine.system(), argument.strip())
        except AccessError as error:
            raise gdb.GdbError(f"The machine's state is unreadable: {error}.") from None
        gdb.write("".join(f"{line}\n" for line in lines))


class InfoIn(Info):
    """One whose argument is EXPRESSION [in VPE]."""

    takes_argument = True

    def complete(self, text: str, word: str | None) -> list[str] | int:
        _, found, name = text.partition(" in ")
        return complete_vpe(name, word) if found else gdb.COMPLETE_EXPRESSION

    def split(self, argument: str, what: str) -> tuple[str, str]:
        expression, _, name = argument.partition(" in ")
        if not expression or expression.startswith("in "):
            raise gdb.GdbError(f"Usage: info {self.name} {what} [in VPE]")
        return expression.strip(), name.strip()


class InfoPes(Info):
    """List the processing elements, and the VPE that is on each.
    Usage: info pes
    A PE is running, waiting in its DTU, switching to another VPE, or free.
    The registers and stacks of each stack core that is in use come last."""

    name = "pes"

    def report(self, system: System, argument: str) -> list[str]:
        return overview.describe_pes(system)


class InfoVpes(Info):
    """List the VPEs, with a star at the selected one.
    Usage: info vpes
    One that has a PE is running or waiting. One that is suspended is ready or blocked.
    Before that it is created, and afterwards dying and dead. An inherited priority has
    the VPE's own beside it. The parent of a process is the process server.
    See also `vpe' and `info waits'."""

    name = "vpes"

    def report(self, system: System, argument: str) -> list[str]:
        selected = None
        with suppress(gdb.GdbError):
            selected = machine.selected_vpe(system)
        return overview.describe_vpes(system, selected.id if selected else None)


class InfoWaits(Info):
    """Say who waits for whom, and why.
    Usage: info waits
    A star marks the VPEs that are in a cycle, and the cycles come last. One is called a
    deadlock if nothing outside it can end it. Idle servers share one line.
    Neither Ctrl-C nor a signal counts as a way out. A DTU does not remember a send that
    it has refused, so any send endpoint without a credit is listed, unless the VPE is
    in a blocking call. Pipes, locks, children and the terminal are looked up in this
    build's servers: of any other, it says only that the request was kept."""

    name = "waits"

    def report(self, system: System, argument: str) -> list[str]:
        name = machine.declarations().operation
        return describe_waits(system, name, machine.program_of)


class InfoPthreads(Info):
    """List the POSIX threads of a VPE, with what each waits for, and its backtrace.
    Usage: info pthreads [VPE]
    VPE is a name or an id, and the selected one by default. To GDB a VPE is one thread,
    with the registers of the one that has a star. To get at another's variables, set a
    breakpoint where it will go on. While nothing could interrupt a call, a program's
    only thread keeps the turn in it, and `info waits' tells why. A native program
    needs its symbols for this."""

    name = "pthreads"
    takes_argument = True

    def report(self, system: System, argument: str) -> list[str]:
        if not (vpe := machine.vpe_or_kernel(system, argument)):
            raise gdb.GdbError("The kernel has no threads: name a VPE, or select one.")
        if lines := system.probe.ask("pthreads", vpe=vpe.id)["lines"]:
            return list(lines)
        raise gdb.GdbError(f"{vpe} has no POSIX layer at work, or no symbols for it.")


class InfoCaps(Info):
    """List the capabilities of a VPE.
    Usage: info caps [VPE]
    VPE is a name or an id, and the selected one by default. GRANT is the name under
    which its parent gave the capability. See also `info derivation'."""

    name = "caps"
    takes_argument = True

    def report(self, system: System, argument: str) -> list[str]:
        return capabilities.describe_caps(system, _holder(system, argument))


class InfoDerivation(InfoIn):
    """Show where a capability comes from, and all that derive from it.
    Usage: info derivation SELECTOR [in VPE]
    SELECTOR is the name of a grant, or an expression like 8 or gate.selector. A star
    marks the capability. Revoking it would delete all that are listed below it."""

    name = "derivation"

    def report(self, system: System, argument: str) -> list[str]:
        expression, name = self.split(argument, "SELECTOR")
        vpe = _holder(system, name)
        grants = {text: n for n, text in objects.grant_names(system, vpe).items()}
        selector = grants.get(expression) or _evaluate(expression, vpe)
        if cap := objects.table_of(vpe).get(selector):
            return capabilities.describe_derivation(system, cap)
        raise gdb.GdbError(f"{vpe} has no capability at selector {selector}.")


class InfoEndpoints(Info):
    """List the endpoints that are set up in a VPE's DTU.
    Usage: info endpoints [VPE | kernel]
    VPE is a name or an id, and the selected one by default. SELECTOR is the capability
    that an endpoint was set up from, which is another VPE's if that has activated it.
    PROTOCOL is what its receiver has declared."""

    name = "endpoints"
    takes_argument = True

    def report(self, system: System, argument: str) -> list[str]:
        vpe = machine.vpe_or_kernel(system, argument)
        return channels.describe_endpoints(system, vpe, machine.declarations())


class InfoMessages(Info):
    """Decode the messages that lie in receive buffers, unread or fetched and kept.
    Usage: info messages [VPE | kernel]
    With a VPE's name or id, only those to it and from it. A message is shown by the
    PROTOCOL of its server (abi/protocol.h), which needs -g, or else as up to 64 bytes.
    A DTU keeps the sender only of a message that wants an answer. For another, it is
    named if its label belongs to just one send gate. A reply is decoded if the kernel
    sent it, or if it answers the receiver's last command and all operations of its
    protocol have one type of reply. The file.POLL that an accelerator keeps at its
    neighbour is no wait: by losing it, it learns of the neighbour's end."""

    name = "messages"
    takes_argument = True

    def report(self, system: System, argument: str) -> list[str]:
        party = None
        if argument:
            vpe = machine.vpe_or_kernel(system, argument)
            party = vpe.id if vpe else 0
        return channels.describe_messages(
            system, party, machine.declarations(), payload.decode
        )


class InfoCounters(Info):
    """Show the performance counters in a VPE's DTU.
    Usage: info counters [VPE]
    OWN are those that the program starts and stops, with the library's cost still in.
    TOTAL are of its whole life, and have instructions only if it is timed."""

    name = "counters"
    takes_argument = True

    def report(self, system: System, argument: str) -> list[str]:
        if not (vpe := machine.vpe_or_kernel(system, argument)):
            raise gdb.GdbError(
                "The kernel uses no counters: name a VPE, or select one."
            )
        return counters.describe_counters(system, vpe)


class InfoPage(InfoIn):
    """Walk the page tables for an address.
    Usage: info page ADDRESS [in VPE]
    ADDRESS is an expression, like &total or $sp. The walk ends with the page's rights,
    and with whether its frame is granted: the DTU checks that, whatever the tables say.
    A page that the pager would supply is not mapped until it is touched.
    For a scratchpad, it says where the address is now."""

    name = "page"

    def report(self, system: System, argument: str) -> list[str]:
        expression, name = self.split(argument, "ADDRESS")
        vpe = machine.vpe_or_kernel(system, name)
        address = _evaluate(expression, vpe) % ADDRESS_LIMIT
        return page_walk.describe_page(system, vpe, address)


InfoPes()
InfoVpes()
InfoWaits()
InfoPthreads()
InfoCaps()
InfoDerivation()
InfoEndpoints()
InfoMessages()
InfoCounters()
InfoPage()
