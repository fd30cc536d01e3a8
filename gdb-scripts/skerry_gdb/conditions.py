# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes a breakpoint's condition mean what it does in the breakpoint's own program.

GDB 13 looks up the names in a new condition in the selected inferior, wherever
the breakpoint is. It may find what another program has at that address: such a
condition is put into `$_holds`, which looks at each hit. Or it finds nothing, and
refuses `break add if n == 2` from the kernel. No hook gets to see a command's
arguments, so against that the three commands are replaced.
"""

import contextlib
import re
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

import gdb

from . import machine

QUOTED = r""""(?:\\.|[^"\\])*"|'[^']*'"""
KEYWORD = r"(?:if(?=[\s(])|thread(?=\s)|-force-condition)"
PLACE = re.compile(rf"(?:{QUOTED}|.)*?(?=(?<!\S){KEYWORD}|$)")
CLAUSE = re.compile(
    r"\s*(?:thread\s+(?P<thread>\S+)|(?P<force>-force-condition)|if\b\s*(?P<condition>"
    rf"(?:{QUOTED}|.)*?)(?=\s+thread\s+\d|\s+-force-condition|$))"
)
AT_CODE = (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT)


class Holds(gdb.Function):
    """Evaluate a condition where a breakpoint is hit, and not where it is set.
    Usage: $_holds("CONDITION")
    It is false in a program that lacks one of the names."""

    def __init__(self) -> None:
        super().__init__("_holds")

    def invoke(self, *arguments: gdb.Value) -> bool:
        if len(arguments) != 1:
            raise gdb.GdbError("$_holds takes one string.")
        try:
            return bool(gdb.parse_and_eval(arguments[0].string("utf-8")))
        except gdb.error as error:
            if str(error).startswith("No symbol "):
                return False
            raise gdb.GdbError(str(error)) from None


def _deferred(condition: str) -> str:
    return f"$_holds({machine.c_string(condition)})"


def _has_names(condition: str) -> bool:
    """Other than those of GDB's own variables and functions."""
    return bool(re.search(r"(?<![\w$])[A-Za-z_]", re.sub(QUOTED, "", condition)))


def _programs(point: gdb.Breakpoint) -> set[int]:
    return {n for location in point.locations for n in location.thread_groups}


_checked: dict[int, str | None] = {}  # the conditions, by their breakpoints' numbers


def _defer_if_misread(point: gdb.Breakpoint) -> None:
    condition = point.condition
    if point.type not in AT_CODE or _checked.get(point.number) == condition:
        return
    _checked[point.number] = condition
    elsewhere = _programs(point) - {gdb.selected_inferior().num}
    if condition and elsewhere and _has_names(condition):
        point.condition = _deferred(condition)


@contextlib.contextmanager
def _selection_kept() -> Iterator[None]:
    thread = gdb.selected_thread()
    level = gdb.selected_frame().level() if thread else 0
    try:
        yield
    finally:
        if thread:
            thread.switch()
            gdb.execute(f"select-frame level {level}")


class _Quietly(gdb.Command):
    """For the use of Skerry's `break' and `condition'."""

    # Only as a command can a piece of work have GDB's messages taken from it.
    def __init__(self) -> None:
        super().__init__("maintenance quietly", gdb.COMMAND_MAINTENANCE)
        self._work: list[Callable[[], object]] = []

    def invoke(self, argument: str, from_tty: bool) -> None:
        with machine.plain_errors():
            while self._work:
                self._work.pop()()

    def __call__(self, work: Callable[[], object]) -> str:
        self._work.append(work)
        return gdb.execute("maintenance quietly", to_string=True)


def set_condition(point: gdb.Breakpoint, condition: str, force: bool = False) -> None:
    """Unless it is forced, it has to make sense in one of the programs."""
    programs = _programs(point) if point.type in AT_CODE else set()
    if not (programs and _has_names(condition) and gdb.selected_thread()):
        if condition or point.condition:
            point.condition = condition or None
        return
    errors = []
    with _selection_kept():
        for inferior in gdb.inferiors():
            if inferior.num in programs and inferior.threads():
                inferior.threads()[0].switch()
                try:
                    _quietly(lambda: setattr(point, "condition", condition))
                    return
                except gdb.error as error:
                    errors.append(str(error))
    if not force:
        # Most programs just lack the names.
        raise gdb.GdbError(min(errors, key=lambda text: text.startswith("No symbol ")))
    point.condition = _deferred(condition)


