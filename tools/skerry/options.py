# SPDX-License-Identifier: GPL-2.0-or-later
"""Argument parsing, and the options that `run`, `debug` and the Python API share.

`Options` is the one form of those, from the command line or the caller down to QEMU's
arguments. Each also has a line in `add_machine_options`, and one in `_CHECKS` unless
it is a path. Code that is handed `Options` finds every key there, and checked.
"""

import argparse
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NoReturn, TypedDict, cast

from .description.groups import MAX_USER_PES
from .errors import SkerryError, option_error
from .paths import HostPath

MAX_SEED = 2**63 - 1
MAX_TIMEOUT = 10**9
MAX_VPE_NAME = 31
TRACE_KINDS = (
    "message",
    "syscall",
    "transfer",
    "fault",
    "switch",
    "bank",
    "region",
    "missing",
    "trap",
    "semaphore",
    "command",
)


class Options(TypedDict, total=False):
    """The options of `skerry run` as keywords. None is the same as leaving one out."""

    add: Sequence[HostPath | tuple[HostPath, str]]
    get: Sequence[str | tuple[str, HostPath]]
    disk: HostPath | None
    board: HostPath | None
    settings: Mapping[str, object] | Sequence[str]
    cores: int | None
    manifest: HostPath | None
    kernel: HostPath | None
    seed: int | None
    parallel: bool
    timeout: float | None
    trace: HostPath | None
    trace_kind: Sequence[str]
    trace_vpe: Sequence[str | int]
    stats: HostPath | None
    snapshot: HostPath | None
    resume: HostPath | None
    qemu: Sequence[HostPath]


class Parser(argparse.ArgumentParser):
    """Fails with the launcher's own status, which no guest's can be taken for."""

    def __init__(self, prog: str, description: str, usage: str | None = None) -> None:
        super().__init__(prog, usage, description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise SkerryError(f"{message} (see `{self.prog} --help`)")


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,20}", text) or not low <= int(text) <= high:
            cause = f'"{text}" is not a whole number from {low} to {high}'
            raise argparse.ArgumentTypeError(cause)
        return int(text)

    return convert


def seed_range(text: str) -> range:
    first, dots, last = text.partition("..")
    if not dots or not first or not last:
        raise argparse.ArgumentTypeError(f'"{text}" is not a range like 1..100')
    low, high = map(whole_number(0, MAX_SEED), (first, last))
    if low > high:
        raise argparse.ArgumentTypeError(f'"{text}" ends before it begins')
    return range(low, high + 1)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text) or not 0 < float(text) <= MAX_TIMEOUT:
        cause = f'"{text}" is not a number of seconds above 0, like 30 or 0.5'
        raise argparse.ArgumentTypeError(cause)
    return float(text)


def _trace_kinds(text: str) -> list[str]:
    for kind in (kinds := text.split(",")):
        if kind not in TRACE_KINDS:
            cause = f'"{kind}" is none of {", ".join(TRACE_KINDS)}'
            raise argparse.ArgumentTypeError(cause)
    return kinds


def _vpe_name(text: str) -> str:
    if not 0 < len(os.fsencode(text)) <= MAX_VPE_NAME:
        cause = f'"{text}" is no VPE\'s id, nor a name of 1 to {MAX_VPE_NAME} bytes'
        raise argparse.ArgumentTypeError(cause)
    return text


def _add_trace_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--trace", metavar="FILE", help="record events; FILE.json opens in Perfetto")
    add(
        "--trace-kind",
        metavar="KIND[,KIND]",
        type=_trace_kinds,
        action="extend",
        default=[],
        help=f"only these of {', '.join(TRACE_KINDS)}",
    )
    add(
        "--trace-vpe",
        metavar="NAME|ID",
        type=_vpe_name,
        action="append",
        default=[],
        help="only the events of this VPE; may be repeated",
    )
    add("--stats", metavar="FILE", help="write counts for each PE and VPE, as JSON")


def add_machine_options(parser: Parser) -> None:
    add = parser.add_argument
    add("-c", dest="line", help="run one shell line, and exit with its status")
    add(
        "--add",
        metavar="HOST[:GUEST]",
        action="append",
        default=[],
        help="copy a file or tree in before boot",
    )
    add(
        "--get",
        metavar="GUEST[:HOST]",
        action="append",
        default=[],
        help="copy a file or tree out after the run",
    )
    add("--disk", metavar="FILE", help="keep /home in FILE; created if absent")
    add("--board", metavar="NAME|FILE.toml", help="the machine")
    add(
        "--set",
        dest="settings",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="change a key of the board, like pe.core.memory=8MiB",
    )
    add(
        "--cores",
        metavar="N",
        type=whole_number(1, MAX_USER_PES),
        help="the number of x86 user cores, which programs share if need be",
    )
    add("--manifest", metavar="FILE.toml", help="what init starts")
    add("--kernel", metavar="FILE", help="boot this kernel in place of Skerry's")
    execution = parser.add_mutually_exclusive_group().add_argument
    execution(
        "--seed", metavar="N", type=whole_number(0, MAX_SEED), help="a repeatable run"
    )
    execution("--parallel", action="store_true", help="a host thread for each core")
    add("--timeout", metavar="S", type=_seconds, help="end after S seconds, with 124")
    add(
        "--snapshot",
        metavar="FILE|DIRECTORY",
        help="where the shell's command `snapshot` saves the machine",
    )
    add("--resume", metavar="FILE", help="go on from a snapshot, instead of booting")
    _add_trace_options(parser)
    add(
        "--print-command",
        action="store_true",
        help="print QEMU's command line, and do not run it",
    )


