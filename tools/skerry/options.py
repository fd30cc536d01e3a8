# SPDX-License-Identifier: GPL-2.0-or-later
"""Argument parsing, and the options that `run` and `debug` share."""

import argparse
import os
import re
from collections.abc import Callable
from typing import NoReturn

from .errors import SkerryError
from .groups import MAX_USER_PES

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
    add("--board", metavar="NAME|FILE.toml", default="default", help="the machine")
    add(
        "--set",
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
    add("--manifest", metavar="FILE.toml", default="default", help="what init starts")
    execution = parser.add_mutually_exclusive_group().add_argument
    execution(
        "--seed", metavar="N", type=whole_number(0, MAX_SEED), help="a repeatable run"
    )
    execution("--parallel", action="store_true", help="a host thread for each core")
    add("--timeout", metavar="S", type=_seconds, help="end after S seconds, with 124")
    _add_trace_options(parser)
    add(
        "--print-command",
        action="store_true",
        help="print QEMU's command line, and do not run it",
    )