def _global_number(text: str) -> int:
    if not re.fullmatch(r"(\d+\.)?\d+", text):
        raise gdb.GdbError(f"Invalid thread ID: {text}")
    inferior, _, number = text.rpartition(".")
    for each in gdb.inferiors():
        if each.num == int(inferior or gdb.selected_inferior().num):
            for thread in each.threads():
                if thread.num == int(number):
                    return thread.global_num
    raise gdb.GdbError(f"Unknown thread {text}.")


class Request(NamedTuple):
    place: str
    thread: str = ""
    force: str = ""
    condition: str = ""


def _parse(argument: str) -> Request:
    place = PLACE.match(argument)
    assert place
    clauses: dict[str, str] = {}
    rest = argument[place.end() :]
    while rest.strip():
        if not (found := CLAUSE.match(rest)):
            raise gdb.GdbError("Junk at end of arguments.")
        clauses |= {key: text for key, text in found.groupdict().items() if text}
        rest = rest[found.end() :]
    return Request(place[0].strip(), **clauses)


def _rehearse(request: Request) -> bool:
    """Tell whether to set it. A refusal is not to announce one, or use up a number."""
    trials: list[gdb.Breakpoint] = []
    said = _quietly(lambda: trials.append(gdb.Breakpoint(request.place, internal=True)))
    try:
        pending = gdb.parameter("breakpoint pending")
        if not trials[0].pending or pending:
            set_condition(trials[0], request.condition, bool(request.force))
            return True
        if pending is False:
            raise gdb.GdbError(said.strip())
        # No library is ever loaded, so we do not ask whether to wait for one.
        print(said.strip(), file=sys.stderr)
        return False
    finally:
        trials[0].delete()


class Break(gdb.Command):
    def __init__(self, name: str) -> None:
        self.__doc__ = _help_of(name)
        super().__init__(name, gdb.COMMAND_BREAKPOINTS, gdb.COMPLETE_LOCATION)
        self._is_temporary = name == "tbreak"

    def invoke(self, argument: str, from_tty: bool) -> None:
        request = _parse(argument)
        thread = _global_number(request.thread) if request.thread else None
        with machine.plain_errors(), _selection_kept():
            if not _rehearse(request):
                return
            point = gdb.Breakpoint(request.place, temporary=self._is_temporary)
            if thread:
                point.thread = thread
            if request.condition:
                set_condition(point, request.condition, bool(request.force))


class Condition(gdb.Command):
    def __init__(self) -> None:
        self.__doc__ = _help_of("condition")
        super().__init__("condition", gdb.COMMAND_BREAKPOINTS, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        rest = re.sub(r"^-f\w*\s*", "", argument)
        words = rest.split(maxsplit=1)
        if not words:
            raise gdb.GdbError("Argument required (breakpoint number).")
        if not re.fullmatch(r"\d+|\$\w*", words[0]):
            raise gdb.GdbError(f"Bad breakpoint argument: '{rest}'")
        with machine.plain_errors(), _selection_kept():
            number = int(gdb.parse_and_eval(words[0]))
            found = [each for each in gdb.breakpoints() if each.number == number]
            if not found:
                raise gdb.GdbError(f"No breakpoint number {number}.")
            set_condition(found[0], "".join(words[1:]), force=rest != argument)
        if len(words) == 1 and from_tty:
            print(f"Breakpoint {number} now unconditional.")


def _help_of(name: str) -> str:
    """GDB's own, less the line that lists the aliases."""
    text = gdb.execute(f"help {name}", to_string=True) or ""
    return re.sub(rf"\A{name}, .*\n", "", text).strip()


_quietly = _Quietly()
Holds()
Break("break")
Break("tbreak")
Condition()
gdb.events.breakpoint_created.connect(_defer_if_misread)
gdb.events.breakpoint_modified.connect(_defer_if_misread)