def split_at_dashes(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Our own arguments, and those after `--`, which are another program's."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return arguments[:end], arguments[end + 1 :]


def machine_options(parsed: argparse.Namespace, qemu: Sequence[str] = ()) -> Options:
    """The part of a command line that `add_machine_options` has described."""
    given = vars(parsed) | {"qemu": qemu}
    return checked_options(cast(Options, {name: given[name] for name in _KEYWORDS}))


def checked_text(value: HostPath) -> str:
    text = os.fspath(value)
    if b"\0" in os.fsencode(text):
        raise ValueError(f"{text!r} has a zero byte")
    return os.fsdecode(text)


def _path(value: HostPath) -> str:
    """An empty one comes of a variable that was not set."""
    if not (text := checked_text(value)):
        raise ValueError("the path is empty")
    return text


def checked_seconds(value: float) -> float:
    if not isinstance(value, int | float) or not 0 < value <= MAX_TIMEOUT:
        raise ValueError(f"{value!r} is not a number of seconds above 0")
    return value


def checked(name: str, check: Callable[[Any], Any], value: object) -> Any:
    """Whatever `check` finds wrong is an error about the argument `name`."""
    try:
        return check(value)
    except (argparse.ArgumentTypeError, TypeError, ValueError) as error:
        raise option_error(name, error) from None


def _each(check: Callable[[Any], object]) -> Callable[[Any], list[Any]]:
    def check_all(values: Iterable[object]) -> list[object]:
        if isinstance(values, str | bytes) or not isinstance(values, Iterable):
            raise TypeError(f"give a list, like [{values!r}]")
        if isinstance(values, Mapping):
            values = values.items()
        return [check(value) for value in values]

    return check_all


def _copy(value: HostPath | tuple[HostPath, HostPath]) -> object:
    """A path stays one, since only a string is split at a colon."""
    if isinstance(value, str | os.PathLike):
        checked_text(value)
        return value
    try:
        source, target = value
    except (TypeError, ValueError):
        raise TypeError(f"{value!r} is neither a path nor a pair of them") from None
    return checked_text(source), None if target is None else checked_text(target)


def _words(values: Iterable[object]) -> list[str]:
    if isinstance(values, str):
        raise TypeError(f"give a list of words, like {values.split()!r}")
    return _each(checked_text)(values)


def _setting(value: str | tuple[str, object]) -> str:
    if isinstance(value, str):
        return value
    key, item = value
    if isinstance(item, Mapping):
        raise TypeError(f'{key}: give each key in full, like "pe.core.count"')
    return f"{key}={str(item).lower() if isinstance(item, bool) else item}"


# Each keyword's check and default. One that is not here is a path, or None.
_CHECKS: dict[str, tuple[Callable[[Any], object], object]] = {
    "add": (_each(_copy), ()),
    "get": (_each(_copy), ()),
    "settings": (_each(_setting), ()),
    "cores": (lambda value: whole_number(1, MAX_USER_PES)(str(value)), None),
    "seed": (lambda value: whole_number(0, MAX_SEED)(str(value)), None),
    "parallel": (bool, False),
    "snapshot": (checked_text, None),  # an empty one is the working directory
    "timeout": (checked_seconds, None),
    "trace_kind": (lambda kinds: [*chain(*_each(_trace_kinds)(kinds))], ()),
    "qemu": (_words, ()),
    "trace_vpe": (_each(lambda value: _vpe_name(str(value))), ()),
}
_KEYWORDS = Options.__annotations__


def checked_options(given: Options) -> Options:
    """With every key. Paths become strings, and settings KEY=VALUE."""
    if unknown := [name for name in given if name not in _KEYWORDS]:
        known = ", ".join(_KEYWORDS)
        raise SkerryError(f'there is no option "{unknown[0]}"; there are {known}')
    options = {}
    for name in _KEYWORDS:
        check, default = _CHECKS.get(name, (_path, None))
        value = given.get(name)
        options[name] = default if value is None else checked(name, check, value)
    if options["parallel"] and options["seed"] is not None:
        raise SkerryError("parallel does not go with seed: such a run does not repeat")
    return cast(Options, options)
