# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes a breakpoint's condition mean what it does in the breakpoint's own program.

GDB 13 looks up the names in a new condition in the selected inferior, wherever
the breakpoint is. It then refuses `break add if n == 2` from the kernel, and in
another program finds whatever that has at the same address. No hook gets to see
a command's arguments, so the three commands are replaced.
"""

import contextlib
import re
from collections.abc import Iterator

import gdb

from . import machine

CLAUSES = re.compile(
    r"(?:thread\s+(?P<thread>\S+)\s*)?(?P<force>-force-condition\s*)?"
    r"(?:if\b\s*(?P<condition>.+?))?(?:\s+thread\s+(?P<last_thread>[\d.]+))?"
)


@contextlib.contextmanager
def _selection_kept() -> Iterator[None]:
    thread = gdb.selected_thread()
    level = gdb.selected_frame().level() if thread else 0
    try:
        yield
    finally:
        if thread and thread != gdb.selected_thread():
            thread.switch()
        if thread:
            gdb.execute(f"select-frame level {level}")


def _visit_programs(point: gdb.Breakpoint) -> Iterator[None]:
    """Select each inferior in which the breakpoint has a location."""
    numbers = {n for location in point.locations for n in location.thread_groups}
    for inferior in gdb.inferiors():
        if inferior.num in numbers and inferior.threads():
            inferior.threads()[0].switch()
            yield


class _Assignment(gdb.Command):
    """Set a condition. Skerry's `break' and `condition' use this."""

    # As a command, its warnings about all the other programs can be swallowed.
    def __init__(self) -> None:
        super().__init__("maintenance set-condition", gdb.COMMAND_MAINTENANCE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        number, _, condition = argument.partition(" ")
        try:
            _find(int(number)).condition = condition
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None


def _find(number: int) -> gdb.Breakpoint:
    for point in gdb.breakpoints():
        if point.number == number:
            return point
    raise gdb.GdbError(f"No breakpoint number {number}.")


def _assign(point: gdb.Breakpoint, condition: str) -> gdb.error | None:
    try:
        gdb.execute(
            f"maintenance set-condition {point.number} {condition}", to_string=True
        )
    except gdb.error as error:
        return error
    return None


def _reparse_here() -> None:
    """A change of symbols has GDB parse this inferior's conditions again."""
    file = machine.quoted(machine.files()["spare_symbols"])
    gdb.execute(f"add-symbol-file {file}", to_string=True)
    gdb.execute(f"remove-symbol-file {file}", to_string=True)


def set_condition(point: gdb.Breakpoint, condition: str, force: bool) -> None:
    if (
        not condition
        or not point.locations
        or point.type not in (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT)
        or not gdb.selected_thread()
    ):
        point.condition = condition or None
        return
    with _selection_kept():
        error = None
        for _ in _visit_programs(point):
            if not (error := _assign(point, condition)):
                break
        if error and not force:
            raise gdb.GdbError(str(error))
        if len({tuple(each.thread_groups) for each in point.locations}) > 1:
            for _ in _visit_programs(point):
                _reparse_here()


def _global_number(text: str) -> int:
    inferior, _, number = text.rpartition(".")
    for each in gdb.inferiors():
        if str(each.num) == (inferior or str(gdb.selected_inferior().num)):
            for thread in each.threads():
                if str(thread.num) == number:
                    return thread.global_num
    raise gdb.GdbError(f"Unknown thread {text}.")


class Break(gdb.Command):
    def __init__(self, name: str) -> None:
        self.__doc__ = _help_of(name)
        super().__init__(name, gdb.COMMAND_BREAKPOINTS, gdb.COMPLETE_LOCATION)
        self._is_temporary = name == "tbreak"

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        found = re.search(r"(^|\s)(if\b|thread\s|-force-condition)", argument)
        end = found.start() if found else len(argument)
        place, clauses = (
            argument[:end].strip(),
            CLAUSES.fullmatch(argument[end:].strip()),
        )
        if not clauses:
            raise gdb.GdbError(f"Junk at end of arguments: {argument[end:].strip()}")
        thread = clauses["thread"] or clauses["last_thread"]
        number = _global_number(thread) if thread else None
        try:
            if place and gdb.parameter("breakpoint pending") is not True:
                gdb.decode_line(place)
            point = gdb.Breakpoint(place, temporary=self._is_temporary)
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None
        point.thread = number
        try:
            set_condition(point, clauses["condition"] or "", bool(clauses["force"]))
        except gdb.GdbError:
            point.delete()
            raise


class Condition(gdb.Command):
    def __init__(self) -> None:
        self.__doc__ = _help_of("condition")
        super().__init__("condition", gdb.COMMAND_BREAKPOINTS, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        words = argument.removeprefix("-force").split(maxsplit=1)
        if not words:
            raise gdb.GdbError("Argument required (breakpoint number).")
        try:
            number = int(gdb.parse_and_eval(words[0]))
            set_condition(
                _find(number), "".join(words[1:]), argument.startswith("-force")
            )
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None
        if len(words) == 1:
            print(f"Breakpoint {number} now unconditional.")


def _help_of(name: str) -> str:
    """GDB's own, less the line that lists the aliases."""
    text = gdb.execute(f"help {name}", to_string=True) or ""
    return re.sub(rf"\A{name}, .*\n", "", text).strip()


_Assignment()
Break("break")
Break("tbreak")
Condition()
